//! Records a plan's kernels.
//!
//! All kernels take the same parameters: the tables of both directions; the source, which may be the
//! target; the target; the other operand; the number of values; a factor; and the number of the
//! launch's first block.

use residuum_lanes::record::{Cache, Global, Gpu, Kernel, Shared, Val};
use residuum_lanes::{I64Lanes, Lanes, Number as _};
use residuum_passes::block_fft::{
    Action, BlockFft, Frame, Storage, in_shared, thread_below, thread_item,
};
use residuum_passes::tile::{Axis, Tile};

use super::channel::Channel;
use super::context::Context;
use super::launches::{KernelKind, PLAIN_THREADS, PLAIN_VALUES};
use super::layout::Pass;
use super::recorded::{Twiddle, number};
use crate::arithmetic::Arithmetic;

/// The bits of the side of a square that reorders.
const SIDE_BITS: u32 = 4;

struct Parameters {
    tables: [Global<u32>; 2],
    source: Global<u32>,
    target: Global<u32>,
    other: Global<u32>,
    values: Val<u32>,
    factor: Twiddle,
    block: Val<u32>,
}

impl Context {
    pub fn kernel(&self, kind: KernelKind) -> Kernel {
        let pass = kind.pass(&self.layout);
        let (threads, resident) =
            pass.map_or((PLAIN_THREADS, 1), |pass| (pass.tile.threads, pass.resident));
        Kernel::record(&kind.name(), threads, resident, |gpu| {
            let part = || (0..self.problem.modulus.size).map(|_| gpu.parameter()).collect();
            let parameters = Parameters {
                tables: [gpu.input(), gpu.input()],
                source: gpu.buffer(),
                target: gpu.buffer(),
                other: gpu.buffer(),
                values: gpu.parameter(),
                factor: [part(), part()].map(|words: Vec<_>| number(&words)),
                block: gpu.block() + gpu.parameter::<u32>(),
            };
            gpu.await_predecessor();
            match (pass, kind, self.layout.point_bytes) {
                (Some(pass), _, 4) => self.record_pass::<1>(kind, pass, &parameters),
                (Some(pass), _, 8) => self.record_pass::<2>(kind, pass, &parameters),
                (Some(pass), ..) => self.record_pass::<4>(kind, pass, &parameters),
                (None, KernelKind::Multiply | KernelKind::Lift, _) => {
                    self.record_pointwise(kind, &parameters)
                }
                (None, ..) => self.record_reorder(kind, &parameters),
            }
        })
    }

    fn record_pass<const N: usize>(&self, kind: KernelKind, pass: &Pass, parameters: &Parameters) {
        let Parameters { tables, source, target, other, factor, block, .. } = *parameters;
        let Pass { ref tile, span, .. } = *pass;
        // Neighbouring blocks take neighbouring columns, which share cache lines.
        let (node, part) = (block / (span / tile.width), block % (span / tile.width));
        let origin = node * (tile.length * span) + part * tile.width;
        let frame = Frame { origin, positions: Axis::evenly(span), sequences: Axis::evenly(1) };
        let dependent_launch = self.layout.is_cached;
        let cache = if self.layout.is_cached { Cache::Normal } else { Cache::SkipL1 };
        let fft = BlockFft {
            tile,
            frames: [frame; 2],
            halo: None,
            recomputes_addresses: false,
            is_cyclic: false.into(),
            dependent_launch,
            cache,
        };
        let row = |values: Global<u32>| values.hinted(cache).offset(origin * N as u32);
        let shared = Gpu.shared(pass.shared_bytes / 4);
        let (context, root, scale) = (self, node % tile.roots, factor);
        let channel =
            Channel::<N> { context, pass, tables, root, shared, source, target, other, scale };
        // A row's last stage has adjacent points in each thread. The points pass through shared
        // memory once more, so that global accesses are coalesced.
        match (kind, span) {
            (KernelKind::Forward(_), 1) => {
                fft.record(&channel, Action::ToLeaves, Storage::Natural, Storage::Shared);
                if dependent_launch {
                    Gpu.release_successor();
                }
                Gpu.barrier();
                Gpu.widen_barrier();
                copy_row::<N>(tile, shared, row(target), false);
            }
            (KernelKind::Inverse(_), 1) => {
                copy_row::<N>(tile, shared, row(source), true);
                fft.record(&channel, Action::Inverse, Storage::Shared, Storage::Natural);
            }
            (KernelKind::Forward(_), _) => {
                fft.record(&channel, Action::Forward, Storage::Natural, Storage::Natural);
            }
            (KernelKind::Inverse(_), _) => {
                fft.record(&channel, Action::Inverse, Storage::Natural, Storage::Natural)
            }
            _ => fft.record(&channel, Action::Multiply, Storage::Natural, Storage::Natural),
        }
    }

