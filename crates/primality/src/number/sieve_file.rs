//! Files of candidates: NewPGen, ABC, ABCD and plain lists.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use dashu_int::IBig;
use residuum_bigint::Calculator;

use super::{Expression, host_calculator};
use crate::{Error, Result};

/// Rows are computed in advance for about a second, and after that only the small ones.
const MOST_BITS_COMPUTED: u64 = 1 << 26;
const SMALL_BITS: u64 = 1 << 12;
/// A file, and all its candidates written out, may have so many bytes. Ten million fit.
const MOST_BYTES: usize = 256 << 20;
/// Programs wrap the digits of a long number at this width or more.
const LEAST_WRAPPED_WIDTH: usize = 50;

/// The numbers of a sieve file or a list, in its order and each once.
///
/// | Kind | First line | Rows |
/// |---|---|---|
/// | NewPGen | `1000000:M:1:2:258` | `k n` |
/// | ABC | `ABC $a*2^$b$c` | The values of `$a`, `$b`… |
/// | ABCD | `ABCD 5*2^$a-1 [600]` | What to add to the last values |
/// | A list | None | An [`Expression`] |
#[derive(Clone, Debug)]
pub struct Candidates {
    /// The file's name, without its folder.
    pub(super) name: String,
    pub(super) entries: Vec<Entry>,
}

/// One row of a file.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// Expressions joined by `&`. Each is tested only if those before it are prime.
    pub(super) text: String,
    /// About the bits of the first.
    pub(super) bits: u64,
}

/// How rows are read, until the next header.
enum Layout {
    List,
    /// ABC, and NewPGen.
    Values(Template),
    /// ABCD, with the last row's values.
    Differences(Template, Vec<IBig>),
}

/// An expression with `$a`, `$b`… in it.
struct Template(String);

impl Candidates {
    /// Reads a file, or for `-` standard input. A row that is no whole number above 1 is an error,
    /// unless it is among so many large quotients that only its test computes it.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.file_name().filter(|&name| name != "-").unwrap_or("input".as_ref());
        Self::parse(&name.to_string_lossy(), &read_text(path)?)
    }

    /// Reads the `text` of a file with this `name`, under which its results are kept.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let (mut layout, calculator) = (Layout::List, &mut host_calculator(None));
        let (mut entries, mut seen, mut bytes) = (Vec::new(), HashSet::new(), 0);
        let mut bits_left = MOST_BITS_COMPUTED;
        for (line, row) in rows(text) {
            let refuse = |error| Error::invalid(format!("{name}, line {line}: {error}"));
            let Some(text) = layout.read(&row).map_err(refuse)? else { continue };
            let entry = Entry::new(&text, calculator, &mut bits_left)
                .map_err(|error| refuse(error.to_string()))?;
            bytes += text.len();
            if bytes > MOST_BYTES {
                return Err(refuse(format!(
                    "the candidates pass the limit of {} MiB",
                    MOST_BYTES >> 20
                )));
            }
            entries.extend(seen.insert(entry.text.clone()).then_some(entry));
        }
        match entries.is_empty() {
            true => Err(Error::invalid(format!("{name} holds no candidate"))),
            false => Ok(Self { name: name.to_owned(), entries }),
        }
    }

    /// The expression of each row. Those of twins are joined by `&`.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &str> {
        self.entries.iter().map(|entry| &*entry.text)
    }

    /// Whether the rows look like the digits of one number, wrapped at a fixed width.
    pub fn look_wrapped(&self) -> bool {
        let Some((last, full @ [first, ..])) = self.entries.split_last() else { return false };
        let width = first.text.len();
        width >= LEAST_WRAPPED_WIDTH.max(last.text.len())
            && full.iter().all(|entry| entry.text.len() == width)
            && self.rows().all(|row| row.bytes().all(|byte| byte.is_ascii_digit()))
    }
}

