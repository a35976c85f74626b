//! How many blocks of a kernel are resident on a compute unit at once.

use residuum_lanes::record::registers_per_thread;

/// The threads that a card schedules together.
pub const WARP: u32 = 32;
/// The shared memory that the driver takes for each block.
const RESERVED_BYTES: u32 = 1024;

/// What a kernel's blocks ask of a compute unit, and what the unit has.
#[derive(Clone, Copy, Debug)]
pub struct Occupancy {
    /// The shared memory of a block.
    pub shared_bytes: u32,
    /// The registers that a thread needs.
    pub registers: u32,
    /// The shared memory of a compute unit.
    pub unit_shared_bytes: u32,
    /// The most threads that a block may have.
    pub max_threads: u32,
    /// The most resident blocks that are worth having.
    pub max_blocks: u32,
}

impl Occupancy {
    /// The threads of a block, at most those `wanted`, and how many such blocks are resident.
    ///
    /// A block takes fewer threads, in more rounds, if two blocks then fit a unit: one can compute
    /// while the other waits for memory.
    pub fn fit(self, wanted: u32) -> (u32, u32) {
        let by_memory = self.unit_shared_bytes / (self.shared_bytes + RESERVED_BYTES);
        let by_memory = by_memory.clamp(1, self.max_blocks);
        let resident = |threads| {
            let fits = |&blocks: &u32| registers_per_thread(threads, blocks) >= self.registers;
            (1..=by_memory).take_while(fits).count() as u32
        };
        let mut threads = wanted;
        while threads > self.max_threads.max(1) || resident(threads) < by_memory.min(2) {
            threads = threads.next_power_of_two() / 2;
        }
        (threads, resident(threads))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A unit has 65536 registers, in four banks, and here 100 KiB of shared memory.
    #[test]
    fn registers_or_shared_memory_bound_the_blocks() {
        let fit = |wanted, registers, kib: u32, max_threads| {
            let (shared_bytes, unit_shared_bytes) = (kib << 10, 100 << 10);
            Occupancy { shared_bytes, registers, unit_shared_bytes, max_threads, max_blocks: 8 }
                .fit(wanted)
        };
        assert_eq!(fit(256, 64, 0, 1024), (256, 4));
        assert_eq!(fit(256, 64, 32, 1024), (256, 3));
        assert_eq!(fit(32, 64, 0, 1024), (32, 8));
        // Two blocks of 512 threads would have 64 registers each, and one has 128.
        assert_eq!(fit(512, 80, 32, 1024), (256, 3));
        assert_eq!(fit(1024, 80, 64, 1024), (512, 1));
        assert_eq!(fit(384, 64, 0, 256), (256, 4));
    }
}
