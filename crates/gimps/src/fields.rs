//! The comma-separated fields of a work line, each read exactly.

use std::str::FromStr;

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use residuum_bigint::{NumberError, whole_number};

use crate::assignment::Aid;
use crate::refusal::Mistake;

/// The text after `=`, split up.
pub(crate) struct Fields<'a> {
    pub aid: Option<Aid>,
    /// The fields after the AID and any transform hint.
    pub values: Vec<&'a str>,
    /// The entries of the quoted list at the end: decimal digits, not yet checked to divide.
    pub factors: Vec<&'a str>,
}

impl<'a> Fields<'a> {
    pub fn split(text: &'a str) -> Result<Self, Mistake> {
        let (plain, factors) = match text.split_once('"') {
            None => (text, Vec::new()),
            Some((before, list)) => {
                let before = before.trim_end().strip_suffix(',').ok_or(Mistake::Quotes)?;
                let list = list.trim_end().strip_suffix('"').ok_or(Mistake::Quotes)?;
                let entries = list.split(',').map(|entry| digits(entry.trim(), "a known factor"));
                (before, entries.collect::<Result<_, _>>()?)
            }
        };
        let mut values = plain.split(',').map(str::trim).peekable();
        let mut aid = None;
        if let Some(first) = values.next_if(|first| is_aid_field(first)) {
            aid = read_aid(first)?;
        }
        // Prime95's choice of transform length, which means nothing to our planner.
        values.next_if(|value| setting(value, "FFT").or(setting(value, "FFT2")).is_some());
        let values: Vec<_> = values.collect();
        if values.iter().any(|value| value.contains('=')) {
            return Err(Mistake::JoinedLines);
        }
        Ok(Self { aid, values, factors })
    }
}

/// Takes off the id of a `Factor=` line unless it is meant as an AID: mfaktc allows any text there.
pub(crate) fn without_free_id(text: &str) -> &str {
    let mut fields = text.split(',').map(str::trim);
    let (Some(id), Some(next), 2..) = (fields.next(), fields.next(), fields.count()) else {
        return text;
    };
    let hex_digits = id.bytes().filter(u8::is_ascii_hexdigit).count();
    let is_aid = (30..=34).contains(&id.len()) && hex_digits + 1 >= id.len();
    // Two numbers of which one has three digits or fewer are an exponent and a bit level, or an
    // exponent with a stray comma.
    let is_exponent = exponent(id).is_ok() && id != "0" && id.len().min(next.len()) <= 3;
    let is_free = !is_aid && !is_exponent && !id.contains('=') && exponent(next).is_ok();
    text.split_once(',').filter(|_| is_free).map_or(text, |(_, rest)| rest)
}

/// Takes off the remark that mfaktc allows after the last number of a `Factor=` line. A remark stands
/// apart, starts with a word and holds no digit, so that it cannot be the rest of a mistyped number.
pub(crate) fn without_remark(text: &str) -> &str {
    let after_digits = text.rsplit(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
    let remark = after_digits.trim_start();
    let starts_with_word = remark.chars().take_while(|c| c.is_alphabetic()).count() >= 2;
    let stands_apart = remark.len() < after_digits.len() || remark.starts_with("; ");
    let is_remark = stands_apart && (starts_with_word || remark.starts_with([';', '(']));
    if is_remark && !remark.contains('=') { &text[..text.len() - after_digits.len()] } else { text }
}

/// No other first field is as long as a damaged AID: an exponent has 20 digits at most.
fn is_aid_field(field: &str) -> bool {
    let has_letter = field.contains(|c: char| c.is_ascii_alphabetic());
    let looks_like_aid = field.len() == 32 || (field.len() > 21 && has_letter);
    means_no_aid(field) || looks_like_aid
}

fn means_no_aid(field: &str) -> bool {
    field.is_empty() || field == "0" || field.eq_ignore_ascii_case("N/A")
}

fn read_aid(field: &str) -> Result<Option<Aid>, Mistake> {
    if means_no_aid(field) {
        return Ok(None);
    }
    match u128::from_str_radix(field, 16) {
        Ok(id) if field.len() == 32 && !field.starts_with('+') => Ok((id != 0).then_some(Aid(id))),
        _ => Err(Mistake::Aid(excerpt(field))),
    }
}

/// The value in `name=value`.
pub(crate) fn setting<'a>(field: &'a str, name: &str) -> Option<&'a str> {
    let (key, value) = field.split_once('=')?;
    key.trim().eq_ignore_ascii_case(name).then(|| value.trim())
}

