//! Tests that reach inside: single kernels, single batches, and kernels broken on purpose.

mod assembly;
mod kernels;
mod sabotage;
mod searches;

use std::sync::OnceLock;

use fastrand::Rng;
use residuum_device::{Device, testing};

use crate::backend::{Backend, LevelKernel};
use crate::level::{Batch, Level};
use crate::selftest::{KNOWN, around};
use crate::{Method, Result, member};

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

fn open(device: &Device) -> Backend {
    member::open(device, false).unwrap()
}

fn load(backend: &mut Backend, level: &Level, method: Method) -> LevelKernel {
    (backend.load)(level, &[method], false).unwrap().remove(0).unwrap()
}

fn audit(kernel: &LevelKernel, batch: &Batch) -> Result<Vec<u128>> {
    kernel.search(0, batch, &mut Rng::with_seed(batch.first as u64))
}
