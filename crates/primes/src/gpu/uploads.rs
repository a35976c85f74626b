//! The tables that a GPU only reads, and the check that no bit of them has flipped there.

use bytemuck::Pod;
use residuum_device::{Arg, Buffer, Queue};
use residuum_lanes::record::Kernel;
use residuum_lanes::{Lanes, Number, U32Lanes};

use super::block::{THREADS, blocks_for, element, position};
use super::totals::{Slots, Total};
use crate::Error;
use crate::host::Host;

const MOST_BLOCKS: u32 = 1024;

/// Adds up every `stride`th word of a buffer.
pub fn kernel() -> Kernel {
    Kernel::record("table_checksum", THREADS, 0, |gpu| {
        let (totals, words) = (Slots::declare(gpu), gpu.input::<u32>());
        let [len, stride] = [(); 2].map(|()| gpu.parameter::<u32>());
        let sum = gpu.variable(gpu.i64(0));
        gpu.repeat(position(gpu), len, MOST_BLOCKS * THREADS, |index| {
            sum.set(sum.get().plus(element(words, index * stride).widen()));
        });
        totals.add(gpu, Total::Sum, sum.get());
    })
}

#[derive(Default)]
pub struct Uploads {
    /// For each table, the blocks of a launch of [`kernel`], and its arguments after the totals.
    pub launches: Vec<(u32, [Arg; 3])>,
    /// What those launches add up to, by the host.
    pub checksum: i128,
}

impl Uploads {
    /// Uploads a table of whole 32-bit words. Every `stride`th stays as it is, and any others start
    /// as zero.
    pub fn add<T: Pod>(
        &mut self,
        (queue, host): (&Queue, &Host),
        table: &[T],
        stride: u32,
    ) -> Result<Buffer<T>, Error> {
        let (buffer, len) = (queue.upload(table)?, (size_of_val(table) / 4) as u32 / stride);
        self.launches
            .push((Ord::min(blocks_for(len.into()), MOST_BLOCKS), args![&buffer, len, stride]));
        self.checksum += i128::from(host.checksum(table));
        Ok(buffer)
    }
}
