//! From a number to digits, by a scaled remainder tree (Bernstein, 2004).
//!
//! A part A of k digits is held as the fraction (A + δ)/10^k, with δ near 1/2. The low digits are
//! then the fractional part of one product, whose ends may wrap around, and the high digits are
//! the same fraction cut short. The low part tells the high one's δ, which is moved back to 1/2.
//! So rounding never reaches a digit, and no part has to be put right afterwards.

use std::f64::consts::{LOG2_10, LOG10_2};

use dashu_int::{IBig, Sign, UBig};

use super::{LIMB_DIGITS, Level, levels, multiply_add};
use crate::divide::Divisor;
use crate::natural::{Natural, Owned, one};
use crate::product::Factor;
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// Each level of the tree and each step of a leaf moves δ by about 2^−GUARD at most.
const GUARD: usize = 32;

/// A fraction of `fraction_limbs`, and the place for its digits.
type Part<'t> = (Owned, &'t mut [u8]);

/// `value` in lower-case hex, with no prefix.
pub fn hex(value: &UBig) -> String {
    let mut digits = Vec::with_capacity(value.as_words().len() * LIMB_BITS / 4);
    for limb in value.as_words().iter().rev() {
        let digit = |place| b"0123456789abcdef"[(limb >> (60 - 4 * place)) as usize % 16];
        digits.extend(std::array::from_fn::<_, 16, _>(digit));
    }
    without_leading_zeros(digits)
}

pub(crate) fn decimal(worker: &mut Worker, value: &Natural) -> Result<String> {
    let bits = value.bit_len()?;
    // Never too few, however the product is rounded.
    let count = (bits as f64 * LOG10_2) as usize + 2;
    let is_long = bits / 2 >= worker.crossovers.reciprocal;
    let mut levels = if is_long { levels(worker, count)? } else { Vec::new() };
    let Some(Level { digits: half, power }) = levels.pop() else {
        return Ok(value.host()?.to_string());
    };

    // One true division lets a reciprocal of half the length scale both halves.
    let divisor = Divisor::new(worker, &power, fraction_limbs(half) * LIMB_BITS)?;
    let value = worker.place(value, bits)?;
    let (high, middle) = divisor.div_rem(worker, value.shr(half)?)?;
    let mut scale = |part: Owned| {
        let shift = fraction_limbs(half) * LIMB_BITS - half - 1;
        divisor.estimate(worker, &part.shl(1)?.add(&one())?, shift)
    };
    let fractions = [scale(high)?, scale(middle.shl(half)?.add(&value.low(half)?)?)?];
    drop(middle);
    drop(divisor);

    let mut digits = vec![0; 2 * half];
    write_parts(worker, fractions.into_iter().zip(digits.chunks_mut(half)).collect(), levels)?;
    Ok(without_leading_zeros(digits))
}

/// The length of a fraction that stands for `digits` decimals.
pub(crate) fn fraction_limbs(digits: usize) -> usize {
    ((digits as f64 * LOG2_10) as usize + 1 + GUARD).div_ceil(LIMB_BITS)
}

/// Writes the first decimals of a number that is far less than a last digit from `fraction`.
pub(crate) fn write_fraction(worker: &mut Worker, fraction: Owned, to: &mut [u8]) -> Result<()> {
    let levels = levels(worker, to.len())?;
    write_parts(worker, vec![(fraction, to)], levels)
}

pub(crate) fn text(digits: Vec<u8>) -> String {
    String::from_utf8(digits).expect("digits are ASCII")
}

fn without_leading_zeros(mut digits: Vec<u8>) -> String {
    let Some(zeros) = digits.iter().position(|&digit| digit != b'0') else { return "0".into() };
    digits.drain(..zeros);
    text(digits)
}

