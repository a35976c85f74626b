//! Reading one line of a work file, in the forms of Prime95, PRPLL, Mlucas, mfaktc and AutoPrimeNet.

use dashu_int::UBig;
use residuum_primality::{Form, FormPrp};

use crate::assignment::{Assignment, Hints, Keyword, Task};
use crate::fields::{self, Fields, bound, decimal, excerpt, invalid, setting, whole};
use crate::form;
use crate::refusal::{Foreign, Mistake, Refusal};

/// How a line is read.
#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// A blank line, a comment or a `[Worker #1]` header.
    Note,
    /// Work that Residuum does.
    Job(Box<Assignment>),
    /// Well-formed work for another program.
    Foreign(Foreign),
    /// A line that no program should run.
    Bad(Mistake),
}

impl Reading {
    /// `note`, `job`, `foreign` or `bad`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Job(_) => "job",
            Self::Foreign(_) => "foreign",
            Self::Bad(_) => "bad",
        }
    }
}

const COMMENT_MARKS: [&str; 3] = ["#", "//", r"\\"];

/// Reads one line. White space and a byte order mark around it are ignored.
pub fn read_line(line: &str) -> Reading {
    let text = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if text.contains('\0') {
        return Reading::Bad(Mistake::ZeroByte);
    }
    let comment = COMMENT_MARKS.iter().filter_map(|mark| text.find(mark)).min();
    let body = text[..comment.unwrap_or(text.len())].trim_end();
    if body.is_empty() || body.starts_with(';') || (body.starts_with('[') && is_header(text)) {
        return Reading::Note;
    }
    match read_job(body, text) {
        Ok(job) => Reading::Job(Box::new(job)),
        Err(Refusal::Foreign(reason)) => Reading::Foreign(reason),
        Err(Refusal::Bad(reason)) => Reading::Bad(reason),
    }
}

/// Whether nothing but a comment follows the `]` of a section header.
fn is_header(text: &str) -> bool {
    let is_comment =
        |rest: &str| COMMENT_MARKS.iter().chain(&[";"]).any(|mark| rest.starts_with(mark));
    text.split_once(']').is_some_and(|(_, rest)| rest.is_empty() || is_comment(rest.trim_start()))
}

fn read_job(body: &str, text: &str) -> Result<Assignment, Refusal> {
    let mut hints = Hints::default();
    let body = strip_bounds(body, &mut hints)?;
    let (word, rest) = match body.split_once('=') {
        Some(parts) => parts,
        // Mlucas before version 20.1.1 took a bare exponent for a first Lucas–Lehmer test. A shorter
        // number is likelier to be the end of a line that was cut in two.
        None if fields::is_digits(body) && body.len() >= 3 => ("Test", body),
        None => return Err(Mistake::NoKeyword(excerpt(body)).into()),
    };
    let word = word.trim();
    let keyword = Keyword::named(word).ok_or_else(|| Mistake::UnknownKeyword(excerpt(word)))?;
    let fields = Fields::split(match keyword {
        Keyword::Factor => fields::without_free_id(fields::without_remark(rest)),
        _ => rest,
    })?;
    let mut form = None;
    let (exponent, task) = match keyword {
        Keyword::Test | Keyword::AdvancedTest | Keyword::DoubleCheck => {
            read_ll(&fields, &mut hints)
        }
        Keyword::Prp | Keyword::PrpDc => read_prp(&fields, &mut hints, &mut form),
        Keyword::Cert => read_cert(&fields),
        Keyword::Factor => read_factor(&fields),
        Keyword::Pminus1 => read_pminus1(&fields, &mut hints, &mut form),
        Keyword::Pfactor => read_pfactor(&fields, &mut hints, &mut form),
        Keyword::Ecm | Keyword::Ecm2 => read_ecm(&fields, &mut hints, &mut form),
    }?;
    Ok(Assignment { keyword, aid: fields.aid, exponent, form, task, hints, text: text.to_owned() })
}

/// Takes off gpuowl's `B1=n[,B2=n];` or `B2=n;`.
fn strip_bounds<'a>(body: &'a str, hints: &mut Hints) -> Result<&'a str, Mistake> {
    if setting(body, "B1").or(setting(body, "B2")).is_none() {
        return Ok(body);
    }
    let shape = Mistake::Shape("B1=n[,B2=n]; before the keyword");
    let Some((bounds, rest)) = body.split_once(';') else { return Err(shape) };
    let mut bounds = bounds.split(',').peekable();
    for (name, hint) in [("B1", &mut hints.b1), ("B2", &mut hints.b2)] {
        if let Some(value) = bounds.peek().and_then(|field| setting(field, name)) {
            *hint = Some(bound(value, name)?);
            bounds.next();
        }
    }
    if bounds.next().is_some() { Err(shape) } else { Ok(rest) }
}

