//! Tests that reach inside: single kernels, single batches, and kernels broken on purpose.

mod assembly;
mod kernels;
mod sabotage;
mod searches;

use std::sync::OnceLock;

use fastrand::Rng;
use residuum_device::{Device, testing};

use crate::audit::Auditor;
use crate::level::{Batch, CLASSES, Level};
use crate::machine::Sifter;
use crate::{Method, Result, Search};

/// The processor, and every GPU device here.
fn devices() -> &'static [Device] {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    let gpus = || testing::gpus().into_iter().map(Device::Gpu);
    DEVICES.get_or_init(|| [Device::cpu(Some(2))].into_iter().chain(gpus()).collect())
}

/// 2^exponent modulo an odd q, by sums alone.
fn oracle(exponent: i64, q: u128) -> u128 {
    let reduce = |x: u128| if x >= q { x - q } else { x };
    let square = |x: u128| {
        let bits = (0..u128::BITS - x.leading_zeros()).rev();
        bits.fold(0, |sum, bit| reduce(reduce(2 * sum) + x * (x >> bit & 1)))
    };
    let size = exponent.unsigned_abs();
    (0..u64::BITS - size.leading_zeros()).rev().fold(1, |x, bit| {
        match (square(x), size >> bit & 1) {
            (x, 0) => x,
            (x, _) if exponent > 0 => reduce(2 * x),
            (x, _) => (x + x % 2 * q) / 2,
        }
    })
}

/// The level of q, cut down to `reach` candidates of each class on either side, and q's class in it.
fn around(exponent: u64, q: u128, reach: u128) -> (Level, Batch) {
    let bits = q.ilog2() + 1;
    let mut level = Search::bits(exponent, bits - 1, bits).unwrap().levels().next().unwrap();
    let (k, reach) = (q / u128::from(2 * exponent), reach * u128::from(CLASSES));
    level.multipliers =
        level.multipliers.start.max(k.saturating_sub(reach))..level.multipliers.end.min(k + reach);
    let mut cursor = level.cursor(0);
    let mut classes = std::iter::from_fn(|| Some(cursor.take(Batch::MAX_LEN)?.1));
    let class = classes.find(|class| q.abs_diff(class.first).is_multiple_of(class.step.into()));
    (level, class.expect("a divisor lies in an open class"))
}

fn audit(level: &Level, method: Method, sifter: &dyn Sifter, batch: &Batch) -> Result<Vec<u128>> {
    let random = Rng::with_seed(batch.first as u64);
    Auditor { exponent: level.exponent, method, sifter, worker: 0, random }.search(batch)
}

/// Divisors from the records of GIMPS, for each width of each method.
const KNOWN: [(u64, u128); 7] = [
    (67, 761_838_257_287),
    (60_004_979, 114_230_660_174_396_399),
    (55_016_293, 67_976_100_931_011_032_161),
    (51_703_507, 92_214_280_064_374_038_353_417),
    (53_088_883, 639_385_365_905_243_997_607_657),
    (51_248_731, 447_617_166_462_965_529_991_461_433),
    (86_776_913, 37_703_146_331_648_091_398_500_317_049),
];
