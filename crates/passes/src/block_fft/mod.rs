//! Records the FFT of one block's tile: which thread takes which points, from where and to where.

mod storage;

use residuum_lanes::record::{Cache, Gpu, Val};
use residuum_lanes::{Lanes, Number, U32Lanes};

pub use self::storage::in_shared;
use crate::tile::{Axis, Stage, Tile};

/// Where a stage reads or writes its points.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// The block's shared memory.
    Shared,
    /// Global memory, each point in its own position.
    Natural,
    /// Global memory, with the first points of all groups, then their second points, and so on. The
    /// last stage's groups are adjacent points, and only so do its threads use adjacent addresses.
    Coalesced,
}

/// What a stage does to its points.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Butterflies.
    Forward,
    /// Inverse butterflies.
    Inverse,
    /// Butterflies as far as the leaves.
    ToLeaves,
    /// Butterflies as far as the leaves, the leaves' products, and the inverse butterflies.
    Multiply,
}

/// One stage of a block's FFT.
#[derive(Clone, Copy)]
pub struct Step {
    /// The stage's place in the tile.
    pub stage: usize,
    /// What the stage does.
    pub action: Action,
    /// Where the stage reads.
    pub from: Storage,
    /// Where the stage writes.
    pub to: Storage,
}

/// Where a block's tile lies among the stored points of a channel.
#[derive(Clone, Copy)]
pub struct Frame {
    /// The offset of the first point.
    pub origin: Val<u32>,
    /// The offsets along a sequence.
    pub positions: Axis,
    /// The offsets of the sequences.
    pub sequences: Axis,
}

/// A second copy of a matrix's first columns, for a pass that does its first tile twice.
#[derive(Clone, Copy)]
pub struct Halo {
    /// The matrix column of the tile's first point.
    pub column: Val<u32>,
    /// The columns that one position spans.
    pub span: u32,
    /// The columns that are copied.
    pub width: u32,
    /// The offset of the copy, in points.
    pub distance: u32,
}

/// The points that one thread takes in one round of a stage.
#[derive(Clone, Copy)]
pub struct Group {
    /// The number of the round.
    pub round: u32,
    sequence: Val<u32>,
    /// The group's number within the sequence.
    index: Val<u32>,
    /// The group's node, counted in the sequence.
    pub node: Val<u32>,
    /// The position of the group's first point.
    pub first: Val<u32>,
}

/// One channel of a block: its arithmetic, its twiddles and its memory.
pub trait BlockChannel {
    /// Records a group's loads from global memory. The result records the rest, given whether the
    /// node is cyclic.
    fn prepare<'a>(&'a self, fft: &'a BlockFft, step: Step, group: Group)
    -> Box<dyn Fn(bool) + 'a>;

    /// Follows the barrier between the stage that wrote to shared memory and the one that reads.
    /// `barrier` records another like it.
    fn exchange(&self, _sweep: &BlockFft, _stages: [Stage; 2], _barrier: fn(Gpu)) {}
}

/// The FFT of one block's tile, in any channel.
#[derive(Clone, Copy)]
pub struct BlockFft<'a> {
    /// The block's shape.
    pub tile: &'a Tile,
    /// The frame of loads, and the frame of stores.
    pub frames: [Frame; 2],
    /// The copy that stores make, if any.
    pub halo: Option<Halo>,
    /// Whether the block's sequences start on the cyclic branch.
    pub is_cyclic: Val<bool>,
    /// Whether the next kernel may start once every block has come to its last stage, by
    /// programmatic dependent launch.
    pub dependent_launch: bool,
    /// The hint for the points in global memory.
    pub cache: Cache,
    /// Whether to hide from the compiler that the threads have the places that they had in an earlier
    /// FFT. AMD's would keep all those addresses in registers from one to the other.
    pub recomputes_addresses: bool,
}

