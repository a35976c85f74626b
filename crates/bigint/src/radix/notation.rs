//! Whole numbers as people type them in an option or a work line, read exactly.

use dashu_int::UBig;
use dashu_int::ops::BitTest;

/// Refuses `9^9999999999` before computing it.
const MOST_BITS: usize = 1 << 20;

/// Why a text is no [`whole_number`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    /// It has none of the forms, or has a fraction.
    #[error("write a whole number, such as 136279841, 136,279,841, 1e6 or 2^20")]
    Form,
    /// More is taken from a power than it has.
    #[error("the number is negative")]
    Negative,
    /// A power has over a million bits.
    #[error("the number is far past the limit")]
    TooLarge,
}

/// Digits with or without group separators, `1e15`, `1.5e9`, `2^64`, or a power with something
/// added or taken away, as in `2^32-5`.
pub fn whole_number(text: &str) -> Result<UBig, NumberError> {
    let text = text.trim();
    if let Some((base, rest)) = text.split_once('^') {
        let (exponent, offset) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
        let value = power(&digits(base)?, &digits(exponent)?)?;
        return match offset.split_at_checked(1) {
            None => Ok(value),
            Some(("+", offset)) => Ok(value + digits(offset)?),
            Some((_, offset)) => match digits(offset)? {
                offset if offset <= value => Ok(value - offset),
                _ => Err(NumberError::Negative),
            },
        };
    }
    let Some((mantissa, exponent)) = text.split_once(['e', 'E']) else { return digits(text) };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let ten = UBig::from(10u8);
    let exponent = digits(exponent.strip_prefix('+').unwrap_or(exponent))?;
    let scaled = plain_digits(&[whole, fraction].concat())? * power(&ten, &exponent)?;
    let divisor = ten.pow(fraction.len());
    if (&scaled % &divisor).is_zero() { Ok(scaled / divisor) } else { Err(NumberError::Form) }
}

/// Digits, which commas or underscores may split into thousands.
fn digits(text: &str) -> Result<UBig, NumberError> {
    let groups: Vec<_> = text.trim().split([',', '_']).collect();
    match groups.as_slice() {
        [only] => plain_digits(only),
        [first, rest @ ..]
            if (1..=3).contains(&first.len()) && rest.iter().all(|group| group.len() == 3) =>
        {
            plain_digits(&groups.concat())
        }
        _ => Err(NumberError::Form),
    }
}

fn plain_digits(text: &str) -> Result<UBig, NumberError> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit());
    is_plain.then(|| text.parse().ok()).flatten().ok_or(NumberError::Form)
}

fn power(base: &UBig, exponent: &UBig) -> Result<UBig, NumberError> {
    match usize::try_from(exponent) {
        Ok(exponent) if base.bit_len().saturating_mul(exponent) <= MOST_BITS => {
            Ok(base.pow(exponent))
        }
        _ => Err(NumberError::TooLarge),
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
            assert_eq!(whole_number(text), Ok(UBig::from(value)), "{text}");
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
            assert!(whole_number(text).is_err(), "{text}");
        }
    }
}