impl Entry {
    /// Computes what may be no whole number above 1, if it is small or has some of the `bits_left`.
    fn new(text: &str, calculator: &mut Calculator, bits_left: &mut u64) -> Result<Self> {
        let expressions =
            text.split('&').map(str::parse).collect::<Result<Vec<Expression>, _>>()?;
        for expression in expressions.iter().filter(|expression| expression.may_fail()) {
            if expression.bits() <= SMALL_BITS || *bits_left > 0 {
                *bits_left = bits_left.saturating_sub(expression.bits());
                expression.evaluate(calculator)?;
            }
        }
        let text = Vec::from_iter(expressions.iter().map(Expression::text)).join("&");
        Ok(Self { text, bits: expressions[0].bits() })
    }
}

impl Layout {
    /// The candidate that a row stands for, if any. A header changes the layout.
    fn read(&mut self, row: &str) -> Result<Option<String>, String> {
        let keyword_length = row.bytes().take_while(u8::is_ascii_alphabetic).count();
        let (keyword, rest) = row.split_at(keyword_length);
        match (&*keyword.to_ascii_uppercase(), &mut *self) {
            ("ABC", _) if rest.starts_with('2') => {
                Err("ABC2 is not supported; sieve it first".into())
            }
            ("ABC", _) => Template::new(rest).map(|it| *self = Self::Values(it)).map(|()| None),
            ("ABCD", _) => {
                let parts = rest.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
                let (template, first) = parts.ok_or("ABCD needs its first values in [ ]")?;
                let template = Template::new(template)?;
                let values = vec![IBig::ZERO; template.variables()];
                *self = Self::Differences(template, values);
                self.read(first.trim())
            }
            _ if row.contains(':') => {
                newpgen(row).map(|it| *self = Self::Values(it)).map(|()| None)
            }
            (_, Self::List) => Ok(Some(row.to_owned())),
            (_, Self::Values(template)) => {
                let values = template.values(row)?;
                Ok(Some(template.fill(|index, _| values[index].to_owned())))
            }
            (_, Self::Differences(template, values)) => {
                for (value, difference) in values.iter_mut().zip(template.values(row)?) {
                    *value += difference.parse::<IBig>().map_err(|error| error.to_string())?;
                }
                Ok(Some(template.fill(|index, needs_sign| match needs_sign {
                    true => format!("{:+}", values[index]),
                    false => values[index].to_string(),
                })))
            }
        }
    }
}

impl Template {
    /// Longer ones are refused, since every row repeats them.
    const LONGEST: usize = 1 << 16;

    fn new(text: &str) -> Result<Self, String> {
        let template = Self(text.trim().to_owned());
        let is_named = |after: &str| after.starts_with(|it: char| it.is_ascii_alphabetic());
        if text.len() > Self::LONGEST {
            Err(format!("the header is past the limit of {} bytes", Self::LONGEST))
        } else if !text.contains('$') || !text.split('$').skip(1).all(is_named) {
            Err("the header needs an expression in $a, $b and so on".into())
        } else {
            Ok(template)
        }
    }

    /// The index of each variable, with the text after it.
    fn parts(&self) -> impl Iterator<Item = (usize, &str)> {
        let index = |part: &str| usize::from(part.as_bytes()[0].to_ascii_lowercase() - b'a');
        self.0.split('$').skip(1).map(move |part| (index(part), &part[1..]))
    }

    fn variables(&self) -> usize {
        self.parts().map(|(index, _)| index + 1).max().unwrap_or(0)
    }

