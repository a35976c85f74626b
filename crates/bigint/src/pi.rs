//! Digits of π, by the Chudnovskys' series and binary splitting:
//!
//! ```text
//! 426880·√10005 / π = Σ (−1)^k · a(k) · p(1)···p(k) / (q(1)···q(k))
//! a(k) = 13591409 + 545140134·k    p(k) = (6k − 5)(2k − 1)(6k − 1)    q(k) = k³·640320³/24
//! ```

use std::ops::Range;

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use crate::divide::ratio;
use crate::natural::{Natural, Owned};
use crate::radix::{self, fraction_limbs};
use crate::root::reciprocal_root;
use crate::worker::Worker;
use crate::{Crossovers, LIMB_BITS, Result};

/// q(k)/p(k) is above 2^47.11, and a term is about that much below the one before.
const BITS_PER_TERM: f64 = 47.11;
/// The odd part of 640320³/24, and its power of two.
const Q_ODD: u64 = 333_833_583_375;
const Q_TWOS: usize = 15;
/// A run of up to this many terms is summed term by term.
const LEAF_TERMS: u64 = 16;
/// About what a term adds to the two factors of the shortest product in a join.
const PRODUCT_BITS_PER_TERM: usize = 128;
/// Beside a card, the host sums runs whose products are this much shorter than the GPU's crossover.
const BATCH_RATIO: usize = 128;
/// The most runs in one batch. It bounds what the host holds.
const MOST_MEMBERS: usize = 1 << 16;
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
        let (beyond, mut kept) =
            fraction(worker, 4 * digits + guard)?.into_ubig()?.split_bits(guard);
        if beyond > 2u8.into() && (beyond + 2u8).bit_len() <= guard {
            kept += UBig::from(3u8) << (4 * digits);
            let mut text = radix::hex(&kept);
            text.insert(1, '.');
            return Ok(text);
        }
        guard *= 2;
    }
}

/// The least length of the products that a card takes in batches.
pub(crate) fn least_batched_bits(crossovers: Crossovers) -> usize {
    crossovers.gpu / BATCH_RATIO
}

/// (π − 3)·2^`bits`, to within 2.
fn fraction(worker: &mut Worker, bits: usize) -> Result<Owned> {
    let precision = bits + LIMB_BITS;
    let Sum { q, twos, t, .. } = series(worker, precision)?.cut(precision)?;
    let ratio = ratio(worker, &q, twos + precision + LIMB_BITS, &t)?;
    drop((q, t));
    // 426880·√10005 is 1/√10005 times a word. The root has 7 bits.
    let root = reciprocal_root(worker, &UBig::from(10_005u16).into(), precision)?;
    let root = worker.mul(&root, &UBig::from(426_880u64 * 10_005).into())?;
    let point = 2 * precision + LIMB_BITS + 7;
    worker.mul(&ratio, &root)?.bits(point - bits..point)
}

/// A run of terms that begins with an even one. They add up to t/(q·2^twos) times the ratio of all
/// earlier terms, and their own ratio is p/(q·2^twos). On a card it may be a batch of runs.
#[derive(Default)]
struct Sum {
    /// `None` in a run that nothing will follow.
    p: Option<Owned>,
    q: Owned,
    twos: usize,
    t: Owned,
}

impl Sum {
    /// The same ratios to about 2^−`precision`, if fewer bits give that.
    fn cut(self, precision: usize) -> Result<Self> {
        let kept = precision + 2 * LIMB_BITS;
        if self.q.most_bits() + self.twos <= kept {
            return Ok(self);
        }
        let dropped = (self.q.bit_len()? + self.twos).saturating_sub(kept);
        let Self { p, q, twos, t } = self;
        let q = if dropped > twos { q.shr(dropped - twos)? } else { q };
        let p = p.map(|p| p.shr(dropped)).transpose()?;
        Ok(Self { p, q, twos: twos.saturating_sub(dropped), t: t.shr(dropped)? })
    }