impl BlockFft<'_> {
    /// Records all the stages: forward to the lowest one, `action` there, and inverse from it, as far
    /// as the action has those directions. Between stages the points are in shared memory.
    pub fn record(&self, channel: &dyn BlockChannel, action: Action, from: Storage, to: Storage) {
        let lowest = self.tile.stages.len() - 1;
        let mut steps = vec![(lowest, action)];
        if action != Action::Inverse {
            steps.splice(..0, (0..lowest).map(|stage| (stage, Action::Forward)));
        }
        if matches!(action, Action::Inverse | Action::Multiply) {
            steps.extend((0..lowest).rev().map(|stage| (stage, Action::Inverse)));
        }
        for (at, &(stage, action)) in steps.iter().enumerate() {
            let from = if at == 0 { from } else { Storage::Shared };
            let to = if at + 1 == steps.len() { to } else { Storage::Shared };
            self.step(channel, Step { stage, action, from, to });
        }
    }

    fn step(&self, channel: &dyn BlockChannel, step: Step) {
        let (stage, threads) = (self.tile.stages[step.stage], self.tile.threads);
        let groups = self.tile.groups(stage);
        if self.dependent_launch && step.to != Storage::Shared {
            Gpu.release_successor();
        }
        let prepare = |start| channel.prepare(self, step, self.group(stage, start));
        // The first round's loads are asked for before the barrier; but an idle thread must not read
        // points that another may be storing.
        let mut first = (step.from == Storage::Shared || groups >= threads).then(|| prepare(0));
        if step.from == Storage::Shared {
            self.synchronise(channel, step);
        }
        let cyclic_groups = if stage.is_odd() { 0 } else { stage.stride * self.tile.width };
        for start in (0..groups).step_by(threads as usize) {
            let cyclic = match cyclic_groups {
                all if all == groups => self.is_cyclic,
                some => both(self.is_cyclic, thread_below(start, threads, some)),
            };
            Gpu.when(thread_below(start, threads, groups), || {
                let work = first.take().unwrap_or_else(|| prepare(start));
                Gpu.either(cyclic, || work(true), || work(false));
            });
        }
    }

    /// Lets a step read what the stage before it, or the caller, left in shared memory.
    fn synchronise(&self, channel: &dyn BlockChannel, step: Step) {
        let Step { stage, action, .. } = step;
        let before = if action == Action::Inverse { stage + 1 } else { stage.wrapping_sub(1) };
        match self.tile.stages.get(before).map(|&before| [before, self.tile.stages[stage]]) {
            Some(stages) => {
                let barrier =
                    if self.stays_in_warp(stages) { Gpu::warp_barrier } else { Gpu::barrier };
                barrier(Gpu);
                channel.exchange(self, stages, barrier);
            }
            None => Gpu.barrier(),
        }
        // A pass that works in place overwrites points that other threads loaded.
        if step.to != Storage::Shared {
            Gpu.widen_barrier();
        }
    }

    /// Whether each warp reads in one of two adjacent stages only what it wrote itself in the other.
    fn stays_in_warp(&self, [a, b]: [Stage; 2]) -> bool {
        a.radix == b.radix && Ord::max(a.stride, b.stride) * self.tile.width <= 32
    }

    /// Records `work` for each group that a thread has in this stage.
    pub fn for_groups(&self, stage: Stage, work: impl Fn(Group)) {
        let (groups, threads) = (self.tile.groups(stage), self.tile.threads);
        for start in (0..groups).step_by(threads as usize) {
            Gpu.when(thread_below(start, threads, groups), || work(self.group(stage, start)));
        }
    }

    /// The thread's group in the round from the group `start` on.
    fn group(&self, stage: Stage, start: u32) -> Group {
        let Tile { width, threads, .. } = *self.tile;
        let mut number = thread_item(start, threads, self.tile.groups(stage));
        if self.recomputes_addresses {
            // No launch has 2^31 blocks, so every bit is kept.
            number = number & ((Gpu.block() >> 31) - 1);
        }
        let (sequence, index) = (number % width, number / width);
        let node = if stage.nodes == 1 { Gpu.u32(0) } else { index / stage.stride };
        let first = index + node * (stage.stride * (stage.radix - 1));
        Group { round: start / threads, sequence, index, node, first }
    }
}

/// Whether the item `start` + thread is below `end`, as a constant where all threads agree.
pub fn thread_below(start: u32, threads: u32, end: u32) -> Val<bool> {
    match end.saturating_sub(start) {
        0 => false.into(),
        left if left >= threads => true.into(),
        left => Gpu.thread().less(left.into()),
    }
}

/// The item `start` + thread; threads past `end` get the last item, so that they may load.
pub fn thread_item(start: u32, threads: u32, end: u32) -> Val<u32> {
    let item = Gpu.thread() + start;
    if start + threads > end { U32Lanes::min(item, (end - 1).into()) } else { item }
}

fn both(a: Val<bool>, b: Val<bool>) -> Val<bool> {
    match (a.constant(), b.constant()) {
        (Some(false), _) | (_, Some(true)) => a,
        (_, Some(false)) | (Some(true), _) => b,
        _ => a & b,
    }
}
