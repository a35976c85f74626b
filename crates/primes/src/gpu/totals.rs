//! Exact sums over a launch, with 32-bit atomics alone.
//!
//! A thread adds to one of many 64-bit slots, a half at a time with its own carry, and the host adds
//! the slots in 128 bits. Between two readings a slot takes under 2^31 leaves of under 2^32.

use residuum_device::{Arg, Buffer, Queue};
use residuum_lanes::record::{Global, Gpu, Val};
use residuum_lanes::{I64Lanes, Lanes, Number};

use crate::Error;

const SLOTS: u32 = 1024;

/// What is summed: the three parts of a [`Tally`](crate::gourdon::Tally).
#[derive(Clone, Copy)]
pub enum Total {
    Sum,
    Count,
    Weight,
}

pub struct Totals(Buffer<i64>);

impl Totals {
    pub fn new(queue: &Queue) -> Result<Self, Error> {
        Ok(Self(queue.allocate(3 * SLOTS as usize)?))
    }

    pub fn arg(&self) -> Arg {
        (&self.0).into()
    }

    /// Waits, reads the sum, the count and the weight, and starts them afresh.
    pub fn take(&self, queue: &Queue) -> Result<(i128, u64, i64), Error> {
        let mut slots = [[0; SLOTS as usize]; 3];
        queue.read(&self.0, 0, slots.as_flattened_mut())?;
        queue.clear(&self.0)?;
        let [sum, count, weight] = slots.map(|it| it.into_iter().map(i128::from).sum::<i128>());
        Ok((sum, count as u64, weight as i64))
    }
}

/// A kernel's parameter for [`Totals`].
#[derive(Clone, Copy)]
pub struct Slots(Global<u32>);

impl Slots {
    pub fn declare(gpu: Gpu) -> Self {
        Self(gpu.buffer())
    }

    pub fn add(self, gpu: Gpu, total: Total, value: Val<i64>) {
        gpu.when(!value.equals(gpu.i64(0)), || {
            let slot = (gpu.block() * 160 + gpu.thread()) % SLOTS + total as u32 * SLOTS;
            let low = self.0.offset(slot * 2);
            let sum = low.atomic_add(value.low()) + value.low();
            let high = (value.high() + 1).when(sum.less(value.low()), value.high());
            gpu.when(!high.equals(gpu.u32(0)), || {
                low.offset(gpu.u32(1)).atomic_add(high);
            });
        });
    }
}