    /// The same ratios with another power of two.
    fn with_twos(self, twos: usize) -> Result<Self> {
        if twos <= self.twos {
            return Ok(Self { q: self.q.shl(self.twos - twos)?, twos, ..self });
        }
        let (p, t) = (self.p.map(|p| p.shl(twos - self.twos)), self.t.shl(twos - self.twos)?);
        Ok(Self { p: p.transpose()?, q: self.q, twos, t })
    }

    /// The runs at even places of a batch, and those at odd places.
    fn unzip(self) -> [Self; 2] {
        let unzip = |batch: &Owned| batch.resident().expect("a batch").unzip().map(Natural::from);
        let ([p0, p1], [q0, q1], [t0, t1]) = (
            self.p.as_ref().map(unzip).map_or([None, None], |p| p.map(Some)),
            unzip(&self.q),
            unzip(&self.t),
        );
        [
            Self { p: p0, q: q0, twos: self.twos, t: t0 },
            Self { p: p1, q: q1, twos: self.twos, t: t1 },
        ]
    }
}

/// The series, to a relative error of about 2^−`precision`.
fn series(worker: &mut Worker, precision: usize) -> Result<Sum> {
    let pairs = (precision as f64 / BITS_PER_TERM / 2.0) as usize + 2;
    let is_batched = worker.is_for_card(2 * precision);
    let count = match is_batched {
        true => (2 * pairs * PRODUCT_BITS_PER_TERM / least_batched_bits(worker.crossovers).max(1))
            .next_power_of_two(),
        false => worker.subtrees(2 * precision),
    };
    let count = count.clamp(2, 1 << pairs.ilog2());
    let start = |part: usize| 2 * (pairs as u128 * part as u128 / count as u128) as u64;

    let mut sums = Vec::new();
    for first in (0..count).step_by(MOST_MEMBERS) {
        let parts = (first..count.min(first + MOST_MEMBERS)).collect();
        let runs = worker.map(parts, 2 * precision / count, |worker, part| {
            let run =
                split(worker, start(part)..start(part + 1), part + 1 == count && !is_batched)?;
            // On average k has one factor of two.
            if is_batched { run.with_twos((Q_TWOS + 3) * 2 * pairs / count) } else { Ok(run) }
        })?;
        sums.extend(if is_batched { join_in_batches(worker, runs)?.into() } else { runs });
    }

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

/// Joins a power of two of `runs`, all with the same `twos`, a level at a time until two are left.
fn join_in_batches(worker: &mut Worker, runs: Vec<Sum>) -> Result<[Sum; 2]> {
    let mut batch = Sum {
        p: Some(worker.batch(runs.iter().filter_map(|run| run.p.as_ref()))?),
        q: worker.batch(runs.iter().map(|run| &run.q))?,
        twos: runs[0].twos,
        t: worker.batch(runs.iter().map(|run| &run.t))?,
    };
    let levels = runs.len().ilog2();
    drop(runs);
    for _ in 1..levels {
        let [heads, tails] = batch.unzip();
        batch = join(worker, heads, tails)?;
    }
    Ok(batch.unzip())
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
    Sum { p: (!is_last).then(|| p.into()), q: q.into(), twos, t: t.into() }
}

fn join(worker: &mut Worker, head: Sum, tail: Sum) -> Result<Sum> {
    let t = worker.mul(&head.t, &tail.q)?.shl(tail.twos)?;
    let q = worker.mul(&head.q, &tail.q)?;
    drop((head.q, head.t, tail.q));

    let head_p = head.p.expect("only the last run lacks its p");
    let t = t.add(&worker.mul(&head_p, &tail.t)?)?;
    let p = tail.p.map(|tail_p| worker.mul(&head_p, &tail_p)).transpose()?;
    Ok(Sum { p, q, twos: head.twos + tail.twos, t })
}
