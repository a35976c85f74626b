//! The foot of the tree beside a card. The host sums short runs of terms, and the card joins them in
//! batches, a level at a time. It takes one batch while the host makes the next.

use std::mem::take;

use residuum_lanes::simd::Pages;

use super::series::{Q_ODD, Q_TWOS, Sum, join, split};
use crate::natural::{Natural, Owned};
use crate::product::copy_padded;
use crate::worker::Worker;
use crate::{Crossovers, LIMB_BITS, Result};

/// The host sums runs whose products are this much shorter than the GPU's crossover.
const BATCH_RATIO: usize = 256;
/// The most runs in one batch. Two batches take the host about 130 MB.
const MOST_MEMBERS: usize = 1 << 14;
/// What t may have beyond q·2^twos: a(k), and the twos that a run lacks.
const SPARE_BITS: f64 = 256.0;

/// The least length of the products that a card takes in batches.
pub(crate) fn least_batched_bits(crossovers: Crossovers) -> usize {
    crossovers.gpu / BATCH_RATIO
}

/// Sums a power of two of runs, which `start` where it says, as far as two sums for each batch.
pub(super) fn in_batches(
    worker: &mut Worker,
    count: usize,
    start: impl Fn(usize) -> u64 + Sync,
) -> Result<Vec<Sum>> {
    let (members, end) = (count.min(MOST_MEMBERS), start(count));
    // All members need the same power of two. On average k has one factor of two.
    let twos = (Q_TWOS + 3) * end as usize / count;
    let term_bits = 3.0 * (end as f64).log2() + (Q_ODD as f64).log2() + Q_TWOS as f64;
    let bits = (end / count as u64 + 2) as f64 * term_bits + SPARE_BITS;
    let pitch = bits as usize / LIMB_BITS + 1;

    let (mut sums, mut made, mut making) =
        (Vec::new(), rows(members, pitch)?, rows(members, pitch)?);
    for first in (0..=count).step_by(members) {
        let [p, q, t] = making.each_mut().map(|rows| rows.view_mut::<u64>().chunks_mut(pitch));
        let parts = (first..count).zip(p.zip(q).zip(t)).collect();
        let make = |worker: &mut Worker, (part, ((p, q), t)): (usize, _)| {
            let run = with_twos(split(worker, start(part)..start(part + 1), false)?, twos)?;
            write(p, run.p.unwrap_or_default()).and(write(q, run.q)).and(write(t, run.t))
        };
        worker.map_beside(parts, bits as usize, make, |worker| {
            if first > 0 {
                let [p, q, t] = made.each_ref().map(|rows| worker.batch(rows.view(), pitch));
                sums.extend(join_all(worker, Sum { p: Some(p?), q: q?, twos, t: t? }, members)?);
            }
            Ok(())
        })?;
        (made, making) = (making, made);
    }
    Ok(sums)
}

/// Room for p, q and t. Small pages would cost the threads more than the card's work on them.
fn rows(members: usize, pitch: usize) -> Result<[Pages; 3]> {
    let bytes = members * pitch * size_of::<u64>();
    let wanted =
        |source| residuum_dwt::Error::Host { wanted: format!("{bytes} bytes of memory"), source };
    let [p, q, t] = [(); 3].map(|()| Pages::new(bytes).map_err(wanted));
    Ok([p?, q?, t?])
}

fn write(row: &mut [u64], number: Owned) -> Result<()> {
    copy_padded(row, number.into_ubig()?.as_words());
    Ok(())
}

/// The same ratios with another power of two.
fn with_twos(run: Sum, twos: usize) -> Result<Sum> {
    if twos <= run.twos {
        return Ok(Sum { q: run.q.shl(run.twos - twos)?, twos, ..run });
    }
    let (p, t) = (run.p.map(|p| p.shl(twos - run.twos)), run.t.shl(twos - run.twos)?);
    Ok(Sum { p: p.transpose()?, q: run.q, twos, t })
}

/// Joins neighbours until two are left.
fn join_all(worker: &mut Worker, mut batch: Sum, members: usize) -> Result<[Sum; 2]> {
    for _ in 1..members.ilog2() {
        let [heads, tails] = unzip(batch);
        batch = join(worker, heads, tails)?;
    }
    Ok(unzip(batch))
}

/// The runs at even places, and those at odd places.
fn unzip(Sum { p, q, twos, t }: Sum) -> [Sum; 2] {
    let [mut p, mut q, mut t] = [p.unwrap_or_default(), q, t]
        .map(|batch| batch.resident().expect("a batch is on the card").unzip().map(Natural::from));
    [0, 1].map(|at| Sum {
        p: Some(take(&mut p[at])),
        q: take(&mut q[at]),
        twos,
        t: take(&mut t[at]),
    })
}
