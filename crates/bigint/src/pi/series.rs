//! Summing the series by binary splitting.

use std::ops::Range;

use dashu_int::UBig;

use super::batches::{in_batches, least_batched_bits};
use crate::natural::Owned;
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// q(k)/p(k) is above 2^47.11, and a term is about that much below the one before.
const BITS_PER_TERM: f64 = 47.11;
/// The odd part of 640320³/24, and its power of two.
pub(super) const Q_ODD: u64 = 333_833_583_375;
pub(super) const Q_TWOS: usize = 15;
/// A run of up to this many terms is summed term by term.
const LEAF_TERMS: u64 = 16;
/// About what a term adds to the two factors of the shortest product in a join.
const PRODUCT_BITS_PER_TERM: usize = 128;

/// A run of terms that begins with an even one. They add up to t/(q·2^twos) times the ratio of all
/// earlier terms, and their own ratio is p/(q·2^twos). On a card it may be a batch of runs.
#[derive(Default)]
pub(super) struct Sum {
    /// `None` in a run that nothing will follow.
    pub(super) p: Option<Owned>,
    pub(super) q: Owned,
    pub(super) twos: usize,
    pub(super) t: Owned,
}

impl Sum {
    /// The same ratios to about 2^−`precision`, if fewer bits give that.
    pub(super) fn cut(self, precision: usize) -> Result<Self> {
        let kept = precision + 2 * LIMB_BITS;
        if self.q.most_bits() + self.twos <= kept {
            return Ok(self);
        }
        let dropped = (self.q.bit_len()? + self.twos).saturating_sub(kept);
        let Self { p, q, twos, t } = self;
        let q = if dropped > twos { q.high(dropped - twos)? } else { q };
        let p = p.map(|p| p.high(dropped)).transpose()?;
        Ok(Self { p, q, twos: twos.saturating_sub(dropped), t: t.high(dropped)? })
    }
}

/// The series, to a relative error of about 2^−`precision`.
pub(super) fn series(worker: &mut Worker, precision: usize) -> Result<Sum> {
    let pairs = (precision as f64 / BITS_PER_TERM / 2.0) as usize + 2;
    let is_batched = worker.is_for_card(2 * precision);
    let count = match is_batched {
        true => 2 * pairs * PRODUCT_BITS_PER_TERM / least_batched_bits(worker.crossovers).max(1),
        false => worker.subtrees(2 * precision),
    };
    let count = count.next_power_of_two().clamp(2, 1 << pairs.ilog2());
    let start = |part: usize| 2 * (pairs as u128 * part as u128 / count as u128) as u64;
    let mut sums = match is_batched {
        true => in_batches(worker, count, start)?,
        false => worker.map((0..count).collect(), 2 * precision / count, |worker, part| {
            split(worker, start(part)..start(part + 1), part + 1 == count)
        })?,
    };

    while sums.len() > 1 {
        sums.last_mut().into_iter().for_each(|last| last.p = None);
        let (bits, parts) = (2 * sums[0].t.most_bits(), count / sums.len());
        // Later terms are so small that fewer of their bits will do.
        let needed =
            |run| precision.saturating_sub((start(run * parts) as f64 * BITS_PER_TERM) as usize);
        let mut in_order = sums.into_iter().enumerate();
        let pairs = std::iter::from_fn(|| in_order.next().zip(in_order.next())).collect();
        sums = worker.map(pairs, bits, |worker, ((first, head), (second, tail))| {
            join(worker, head.cut(needed(first))?, tail.cut(needed(second))?)
        })?;
    }
    Ok(sums.remove(0))
}

pub(super) fn split(worker: &mut Worker, terms: Range<u64>, is_last: bool) -> Result<Sum> {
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
    Sum { p: (!is_last).then(|| p.into()), q: q.into(), twos, t: t.into() }
}

pub(super) fn join(worker: &mut Worker, head: Sum, tail: Sum) -> Result<Sum> {
    let p = head.p.as_ref().expect("only the last run lacks its p");
    let mut factors = vec![[&head.t, &tail.q], [p, &tail.t], [&head.q, &tail.q]];
    factors.extend(tail.p.as_ref().map(|tail_p| [p, tail_p]));
    let mut products = worker.products(factors)?.into_iter();
    let (twos, shift) = (head.twos + tail.twos, tail.twos);
    drop((head, tail));

    let [first, second, q] = [(); 3].map(|()| products.next().unwrap_or_default());
    Ok(Sum { p: products.next(), q, twos, t: first.shl(shift)?.add(&second)? })
}