    /// The integers of a row, one for each variable.
    fn values<'r>(&self, row: &'r str) -> Result<Vec<&'r str>, String> {
        const LONGEST: usize = 1000;
        let is_integer = |value: &&str| {
            let digits = value.strip_prefix(['+', '-']).unwrap_or(value);
            (1..=LONGEST).contains(&digits.len()) && digits.bytes().all(|it| it.is_ascii_digit())
        };
        let (values, wanted) = (Vec::from_iter(row.split_whitespace()), self.variables());
        match values.len() == wanted && values.iter().all(is_integer) {
            true => Ok(values),
            false => Err(format!("the header asks for a row of integers, {wanted} in number")),
        }
    }

    /// The expression with each variable's `value`, which is told if no operator stands before it.
    fn fill(&self, value: impl Fn(usize, bool) -> String) -> String {
        let mut text = self.0.split('$').next().unwrap_or_default().to_owned();
        for (index, after) in self.parts() {
            text +=
                &value(index, text.ends_with(|it: char| it.is_ascii_digit() || ")!#".contains(it)));
            text += after;
        }
        text
    }
}

/// The template of a header `limit:type:chain:base[:mask]`.
fn newpgen(header: &str) -> Result<Template, String> {
    /// Flags that say only how the file was sieved.
    const IGNORED: u32 = 256 | 1024;

    let fields = Vec::from_iter(header.split(':').map(str::trim));
    let (&[_, kind, _, base, ref mask @ ..], ..=5) = (&fields[..], fields.len()) else {
        return Err("a NewPGen header is limit:type:chain:base[:mask]".into());
    };
    let base: u64 = base.parse().map_err(|_| "the base of a NewPGen header must be a number")?;
    let mask = match mask.first().map(|mask| mask.parse::<u32>()) {
        Some(Ok(0)) | None => ["P", "M", "T"]
            .iter()
            .position(|it| kind.eq_ignore_ascii_case(it))
            .map(|it| it as u32 + 1),
        Some(mask) => mask.ok().map(|mask| mask & !IGNORED),
    };
    Ok(Template(match mask {
        Some(1) => format!("$a*{base}^$b+1"),
        Some(2) => format!("$a*{base}^$b-1"),
        Some(3) => format!("$a*{base}^$b+1&$a*{base}^$b-1"),
        _ => return Err("of NewPGen's types only k*b^n+1, k*b^n-1 and twins are supported".into()),
    }))
}

/// The lines that hold anything, with their numbers, without comments and a spreadsheet's quotes.
/// A line that ends in a backslash goes on in the next.
fn rows(text: &str) -> impl Iterator<Item = (usize, String)> {
    let lines =
        text.split('\n').flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'));
    let mut lines = (1..).zip(lines.map(content));
    let next_row = move || {
        let (number, first) = lines.find(|(_, line)| !line.is_empty())?;
        let mut row = first.to_owned();
        while row.ends_with('\\') {
            row.pop();
            row += lines.next().map_or("", |(_, line)| line);
        }
        Some((number, row))
    };
    std::iter::from_fn(next_row)
}

/// A `#` begins a comment unless it follows a number directly, as that of a primorial does.
fn content(line: &str) -> &str {
    let is_padding = |it: char| it.is_whitespace() || matches!(it, '\u{feff}' | '\x1a' | '"' | ',');
    let is_comment = |&at: &usize| line[..at].chars().next_back().is_none_or(is_padding);
    let hash = line.match_indices('#').map(|(at, _)| at).find(is_comment);
    let comment = [hash, line.find("//"), line.find(';')].into_iter().flatten().min();
    line[..comment.unwrap_or(line.len())].trim_matches(is_padding)
}

/// The text of a file, or for `-` of standard input: UTF-8, or UTF-16 after a byte order mark.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let read = || -> io::Result<Vec<u8>> {
        let too_long =
            || io::Error::other(format!("it is past the limit of {} MiB", MOST_BYTES >> 20));
        let source: Box<dyn Read> = match path == Path::new("-") {
            true => Box::new(io::stdin()),
            false if path.metadata()?.len() > MOST_BYTES as u64 => return Err(too_long()),
            false => Box::new(File::open(path)?),
        };
        let mut bytes = Vec::new();
        let length = source.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if length > MOST_BYTES { Err(too_long()) } else { Ok(bytes) }
    };
    let bytes = read()
        .map_err(|error| Error::invalid(format!("cannot read {}: {error}", path.display())))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
