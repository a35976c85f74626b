//! Reads numbers as people write them, exactly.

use std::time::Duration;

use bytesize::Unit;
use dashu_int::ops::BitTest;
use residuum::UBig;
use residuum::transform::MAX_EXPONENT;

/// Refuses `9^9999999999` before computing it.
const MOST_BITS: usize = 1 << 20;
const FORMS: &str = "write a whole number, such as 136279841, 136,279,841, 1e6 or 2^20";

/// An exponent P, which may be written `M136279841`.
pub fn exponent(text: &str) -> Result<u64, String> {
    let value = integer(without_m(text))?;
    u64::try_from(value).ok().filter(|value| (2..=MAX_EXPONENT).contains(value)).ok_or_else(|| {
        format!("the exponent P of 2^P - 1 must be from 2 to the limit of {MAX_EXPONENT}")
    })
}

/// The exponent in a name such as `M521`, or the whole of any other text.
pub fn without_m(text: &str) -> &str {
    text.trim().strip_prefix(['M', 'm']).unwrap_or(text)
}

/// A number that fits 64 bits.
pub fn count(text: &str) -> Result<u64, String> {
    u64::try_from(integer(text)?).map_err(|_| format!("the limit is {}", u64::MAX))
}

/// A number from 0 to `limit`, which is written `written`.
pub fn at_most(text: &str, limit: u128, written: &str) -> Result<u128, String> {
    if text.trim_start().starts_with('-') {
        return Err("the number is negative".to_owned());
    }
    let value = u128::try_from(integer(text)?).ok().filter(|&value| value <= limit);
    value.ok_or_else(|| format!("the number is past the limit of {written}"))
}

/// Digits with or without group separators, `1e15`, `1.5e9`, `2^64`, or a power with something
/// added or taken away, as in `2^32-5`.
pub fn integer(text: &str) -> Result<UBig, String> {
    let text = text.trim();
    if let Some((base, rest)) = text.split_once('^') {
        let (exponent, offset) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
        let value = power(&digits(base)?, &digits(exponent)?)?;
        return match offset.split_at_checked(1) {
            None => Ok(value),
            Some(("+", offset)) => Ok(value + digits(offset)?),
            Some((_, offset)) => match digits(offset)? {
                offset if offset <= value => Ok(value - offset),
                _ => Err("the number is negative".to_owned()),
            },
        };
    }
    let Some((mantissa, exponent)) = text.split_once(['e', 'E']) else { return digits(text) };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let ten = UBig::from(10u8);
    let exponent = digits(exponent.strip_prefix('+').unwrap_or(exponent))?;
    let scaled = plain_digits(&[whole, fraction].concat())? * power(&ten, &exponent)?;
    let divisor = ten.pow(fraction.len());
    if (&scaled % &divisor).is_zero() { Ok(scaled / divisor) } else { Err(FORMS.to_owned()) }
}

/// Seconds, or a time with units such as `90m` or `1h 30m`.
pub fn duration(text: &str) -> Result<Duration, String> {
    let forms = "write seconds, or a time such as 30s, 90m, 12h or 2d";
    match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|_| forms.to_owned()),
        Err(_) => humantime::parse_duration(text).map_err(|_| forms.to_owned()),
    }
}

/// Bytes, alone or with a unit: `512M` and `512MiB` count in 1024s, and `512MB` in 1000s.
pub fn size(text: &str) -> Result<u64, String> {
    let forms = || "write a size, such as 512MiB, 1.5GB or 2^30".to_owned();
    let text = text.trim().to_ascii_lowercase();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = match &text[number.len()..] {
        "" => Ok(Unit::Byte),
        prefix @ ("k" | "m" | "g" | "t") => format!("{prefix}ib").parse(),
        unit => unit.parse(),
    };
    let unit = unit.map_err(|_| forms())?.bytes();
    let bytes = match number.trim().split_once('.') {
        Some((whole, fraction)) if !fraction.contains('e') => {
            plain_digits(&[whole, fraction].concat())
                .map(|digits| digits * unit / UBig::from(10u8).pow(fraction.len()))
        }
        _ => integer(number).map(|count| count * unit),
    };
    bytes.ok().and_then(|bytes| bytes.try_into().ok()).filter(|&bytes| bytes > 0).ok_or_else(forms)
}

/// Digits, which commas or underscores may split into thousands.
fn digits(text: &str) -> Result<UBig, String> {
    let groups: Vec<_> = text.trim().split([',', '_']).collect();
    match groups.as_slice() {
        [only] => plain_digits(only),
        [first, rest @ ..]
            if (1..=3).contains(&first.len()) && rest.iter().all(|group| group.len() == 3) =>
        {
            plain_digits(&groups.concat())
        }
        _ => Err(FORMS.to_owned()),
    }
}

fn plain_digits(text: &str) -> Result<UBig, String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit());
    is_plain.then(|| text.parse().ok()).flatten().ok_or_else(|| FORMS.to_owned())
}

fn power(base: &UBig, exponent: &UBig) -> Result<UBig, String> {
    match usize::try_from(exponent) {
        Ok(exponent) if base.bit_len().saturating_mul(exponent) <= MOST_BITS => {
            Ok(base.pow(exponent))
        }
        _ => Err("the number is far past the limit".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_exactly() {
        for (text, value) in [
            ("136279841", 136_279_841),
            (" 136,279,841 ", 136_279_841),
            ("1_000", 1000),
            ("1e15", 10u128.pow(15)),
            ("1.25E+2", 125),
            ("9.007199254740993e15", (1 << 53) + 1),
            ("2^64", 1 << 64),
            ("2^64+13", (1 << 64) + 13),
            ("2^32 - 5", (1 << 32) - 5),
        ] {
            assert_eq!(integer(text), Ok(UBig::from(value)), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        let bad = [
            "",
            "x",
            "-3",
            "+3",
            "1.5",
            "1.25e1",
            "1e-3",
            "e5",
            "1,23",
            "1234,567",
            ",123",
            "0x10",
            "2^",
            "2^3^4",
            "2^3-9",
            "2^3-",
            "9^9999999999",
            "1e99999999999999999999",
            "１２",
            "1 2",
        ];
        for text in bad {
            assert!(integer(text).is_err(), "{text}");
        }
    }

    #[test]
    fn exponents_have_a_range_and_may_have_an_m() {
        assert_eq!(["M521", "m2", "2^32-1"].map(exponent), [Ok(521), Ok(2), Ok(MAX_EXPONENT)]);
        assert!(["1", "M", "2^32", "2^127-1"].iter().all(|text| exponent(text).is_err()));
    }

    #[test]
    fn sizes_have_binary_and_decimal_units() {
        let sizes = ["4096", "2^30", "1G", "1 GiB", "1.5gb", "0.5k", "1e6B"].map(size);
        assert_eq!(sizes, [4096, 1 << 30, 1 << 30, 1 << 30, 1_500_000_000, 512, 1_000_000].map(Ok));
        assert!(["", "0", "G", "-1G", "1X", "1GiBs", "1e30T"].iter().all(|it| size(it).is_err()));
    }

    #[test]
    fn times_are_seconds_unless_they_have_units() {
        let millis = |text| duration(text).map(|time| time.as_millis());
        assert_eq!(["90", "0.25", "1h 30m"].map(millis), [Ok(90_000), Ok(250), Ok(5_400_000)]);
        assert!(["-1", "nan", "inf", "soon", ""].iter().all(|text| duration(text).is_err()));
    }
}