/// Callers check the syntax first, so that only a well-formed line is called foreign.
fn prime_exponent(mersenne_exponent: Option<u64>) -> Result<u64, Refusal> {
    let p = mersenne_exponent.ok_or(Foreign::NotMersenne)?;
    if residuum_word::is_prime(p.into()) {
        Ok(p)
    } else {
        Err(Mistake::CompositeExponent(p).into())
    }
}

fn read_ll(fields: &Fields, hints: &mut Hints) -> Result<(u64, Task), Refusal> {
    let ([p, rest @ ..], 1..=3, []) =
        (&fields.values[..], fields.values.len(), &fields.factors[..])
    else {
        return Err(Mistake::Shape("Test=[AID,]p[,bits_done[,pm1_done]]").into());
    };
    let p = fields::exponent(p)?;
    hints.pm1_done = match rest.get(1) {
        None => None,
        Some(&"0") => Some(false),
        Some(&"1") => Some(true),
        Some(flag) => return Err(invalid("pm1_done", flag, "0 or 1").into()),
    };
    hints.bits_done = rest.first().copied().map(fields::bits_done).transpose()?;
    Ok((prime_exponent(Some(p))?, Task::Ll))
}

fn read_prp(
    fields: &Fields,
    hints: &mut Hints,
    form: &mut Option<Form>,
) -> Result<(u64, Task), Refusal> {
    let (p, rest) = match fields.values[..] {
        [p] => (Some(fields::exponent(p)?), &[][..]),
        [k, b, n, c, ref rest @ ..] if matches!(rest.len(), 0 | 2 | 4) => {
            (fields::mersenne_exponent([k, b, n, c])?, rest)
        }
        _ => {
            let shape = r#"PRP=[AID,]k,b,n,c[,bits_done,tests_saved[,base,type]][,"factors"]"#;
            return Err(Mistake::Shape(shape).into());
        }
    };
    if let [bits_done, tests_saved, ..] = rest {
        read_effort(bits_done, tests_saved, hints)?;
    }
    let manner: Option<(u64, u64)> = match rest {
        [_, _, base, kind] => match (whole(base, "the base")?, whole(kind, "the residue type")?) {
            (_, 0 | 6..) => return Err(invalid("the residue type", kind, "1 to 5").into()),
            manner => Some(manner),
        },
        _ => None,
    };
    if let (None, &[k, b, n, c, ..]) = (p, &fields.values[..]) {
        let (number, known_factors) = form::read([k, b, n, c], &fields.factors)?;
        let mut test = FormPrp::new(*form.insert(number));
        if let Some((base, residue_type)) = manner {
            let too_large = |_| invalid("the base", &base.to_string(), "below 2^32");
            (test.base, test.residue_type) =
                (base.try_into().map_err(too_large)?, residue_type as u8);
        }
        test.check(&known_factors).map_err(|error| Mistake::Form(error.to_string()))?;
        return Ok((number.n, Task::FormPrp { test, known_factors }));
    }
    match manner {
        Some((3, 1)) if !fields.factors.is_empty() => {
            return Err(Foreign::TypeOneWithFactors.into());
        }
        Some((3, 1 | 5)) | None => {}
        Some((3, other)) => return Err(Foreign::ResidueType(other).into()),
        Some((other, _)) => return Err(Foreign::Base(other).into()),
    }
    let p = prime_exponent(p)?;
    Ok((p, Task::Prp { known_factors: fields::known_factors(&fields.factors, p)? }))
}

fn read_effort(bits_done: &str, tests_saved: &str, hints: &mut Hints) -> Result<(), Mistake> {
    hints.bits_done = Some(fields::bits_done(bits_done)?);
    hints.tests_saved = Some(decimal(tests_saved, "tests_saved")?);
    Ok(())
}

fn read_cert(fields: &Fields) -> Result<(u64, Task), Refusal> {
    let (&[k, b, n, c, count], []) = (&fields.values[..], &fields.factors[..]) else {
        return Err(Mistake::Shape("Cert=[AID,]1,2,p,-1,squarings").into());
    };
    let p = fields::mersenne_exponent([k, b, n, c])?;
    match whole(count, "squarings")? {
        0 => Err(invalid("squarings", count, "at least 1").into()),
        squarings => Ok((prime_exponent(p)?, Task::Cert { squarings })),
    }
}

