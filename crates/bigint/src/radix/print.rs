//! From a number to digits, by a scaled remainder tree (Bernstein, 2004).
//!
//! A part A of k digits is held as the fraction (A + δ)/10^k, with δ near 1/2. The low digits are
//! then the fractional part of one product, whose ends may wrap around, and the high digits are
//! the same fraction cut short. The low part tells the high one's δ, which is moved back to 1/2.
//! So rounding never reaches a digit, and no part has to be put right afterwards.

use std::borrow::Cow;
use std::f64::consts::{LOG2_10, LOG10_2};

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};

use super::{LIMB_DIGITS, Level, levels, multiply_add};
use crate::divide::Divisor;
use crate::product::{Factor, limbs_between};
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// Each level of the tree and each step of a leaf moves δ by about 2^−GUARD at most.
const GUARD: usize = 32;

/// A fraction of `fraction_limbs`, and the place for its digits.
type Part<'t> = (UBig, &'t mut [u8]);

/// `value` in lower-case hex, with no prefix.
pub fn hex(value: &UBig) -> String {
    let mut digits = Vec::with_capacity(value.as_words().len() * LIMB_BITS / 4);
    for limb in value.as_words().iter().rev() {
        let digit = |place| b"0123456789abcdef"[(limb >> (60 - 4 * place)) as usize % 16];
        digits.extend(std::array::from_fn::<_, 16, _>(digit));
    }
    without_leading_zeros(digits)
}

pub(crate) fn decimal(worker: &mut Worker, value: &UBig) -> Result<String> {
    // Never too few, however the product is rounded.
    let count = (value.bit_len() as f64 * LOG10_2) as usize + 2;
    let is_long = value.bit_len() / 2 >= worker.crossovers.reciprocal;
    let mut levels = if is_long { levels(worker, count)? } else { Vec::new() };
    let Some(Level { digits: half, power }) = levels.pop() else { return Ok(value.to_string()) };

    // One true division lets a reciprocal of half the length scale both halves.
    let divisor = Divisor::new(worker, &power, fraction_limbs(half) * LIMB_BITS)?;
    let (lowest, upper) = value.clone().split_bits(half);
    let (high, middle) = divisor.div_rem(worker, upper)?;
    let mut scale = |part: UBig| {
        let shift = fraction_limbs(half) * LIMB_BITS - half - 1;
        divisor.estimate(worker, &((part << 1) + 1u8), shift)
    };
    let fractions = [scale(high)?, scale(middle << half | lowest)?];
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
pub(crate) fn write_fraction(worker: &mut Worker, fraction: UBig, to: &mut [u8]) -> Result<()> {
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
        let prepare = |worker: &mut Worker| worker.factor(Cow::Borrowed(&level.power), wrap, wrap);
        let halves = worker.map_init(parts, wrap, prepare, |worker, power, part| {
            split(worker, &level, power, part)
        })?;
        parts = halves.into_iter().flatten().flatten().collect();
    }
    let leaf_bits = 4 * parts[0].1.len();
    worker
        .map(parts, leaf_bits, |worker, part| worker.count(leaf_bits).map(|()| write_leaf(part)))?;
    Ok(())
}

fn split<'t>(
    worker: &mut Worker,
    level: &Level,
    power: &Factor,
    (fraction, to): Part<'t>,
) -> Result<[Option<Part<'t>>; 2]> {
    if to.len() <= level.digits {
        return Ok([Some((fraction, to)), None]);
    }
    let limbs = fraction_limbs(to.len());
    let (high_digits, low_digits) = to.split_at_mut(level.digits);
    let [high_limbs, low_limbs] = [high_digits.len(), low_digits.len()].map(fraction_limbs);

    // The factor 2^digits only turns the top limbs into whole numbers.
    let point = limbs - level.digits / LIMB_BITS;
    let product = worker.limbs_times(limbs_between(&fraction, 0, point), power)?;
    let low = UBig::from_words(limbs_between(&product, point - low_limbs, point));

    let top_limb = product.as_words().get(point - 1).copied().unwrap_or(0);
    let delta = top_limb as f64 / (1u128 << LIMB_BITS) as f64;
    let correction = ((0.5 - delta) * last_digit(level, high_limbs)) as i128;
    let high = IBig::from(fraction >> ((limbs - high_limbs) * LIMB_BITS)) + correction;
    Ok([Some((high.into_parts().1, high_digits)), Some((low, low_digits))])
}

/// 10^−digits in a fraction of `limbs`: from 2^GUARD to 2^(GUARD + 65).
fn last_digit(level: &Level, limbs: usize) -> f64 {
    let dropped = level.power.bit_len() - LIMB_BITS;
    let leading = (&level.power >> dropped) & u64::MAX;
    2f64.powi((limbs * LIMB_BITS - level.digits - dropped) as i32) / leading as f64
}

fn write_leaf((fraction, to): Part) {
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
