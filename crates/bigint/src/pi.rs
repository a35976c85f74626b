//! Digits of π, by the Chudnovskys' series and binary splitting:
//!
//! ```text
//! 426880·√10005 / π = Σ (−1)^k · a(k) · p(1)···p(k) / (q(1)···q(k))
//! a(k) = 13591409 + 545140134·k    p(k) = (6k − 5)(2k − 1)(6k − 1)    q(k) = k³·640320³/24
//! ```

use std::ops::Range;

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use crate::divide::div_rem;
use crate::radix::{self, fraction_limbs};
use crate::root::sqrt_rem;
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// q(k)/p(k) is above 2^47.11, and a term is about that much below the one before.
const BITS_PER_TERM: f64 = 47.11;
/// The odd part of 640320³/24, and its power of two.
const Q_ODD: u64 = 333_833_583_375;
const Q_TWOS: usize = 15;
/// A run of up to this many terms is summed term by term.
const LEAF_TERMS: u64 = 16;
/// Decimals beyond the last, which show whether an error could have reached it.
const GUARD_DIGITS: usize = 4;

/// `3.` and `decimals` more, cut and not rounded.
pub(crate) fn text(worker: &mut Worker, decimals: usize) -> Result<String> {
    let mut guard = GUARD_DIGITS + decimals.max(1).ilog10() as usize;
    loop {
        let fraction = fraction(worker, fraction_limbs(decimals + guard) * LIMB_BITS)?;
        let mut text = vec![0; 2 + decimals + guard];
        text[..2].copy_from_slice(b"3.");
        radix::write_fraction(worker, fraction, &mut text[2..])?;
        // The last guard digit is off by 1 at most, which only 00…0 or 99…9 would pass on.
        let beyond = text.split_off(2 + decimals);
        if !b"09".iter().any(|digit| beyond.iter().all(|other| other == digit)) {
            return Ok(radix::text(text));
        }
        guard *= 2;
    }
}

/// `3.` and `digits` more in hex, cut and not rounded.
pub(crate) fn hex(worker: &mut Worker, digits: usize) -> Result<String> {
    let mut guard = LIMB_BITS;
    loop {
        let (beyond, mut kept) = fraction(worker, 4 * digits + guard)?.split_bits(guard);
        if beyond > 2u8.into() && (beyond + 2u8).bit_len() <= guard {
            kept += UBig::from(3u8) << (4 * digits);
            let mut text = radix::hex(&kept);
            text.insert(1, '.');
            return Ok(text);
        }
        guard *= 2;
    }
}

/// (π − 3)·2^`bits`, to within 2.
fn fraction(worker: &mut Worker, bits: usize) -> Result<UBig> {
    let precision = bits + LIMB_BITS;
    let Sum { q, twos, t, .. } = series(worker, precision)?;
    let dropped = t.bit_len().saturating_sub(precision);
    let numerator = scaled(q * 426_880u32, twos + precision, dropped);
    let (ratio, _) = div_rem(worker, &numerator, &(t >> dropped))?;
    drop(numerator);
    let (root, _) = sqrt_rem(worker, &(UBig::from(10_005u16) << (2 * precision)))?;
    let mut pi = worker.multiply(&ratio, &root)? >> (2 * precision - bits);
    pi.clear_high_bits(bits);
    Ok(pi)
}

/// value·2^(up − down), rounded down.
fn scaled(value: UBig, up: usize, down: usize) -> UBig {
    if up >= down { value << (up - down) } else { value >> (down - up) }
}

/// A run of terms that begins with an even one. They add up to t/(q·2^twos) times the ratio of all
/// earlier terms, and their own ratio is p/(q·2^twos).
#[derive(Default)]
struct Sum {
    /// `None` in a run that nothing will follow.
    p: Option<UBig>,
    q: UBig,
    twos: usize,
    t: UBig,
}

/// The series, to a relative error of about 2^−`precision`.
fn series(worker: &mut Worker, precision: usize) -> Result<Sum> {
    let pairs = (precision as f64 / BITS_PER_TERM / 2.0) as u64 + 2;
    let count = worker.subtrees(2 * precision).clamp(2, 1 << pairs.ilog2()) as u64;
    let start = |part: u64| 2 * (u128::from(pairs) * u128::from(part) / u128::from(count)) as u64;
    let parts = (0..count).map(|part| start(part)..start(part + 1)).collect();
    let mut sums = worker.map(parts, 2 * precision / count as usize, |worker, terms| {
        let is_last = terms.end == 2 * pairs;
        split(worker, terms, is_last)
    })?;

    while sums.len() > 1 {
        if let [_, tail] = &mut sums[..] {
            // The second half is so small that its leading bits will do.
            let needed =
                precision.saturating_sub((start(count / 2) as f64 * BITS_PER_TERM) as usize);
            let dropped = (tail.q.bit_len() + tail.twos).saturating_sub(needed + LIMB_BITS);
            let Sum { q, twos, t, .. } = std::mem::take(tail);
            *tail = Sum { p: None, q: scaled(q, twos, dropped), twos: 0, t: t >> dropped };
        }
        let bits = 2 * sums[0].t.bit_len();
        let mut in_order = sums.into_iter();
        let pairs = std::iter::from_fn(|| in_order.next().zip(in_order.next())).collect();
        sums = worker.map(pairs, bits, |worker, (head, tail)| join(worker, head, tail))?;
    }
    Ok(sums.remove(0))
}

fn split(worker: &mut Worker, terms: Range<u64>, is_last: bool) -> Result<Sum> {
    let count = terms.end - terms.start;
    if count <= LEAF_TERMS {
        return Ok(leaf(terms, is_last));
    }
    let middle = terms.start + (count / 2).next_multiple_of(2);
    let head = split(worker, terms.start..middle, false)?;
    let tail = split(worker, middle..terms.end, is_last)?;
    join(worker, head, tail)
}

/// Sums a short run. The terms fall, so the sum stays positive.
fn leaf(terms: Range<u64>, is_last: bool) -> Sum {
    let (mut p, mut q, mut twos, mut t) = (UBig::ONE, UBig::ONE, 0, UBig::ZERO);
    for k in terms {
        if k > 0 {
            let (odd, wide) = (u128::from(k >> k.trailing_zeros()), u128::from(k));
            let own_twos = Q_TWOS + 3 * k.trailing_zeros() as usize;
            let own_q = UBig::from(odd * odd) * (odd * u128::from(Q_ODD));
            p *= UBig::from((6 * wide - 5) * (6 * wide - 1)) * (2 * k - 1);
            t *= &own_q << own_twos;
            q *= own_q;
            twos += own_twos;
        }
        let term = &p * (13_591_409 + 545_140_134 * u128::from(k));
        t = if k % 2 == 0 { t + term } else { t - term };
    }
    Sum { p: (!is_last).then_some(p), q, twos, t }
}

fn join(worker: &mut Worker, head: Sum, tail: Sum) -> Result<Sum> {
    let t = worker.multiply(&head.t, &tail.q)? << tail.twos;
    let q = worker.multiply(&head.q, &tail.q)?;
    drop((head.q, head.t, tail.q));

    let head_p = head.p.expect("only the last run lacks its p");
    let t = t + worker.multiply(&head_p, &tail.t)?;
    let p = tail.p.map(|tail_p| worker.multiply(&head_p, &tail_p)).transpose()?;
    Ok(Sum { p, q, twos: head.twos + tail.twos, t })
}