fn read_factor(fields: &Fields) -> Result<(u64, Task), Refusal> {
    let (&[p, bits_done, bits_to], []) = (&fields.values[..], &fields.factors[..]) else {
        return Err(Mistake::Shape("Factor=[AID,]p,bits_done,bits_to").into());
    };
    let p = fields::exponent(p)?;
    let (bits_done, bits_to) = (whole(bits_done, "bits_done")?, whole(bits_to, "bits_to")?);
    if bits_done >= bits_to {
        return Err(Mistake::EmptyRange(bits_done, bits_to).into());
    }
    Ok((prime_exponent(Some(p))?, Task::Factor { bits_done, bits_to }))
}

fn read_pminus1(
    fields: &Fields,
    hints: &mut Hints,
    form: &mut Option<Form>,
) -> Result<(u64, Task), Refusal> {
    let (&[k, b, n, c, b1, b2, ref rest @ ..], ..=8) = (&fields.values[..], fields.values.len())
    else {
        let shape = r#"Pminus1=[AID,]k,b,n,c,B1,B2[,bits_done[,B2_start]][,"factors"]"#;
        return Err(Mistake::Shape(shape).into());
    };
    (hints.b1, hints.b2) = (Some(bound(b1, "B1")?), Some(bound(b2, "B2")?));
    hints.bits_done = rest.first().copied().map(fields::bits_done).transpose()?;
    hints.b2_start = rest.get(1).map(|start| bound(start, "B2_start")).transpose()?;
    let (n, known_factors) = read_number([k, b, n, c], fields, form)?;
    Ok((n, Task::PMinus1 { known_factors }))
}

fn read_pfactor(
    fields: &Fields,
    hints: &mut Hints,
    form: &mut Option<Form>,
) -> Result<(u64, Task), Refusal> {
    let number = match fields.values[..] {
        // gpuowl's short form.
        [p] => ["1", "2", p, "-1"],
        [k, b, n, c, bits_done, tests_saved] => {
            read_effort(bits_done, tests_saved, hints)?;
            [k, b, n, c]
        }
        _ => {
            let shape = r#"Pfactor=[AID,]k,b,n,c,bits_done,tests_saved[,"factors"]"#;
            return Err(Mistake::Shape(shape).into());
        }
    };
    // The line is there to save a test, and no test is made of a composite exponent.
    fields::mersenne_exponent(number)?.map(|p| prime_exponent(Some(p))).transpose()?;
    let (n, known_factors) = read_number(number, fields, form)?;
    Ok((n, Task::PMinus1 { known_factors }))
}

/// The n and the known factors of a number to be factored. Unless it is 2^n − 1, it sets the `form`.
fn read_number(
    number: [&str; 4],
    fields: &Fields,
    form: &mut Option<Form>,
) -> Result<(u64, Vec<UBig>), Mistake> {
    if let Some(n) = fields::mersenne_exponent(number)? {
        return Ok((n, fields::known_factors(&fields.factors, n)?));
    }
    let (number, known_factors) = form::read(number, &fields.factors)?;
    Ok((form.insert(number).n, known_factors))
}

fn read_ecm(
    fields: &Fields,
    hints: &mut Hints,
    form: &mut Option<Form>,
) -> Result<(u64, Task), Refusal> {
    /// Prime95's default. A sigma names one curve, whatever the count says.
    const CURVES: u64 = 100;

    let (&[k, b, n, c, b1, ref rest @ ..], ..=8) = (&fields.values[..], fields.values.len()) else {
        let shape = r#"ECM2=[AID,]k,b,n,c,B1[,B2[,curves[,sigma]]][,"factors"]"#;
        return Err(Mistake::Shape(shape).into());
    };
    let optional = |index: usize, name| rest.get(index).map(|field| whole(field, name)).transpose();
    (hints.b1, hints.b2) =
        (Some(bound(b1, "B1")?), rest.first().map(|b2| bound(b2, "B2")).transpose()?);
    let (curves, sigma) = (optional(1, "curves")?.unwrap_or(CURVES), optional(2, "sigma")?);
    let (n, known_factors) = read_number([k, b, n, c], fields, form)?;
    let sigma = sigma.filter(|&it| it > 0);
    Ok((n, Task::Ecm { curves: if sigma.is_some() { 1 } else { curves }, sigma, known_factors }))
}