fn write_parts(worker: &mut Worker, mut parts: Vec<Part>, levels: Vec<Level>) -> Result<()> {
    for level in levels.into_iter().rev() {
        let limbs = fraction_limbs(2 * level.digits) - level.digits / LIMB_BITS;
        // With three limbs more, what wraps around stays below the limbs of the low part.
        let wrap = (limbs + 3) * LIMB_BITS;
        let last_digit = last_digit(&level)?;
        let prepare = |worker: &mut Worker| worker.factor(&level.power, wrap, wrap);
        let halves = worker.map_init(parts, wrap, prepare, |worker, power, part| {
            split(worker, level.digits, power, last_digit, part)
        })?;
        parts = halves.into_iter().flatten().flatten().collect();
    }
    let leaf_bits = 4 * parts[0].1.len();
    worker.map(parts, leaf_bits, |worker, (fraction, to)| {
        worker.count(leaf_bits)?;
        fraction.into_ubig().map(|fraction| write_leaf(&fraction, to))
    })?;
    Ok(())
}

/// Cuts a part after its first `digits`, for which `power` is 5 to that many.
fn split<'t>(
    worker: &mut Worker,
    digits: usize,
    power: &Factor,
    last_digit: f64,
    (fraction, to): Part<'t>,
) -> Result<[Option<Part<'t>>; 2]> {
    if to.len() <= digits {
        return Ok([Some((fraction, to)), None]);
    }
    let bits = fraction_limbs(to.len()) * LIMB_BITS;
    let (high_digits, low_digits) = to.split_at_mut(digits);
    let [high_bits, low_bits] =
        [high_digits.len(), low_digits.len()].map(|digits| fraction_limbs(digits) * LIMB_BITS);

    // The factor 2^digits only turns the top limbs into whole numbers.
    let (fraction, point) = (worker.place(fraction, bits)?, bits - digits);
    let high = fraction.shr(bits - high_bits)?;
    let low = worker.times(&fraction.low(point)?, power)?.into_bits(point - low_bits..point)?;

    let delta = low.limb_at(low_bits - LIMB_BITS)? as f64 / (1u128 << LIMB_BITS) as f64;
    let (sign, size) = IBig::from(((0.5 - delta) * last_digit) as i128).into_parts();
    let high = match sign {
        Sign::Positive => high.add(&size.into())?,
        Sign::Negative => high.difference(&size.into())?.1,
    };
    Ok([Some((high, high_digits)), Some((low, low_digits))])
}

/// 10^−digits in the fraction of a level's part: from 2^GUARD to 2^(GUARD + 65).
fn last_digit(Level { digits, power }: &Level) -> Result<f64> {
    let dropped = power.bit_len()? - LIMB_BITS;
    let scale = fraction_limbs(*digits) * LIMB_BITS - digits - dropped;
    Ok(2f64.powi(scale as i32) / power.limb_at(dropped)? as f64)
}

fn write_leaf(fraction: &UBig, to: &mut [u8]) {
    let mut limbs = fraction.as_words().to_vec();
    let (length, mut left) = (fraction_limbs(to.len()), to.len());
    limbs.resize(length, 0);
    for group in to.chunks_mut(LIMB_DIGITS) {
        let needed = &mut limbs[length - fraction_limbs(left)..];
        let whole = multiply_add(needed, 10u64.pow(group.len() as u32), 0);
        group.copy_from_slice(&limb_digits(whole)[20 - group.len()..]);
        left -= group.len();
    }
}

fn limb_digits(limb: u64) -> [u8; 20] {
    let (upper, lower) = (limb / 100_000_000, limb % 100_000_000);
    let mut digits = [0; 20];
    digits[..4].copy_from_slice(&eight_digits(upper / 100_000_000)[4..]);
    digits[4..12].copy_from_slice(&eight_digits(upper % 100_000_000));
    digits[12..].copy_from_slice(&eight_digits(lower));
    digits
}

/// Splits into fours, twos and ones, in the lanes of one word. Below 10^4, a product by 10486/2^20
/// divides by 100; below 100, one by 103/2^10 divides by 10.
fn eight_digits(value: u64) -> [u8; 8] {
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    (tens | (twos - 10 * tens) << 8 | u64::from_le_bytes([b'0'; 8])).to_le_bytes()
}
