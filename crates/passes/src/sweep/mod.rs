//! Records the stages of a tile: which thread takes which points, from where and to where.

mod ports;

use residuum_lanes::record::{Cache, Gpu, Val};
use residuum_lanes::{Lanes, Number, U32Lanes};

pub use self::ports::in_shared;
use crate::tile::{Axis, Stage, Tile};

/// Where a stage reads or writes its points.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Port {
    /// The block's memory.
    Shared,
    /// Global memory, each point in its own position.
    Stored,
    /// Global memory, with the first points of all groups, then their second points, and so on. The
    /// last stage's groups are adjacent points, and only so do its threads use adjacent addresses.
    Dealt,
}

/// What a stage does to its points.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Split.
    Descend,
    /// Join.
    Climb,
    /// Descend to the leaves and stop there.
    Reach,
    /// Descend, square the leaves, and climb.
    Square,
    /// The same, multiplying by the leaves that `Reach` dealt to the other operand.
    Multiply,
}

/// One stage of a sweep.
#[derive(Clone, Copy)]
pub struct Step {
    /// Its place in the tile.
    pub stage: usize,
    /// What it does.
    pub action: Action,
    /// Where it reads.
    pub from: Port,
    /// Where it writes.
    pub to: Port,
}

/// Where a block's tile lies among the stored points of a channel.
#[derive(Clone, Copy)]
pub struct Frame {
    /// The first point.
    pub origin: Val<u32>,
    /// Along a sequence.
    pub positions: Axis,
    /// From one sequence to another.
    pub sequences: Axis,
}

/// The first columns of a matrix are stored twice, for a pass that does its first tile twice.
#[derive(Clone, Copy)]
pub struct Echo {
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
    /// The rounds before it.
    pub round: u32,
    sequence: Val<u32>,
    /// Its number within the sequence.
    index: Val<u32>,
    /// Its node, counted in the sequence.
    pub node: Val<u32>,
    /// The position of its first point.
    pub first: Val<u32>,
}

/// One channel of a block: its arithmetic, its twiddles and its memory.
pub trait AnyTrack {
    /// Records a group's loads from global memory. The result records the rest, given whether the
    /// node is the spine.
    fn prepare<'a>(&'a self, sweep: &'a Sweep, step: Step, group: Group) -> Box<dyn Fn(bool) + 'a>;

    /// Follows the barrier between the stage that wrote to shared memory and the one that reads.
    /// `barrier` records another like it.
    fn exchange(&self, _sweep: &Sweep, _stages: [Stage; 2], _barrier: fn(Gpu)) {}
}

/// The stages of one block.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    /// The block's shape.
    pub tile: &'a Tile,
    /// For loads, and for stores.
    pub frames: [Frame; 2],
    /// The copy that stores make, if any.
    pub echo: Option<Echo>,
    /// Whether the block's sequences start on the spine.
    pub on_spine: Val<bool>,
    /// Whether the next kernel may start once every block has come to its last stage.
    pub releases: bool,
    /// The hint for the points in global memory.
    pub cache: Cache,
}

impl Sweep<'_> {
    /// Records the stages from the top down, doing `last` in the last one.
    pub fn descend(&self, track: &dyn AnyTrack, from: Port, last: Action, to: Port) {
        let end = self.tile.stages.len() - 1;
        for stage in 0..=end {
            let from = if stage == 0 { from } else { Port::Shared };
            let (action, to) =
                if stage == end { (last, to) } else { (Action::Descend, Port::Shared) };
            self.step(track, Step { stage, action, from, to });
        }
    }

    /// Records the first `count` stages from the bottom up.
    pub fn climb(&self, track: &dyn AnyTrack, count: usize, from: Port, to: Port) {
        for stage in (0..count).rev() {
            let from = if stage == count - 1 { from } else { Port::Shared };
            let to = if stage == 0 { to } else { Port::Shared };
            self.step(track, Step { stage, action: Action::Climb, from, to });
        }
    }

    fn step(&self, track: &dyn AnyTrack, step: Step) {
        let (stage, threads) = (self.tile.stages[step.stage], self.tile.threads);
        let groups = self.tile.groups(stage);
        if self.releases && step.to != Port::Shared {
            Gpu.release_successor();
        }
        let prepare = |start| track.prepare(self, step, self.group(stage, start));
        // The first round's loads are asked for before the barrier; but an idle thread must not read
        // points that another may be storing.
        let mut first = (step.from == Port::Shared || groups >= threads).then(|| prepare(0));
        if step.from == Port::Shared {
            self.meet(track, step);
        }
        let spine_groups = if stage.is_odd() { 0 } else { stage.stride * self.tile.width };
        for start in (0..groups).step_by(threads as usize) {
            let spine = match spine_groups {
                all if all == groups => self.on_spine,
                some => both(self.on_spine, thread_below(start, threads, some)),
            };
            Gpu.when(thread_below(start, threads, groups), || {
                let work = first.take().unwrap_or_else(|| prepare(start));
                Gpu.either(spine, || work(true), || work(false));
            });
        }
    }

    /// Lets a step read what the stage before it, or the caller, left in shared memory.
    fn meet(&self, track: &dyn AnyTrack, step: Step) {
        let Step { stage, action, .. } = step;
        let before = if action == Action::Climb { stage + 1 } else { stage.wrapping_sub(1) };
        match self.tile.stages.get(before).map(|&before| [before, self.tile.stages[stage]]) {
            Some(stages) => {
                let barrier =
                    if self.stays_in_warp(stages) { Gpu::warp_barrier } else { Gpu::barrier };
                barrier(Gpu);
                track.exchange(self, stages, barrier);
            }
            None => Gpu.barrier(),
        }
        // A pass that works in place overwrites points that other threads loaded.
        if step.to != Port::Shared {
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
        let number = thread_item(start, threads, self.tile.groups(stage));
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