    /// Buffers have room past their values, so the last block needs no guard.
    fn record_pointwise(&self, kind: KernelKind, parameters: &Parameters) {
        let Parameters { source, target, other, factor, block, .. } = *parameters;
        let (arithmetic, first) =
            (self.arithmetic(), block * (PLAIN_THREADS * PLAIN_VALUES) + Gpu.thread());
        let starts = (0..PLAIN_VALUES).map(|round| (round * PLAIN_THREADS) as usize);
        let operands = |start| [source, other].map(|from| self.load(from, start, first, 1)[0]);
        for (start, [a, b]) in starts.map(|start| (start, operands(start))).collect::<Vec<_>>() {
            let x = if kind == KernelKind::Lift {
                arithmetic.sub(a, b)
            } else {
                arithmetic.product(a, b)
            };
            self.store(target, start, first, arithmetic.scale(x, factor));
        }
    }

    /// A thread moves one frequency of each top node. A block takes a square of indices that
    /// differ in their low and their top bits, so it uses whole sectors on both sides.
    fn record_reorder(&self, kind: KernelKind, parameters: &Parameters) {
        let Parameters { source, target, values, block, .. } = *parameters;
        let (odd, levels) = (self.problem.odd, self.problem.levels);
        let item = block * PLAIN_THREADS + Gpu.thread();
        let (start, mut index) = ((item >> levels << levels) * odd as u32, item % (1 << levels));
        if levels > 2 * SIDE_BITS {
            let (side, middle) = (1 << SIDE_BITS, index >> (2 * SIDE_BITS));
            let top = (index / side % side) << (levels - SIDE_BITS);
            index = top | (middle << SIDE_BITS) | (index % side);
        }
        let flipped = reversed(index, levels);
        let (natural, stored) =
            if kind == KernelKind::ToNatural { (index, flipped) } else { (flipped, index) };
        let mut sides = [(start + stored, 1 << levels), (start + natural * odd as u32, 1)];
        if kind == KernelKind::FromNatural {
            sides.reverse();
        }
        let [(from, from_step), (to, to_step)] = sides;
        Gpu.when(start.less(values), || {
            let moved: Vec<_> =
                (0..odd).map(|top| self.load(source, top * from_step, from, 1)[0]).collect();
            (0..odd).for_each(|top| self.store(target, top * to_step, to, moved[top]));
        });
    }
}

/// Copies a row to shared memory if `inward`, and otherwise from it.
fn copy_row<const N: usize>(tile: &Tile, shared: Shared<u32>, row: Global<u32>, inward: bool) {
    let (threads, length) = (tile.threads, tile.length);
    // Constant offsets hold only if whole rounds are whole runs of shared memory.
    let is_regular = length.is_multiple_of(threads) && threads.is_multiple_of(tile.gap_after);
    let places = (0..length).step_by(threads as usize).map(|start| {
        let (own, skipped) = match is_regular {
            true => (Gpu.thread(), start),
            false => (thread_item(start, threads, length), 0),
        };
        let (near, offset) = in_shared::<_, N>(shared, tile, own, Gpu.u32(0));
        let near = near.offset(offset(skipped, 0).into());
        let far = row.offset(own * N as u32).offset((skipped * N as u32).into());
        (start, near, far, if inward { far.load::<N>(0) } else { near.load(0) })
    });
    for (start, near, far, point) in places.collect::<Vec<_>>() {
        Gpu.when(thread_below(start, threads, length), || {
            if inward { near.store(0, point) } else { far.store(0, point) }
        });
    }
}

/// The low `bits` bits of `index` in reverse order, four at a time from a table. Swapping by masks
/// would become an instruction that not every OpenCL has.
fn reversed(index: Val<u32>, bits: u32) -> Val<u32> {
    let (table, digits) = (Gpu.i64(0xf7b3_d591_e6a2_c480_u64.cast_signed()), bits.div_ceil(4));
    let flipped =
        |digit: u32| table.shift_right_unsigned((index >> (4 * digit)) % 16 * 4).low() % 16;
    (0..digits).fold(Gpu.u32(0), |upper, digit| upper * 16 + flipped(digit)) >> (4 * digits - bits)
}
