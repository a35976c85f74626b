//! Reads numbers as people write them, exactly.

use std::time::Duration;

use bytesize::Unit;
use residuum::UBig;
use residuum::bigint::whole_number;
use residuum::transform::MAX_EXPONENT;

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

/// A [whole number](whole_number) of any size.
pub fn integer(text: &str) -> Result<UBig, String> {
    whole_number(text).map_err(|error| error.to_string())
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
    let number = number.trim();
    let bytes = match number.split_once('.') {
        Some((_, fraction)) if !fraction.contains('e') => {
            integer(&format!("{number}e{}", fraction.len()))
                .map(|digits| digits * unit / UBig::from(10u8).pow(fraction.len()))
        }
        _ => integer(number).map(|count| count * unit),
    };
    bytes.ok().and_then(|bytes| bytes.try_into().ok()).filter(|&bytes| bytes > 0).ok_or_else(forms)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponents_have_a_range_and_may_have_an_m() {
        assert_eq!(["M521", "m2", "2^32-1"].map(exponent), [Ok(521), Ok(2), Ok(MAX_EXPONENT)]);
        assert!(["1", "M", "2^32", "2^127-1"].iter().all(|text| exponent(text).is_err()));
    }

    #[test]
    fn sizes_have_binary_and_decimal_units() {
        let sizes = ["4096", "2^30", "1G", "1 GiB", "1.5gb", "0.5k", "1e6B"].map(size);
        assert_eq!(sizes, [4096, 1 << 30, 1 << 30, 1 << 30, 1_500_000_000, 512, 1_000_000].map(Ok));
        assert_eq!(["1.5 GB", " 0.5 k "].map(size), [1_500_000_000, 512].map(Ok));
        assert!(["", "0", "G", "-1G", "1X", "1GiBs", "1e30T"].iter().all(|it| size(it).is_err()));
    }

    #[test]
    fn times_are_seconds_unless_they_have_units() {
        let millis = |text| duration(text).map(|time| time.as_millis());
        assert_eq!(["90", "0.25", "1h 30m"].map(millis), [Ok(90_000), Ok(250), Ok(5_400_000)]);
        assert!(["-1", "nan", "inf", "soon", ""].iter().all(|text| duration(text).is_err()));
    }
}