/// The start of a user's text, with control characters escaped, to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    let mut shown: String = text.chars().take(40).flat_map(char::escape_debug).collect();
    if text.chars().nth(40).is_some() {
        shown.push_str("...");
    }
    shown
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn invalid(name: &'static str, field: &str, wanted: &'static str) -> Mistake {
    Mistake::Field { name, text: excerpt(field), wanted }
}

/// A whole number of any size, left as text.
pub(crate) fn digits<'a>(field: &'a str, name: &'static str) -> Result<&'a str, Mistake> {
    if is_digits(field) { Ok(field) } else { Err(invalid(name, field, "a whole number")) }
}

pub(crate) fn whole<T: FromStr>(field: &str, name: &'static str) -> Result<T, Mistake> {
    digits(field, name)?.parse().map_err(|_| invalid(name, field, "a smaller number"))
}

/// A bound of P−1 or ECM, which Prime95 also reads as `5e4` or `2.5E7`.
pub(crate) fn bound(field: &str, name: &'static str) -> Result<u64, Mistake> {
    match whole_number(field).map(u64::try_from) {
        Ok(Ok(bound)) => Ok(bound),
        Ok(Err(_)) | Err(NumberError::TooLarge) => Err(invalid(name, field, "a smaller number")),
        Err(_) => Err(invalid(name, field, "a whole number")),
    }
}

/// Digits with at most one point: no sign, no power of ten, no `inf`.
pub(crate) fn decimal(field: &str, name: &'static str) -> Result<f64, Mistake> {
    let value = field.parse().ok().filter(|_| is_digits(&field.replacen('.', "", 1)));
    value.ok_or_else(|| invalid(name, field, "a number"))
}

/// How far trial factoring has gone. GIMPS writes 99 for "far enough", so a field of three digits is
/// the rest of an exponent that was typed with a thousands separator.
pub(crate) fn bits_done(field: &str) -> Result<f64, Mistake> {
    let bits = decimal(field, "bits_done")?;
    match field.find('.').unwrap_or(field.len()) {
        ..=2 => Ok(bits),
        _ => Err(invalid("bits_done", field, "at most 99; write the exponent without commas")),
    }
}

/// An exponent, with or without `M`. It may still be composite.
pub(crate) fn exponent(field: &str) -> Result<u64, Mistake> {
    whole(field.strip_prefix(['M', 'm']).unwrap_or(field), "the exponent")
}

/// The exponent n if the fields spell k·b^n + c = 2^n − 1, and `None` for any other number.
pub(crate) fn mersenne_exponent([k, b, n, c]: [&str; 4]) -> Result<Option<u64>, Mistake> {
    let unsigned_k = k.strip_prefix('+').unwrap_or(k);
    let k_is_one = decimal(unsigned_k, "k")? == 1.0;
    let b_is_two = digits(b, "b")?.parse() == Ok(2);
    let n = exponent(n)?;
    digits(c.strip_prefix(['+', '-']).unwrap_or(c), "c")?;
    Ok((k_is_one && b_is_two && c.parse() == Ok(-1)).then_some(n))
}

/// The listed factors, once their product is shown to be a proper divisor of 2^p − 1.
pub(crate) fn known_factors(list: &[&str], p: u64) -> Result<Vec<UBig>, Mistake> {
    // A digit after the first adds over 3 bits, so a list too long for p costs no arithmetic.
    let least_bits = |text: &&str| 3 * text.trim_start_matches('0').len().saturating_sub(1) as u64;
    if list.iter().map(least_bits).sum::<u64>() > p {
        return Err(Mistake::FactorProduct(p));
    }
    let mut factors = Vec::new();
    for text in list {
        match text.parse::<UBig>() {
            Ok(factor) if divides_mersenne(&factor, p) => factors.push(factor),
            _ => return Err(Mistake::NotAFactor { text: excerpt(text), exponent: p }),
        }
    }
    let product: UBig = factors.iter().product();
    // The only divisor with p bits is 2^p − 1 itself.
    let is_proper = (dashu_int::ops::BitTest::bit_len(&product) as u64) < p;
    if factors.is_empty() || (is_proper && divides_mersenne(&product, p)) {
        Ok(factors)
    } else {
        Err(Mistake::FactorProduct(p))
    }
}

fn divides_mersenne(divisor: &UBig, p: u64) -> bool {
    *divisor > UBig::ONE
        && ConstDivisor::new(divisor.clone()).reduce(2u8).pow(&p.into()).residue() == UBig::ONE
}
