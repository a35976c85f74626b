//! Records the stages of a tile: which thread takes which pairs, from where and to where.

use std::rc::Rc;

use residuum_lanes::record::{Global, Gpu, Shared, Val};
use residuum_lanes::{Lanes, Number, U32Lanes};

use super::tile::{Axis, Stage, Tile};
use super::twiddles::Twiddles;
use crate::channel::{Pair, odd, stage};

/// Where a stage reads or writes its pairs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Port {
    Shared,
    /// Global memory, each pair in its own position.
    Stored,
    /// Global memory, with the first pairs of all groups, then their second pairs, and so on. The
    /// last stage's groups are adjacent pairs, and only so do its threads use adjacent addresses.
    Dealt,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Descend,
    Climb,
    /// Descend to the leaves and stop there.
    Reach,
    /// Descend, square the leaves, and climb.
    Square,
    /// The same, multiplying by the leaves that `Reach` dealt to the other operand.
    Multiply,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub stage: usize,
    pub action: Action,
    pub from: Port,
    pub to: Port,
}

/// Where a block's tile lies among the stored pairs of a channel.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub origin: Val<u32>,
    pub positions: Axis,
    pub sequences: Axis,
}

/// The first columns are stored twice: see [`super::columns`].
#[derive(Clone, Copy)]
pub(super) struct Echo {
    /// The matrix column of the tile's first pair.
    pub column: Val<u32>,
    /// The columns that one position spans.
    pub span: u32,
    pub width: u32,
    /// The offset of the copy, in pairs.
    pub distance: u32,
}

/// The pairs that one thread takes in one round of a stage.
#[derive(Clone, Copy)]
pub(super) struct Group {
    sequence: Val<u32>,
    /// Its number within the sequence.
    index: Val<u32>,
    node: Val<u32>,
    first: Val<u32>,
}

/// One channel of a block.
pub(super) struct Track<T: Twiddles> {
    pub twiddles: T,
    pub shared: Shared<T::Element>,
    /// The channel's stored pairs.
    pub stored: Global<T::Element>,
    /// Those of the other operand, for [`Action::Multiply`].
    pub other: Global<T::Element>,
}

/// A [`Track`] of any channel.
pub(super) trait AnyTrack {
    /// Records a group's loads from global memory. The result records the rest, given whether the
    /// node is the spine.
    fn prepare<'a>(
        self: Rc<Self>,
        sweep: &'a Sweep,
        step: Step,
        group: Group,
    ) -> Box<dyn Fn(bool) + 'a>
    where
        Self: 'a;
}

/// Channels that share their code: `count` tracks, made by their number.
pub(super) struct Family<'a> {
    pub count: u32,
    pub track: Box<dyn Fn(Val<u32>) -> Rc<dyn AnyTrack + 'a> + 'a>,
}

impl<'a> Family<'a> {
    pub fn of_one(track: impl AnyTrack + 'a) -> Self {
        let track: Rc<dyn AnyTrack> = Rc::new(track);
        Self { count: 1, track: Box::new(move |_| track.clone()) }
    }
}

/// The stages of one block.
pub(super) struct Sweep<'a> {
    pub tile: &'a Tile,
    /// For loads, and for stores.
    pub frames: [Frame; 2],
    pub echo: Option<Echo>,
    /// Whether the block's sequences start on the spine.
    pub on_spine: Val<bool>,
    /// Whether the next kernel may start once every block has come to its last stage.
    pub releases: bool,
}

impl Sweep<'_> {
    /// Records the stages from the top down, doing `last` in the last one.
    pub fn descend(&self, families: &[Family], from: Port, last: Action, to: Port) {
        let end = self.tile.stages.len() - 1;
        for stage in 0..=end {
            let from = if stage == 0 { from } else { Port::Shared };
            let (action, to) =
                if stage == end { (last, to) } else { (Action::Descend, Port::Shared) };
            self.step(families, Step { stage, action, from, to });
        }
    }

    /// Records the first `count` stages from the bottom up.
    pub fn climb(&self, families: &[Family], count: usize, from: Port, to: Port) {
        for stage in (0..count).rev() {
            let from = if stage == count - 1 { from } else { Port::Shared };
            let to = if stage == 0 { to } else { Port::Shared };
            self.step(families, Step { stage, action: Action::Climb, from, to });
        }
    }

    fn step(&self, families: &[Family], step: Step) {
        let (stage, threads) = (self.tile.stages[step.stage], self.tile.threads);
        let groups = self.tile.groups(stage);
        if self.releases && step.to != Port::Shared {
            Gpu.release_successor();
        }
        let rounds = || (0..groups).step_by(threads as usize);
        let prepare = |track: &Rc<_>, start| {
            AnyTrack::prepare(
                Rc::clone(track),
                self,
                step,
                self.group(stage, thread_item(start, threads, groups)),
            )
        };
        let spine_groups = if stage.is_odd() { 0 } else { stage.stride * self.tile.width };
        let run = |track: &Rc<_>, start, prepared: Option<Box<dyn Fn(bool) + '_>>| {
            let spine = match spine_groups {
                all if all == groups => self.on_spine,
                some => both(self.on_spine, thread_below(start, threads, some)),
            };
            Gpu.when(thread_below(start, threads, groups), || {
                let work = prepared.unwrap_or_else(|| prepare(track, start));
                Gpu.either(spine, || work(true), || work(false));
            });
        };

        // The first round's loads are all asked for together, and before the barrier; but an idle
        // thread must not read pairs that another may be storing. Several primes take a loop, since
        // their code unrolled would not fit the instruction cache.
        let early = step.from == Port::Shared || groups >= threads;
        let singles: Vec<_> = families
            .iter()
            .filter(|family| family.count == 1)
            .map(|family| (family.track)(Gpu.u32(0)))
            .collect();
        let firsts: Vec<_> = singles.iter().map(|track| early.then(|| prepare(track, 0))).collect();
        if step.from == Port::Shared {
            if self.stays_in_warp(step) { Gpu.warp_barrier() } else { Gpu.barrier() }
        }
        for (track, first) in singles.iter().zip(firsts) {
            run(track, 0, first);
            rounds().skip(1).for_each(|start| run(track, start, None));
        }
        for family in families.iter().filter(|family| family.count > 1) {
            Gpu.repeat(Gpu.u32(0), family.count.into(), 1, |index| {
                let track = (family.track)(index);
                rounds().for_each(|start| run(&track, start, None));
            });
        }
    }

    /// Whether each warp reads only what it wrote itself in the stage before.
    fn stays_in_warp(&self, step: Step) -> bool {
        let upper =
            if step.action == Action::Climb { Some(step.stage) } else { step.stage.checked_sub(1) };
        let stages = upper.and_then(|upper| self.tile.stages.get(upper..upper + 2));
        matches!(stages, Some([upper, lower]) if upper.radix == lower.radix && upper.stride * self.tile.width <= 32)
    }

    fn group(&self, stage: Stage, number: Val<u32>) -> Group {
        let (sequence, index) = (number % self.tile.width, number / self.tile.width);
        let node = if stage.nodes == 1 { Gpu.u32(0) } else { index / stage.stride };
        Group { sequence, index, node, first: index + node * (stage.stride * (stage.radix - 1)) }
    }

    /// The offset of a group's first stored pair, and the further offsets of all its pairs.
    fn stored(
        &self,
        side: usize,
        port: Port,
        stage: Stage,
        group: Group,
    ) -> (Val<u32>, impl Iterator<Item = u32> + use<>) {
        let Frame { origin, positions, sequences } = self.frames[side];
        let (first, stride) = match port {
            Port::Dealt => (group.index, self.tile.length / stage.radix),
            _ => (group.first, stage.stride),
        };
        let offsets = (0..stage.radix).map(move |k| positions.of(k * stride));
        (origin + positions.at(first) + sequences.at(group.sequence), offsets)
    }
}

/// Whether the item `start` + thread is below `end`, as a constant where all threads agree.
pub(super) fn thread_below(start: u32, threads: u32, end: u32) -> Val<bool> {
    match end.saturating_sub(start) {
        0 => false.into(),
        left if left >= threads => true.into(),
        left => Gpu.thread().less(left.into()),
    }
}

/// The item `start` + thread; threads past `end` get the last item, so that they may load.
pub(super) fn thread_item(start: u32, threads: u32, end: u32) -> Val<u32> {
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

type Pairs<T> = Vec<Pair<Val<<T as Twiddles>::Element>>>;

impl<T: Twiddles> Track<T> {
    /// The pair at `position` of the first sequence in shared memory, and the offset from there
    /// of the pair so many positions and sequences on.
    pub fn in_shared(
        &self,
        tile: &Tile,
        position: Val<u32>,
        sequence: Val<u32>,
    ) -> (Shared<T::Element>, impl Fn(u32, u32) -> u32 + use<T>) {
        let padded = tile.padded(2 * size_of::<T::Element>() as u32);
        let pointer =
            self.shared.offset((padded.positions.at(position) + sequence * padded.pitch) * 2);
        (pointer, move |positions, sequences| {
            2 * (padded.positions.of(positions) + sequences * padded.pitch)
        })
    }

    fn load(
        &self,
        sweep: &Sweep,
        (stored, side): (Global<T::Element>, usize),
        port: Port,
        stage: Stage,
        group: Group,
    ) -> Pairs<T> {
        if port == Port::Shared {
            let (pointer, offset) = self.in_shared(sweep.tile, group.first, group.sequence);
            return (0..stage.radix).map(|k| pointer.load(offset(k * stage.stride, 0))).collect();
        }
        let (first, offsets) = sweep.stored(side, port, stage, group);
        let pointer = stored.offset(first * 2);
        offsets.map(|offset| pointer.load(2 * offset)).collect()
    }

    fn store(&self, sweep: &Sweep, port: Port, stage: Stage, group: Group, pairs: &Pairs<T>) {
        if port == Port::Shared {
            let (pointer, offset) = self.in_shared(sweep.tile, group.first, group.sequence);
            return (0..)
                .zip(pairs)
                .for_each(|(k, &pair)| pointer.store(offset(k * stage.stride, 0), pair));
        }
        let (first, offsets) = sweep.stored(1, port, stage, group);
        let pointer = self.stored.offset(first * 2);
        offsets.zip(pairs).for_each(|(offset, &pair)| pointer.store(2 * offset, pair));
        if let (Port::Stored, Some(echo)) = (port, sweep.echo) {
            let column = echo.column + group.first * echo.span + group.sequence;
            Gpu.when(column.less(echo.width.into()), || pointer.store(2 * echo.distance, pairs[0]));
        }
    }
}

impl<T: Twiddles> AnyTrack for Track<T> {
    fn prepare<'a>(
        self: Rc<Self>,
        sweep: &'a Sweep,
        step: Step,
        group: Group,
    ) -> Box<dyn Fn(bool) + 'a>
    where
        Self: 'a,
    {
        let Step { action, from, to, .. } = step;
        let (this, channel) = (sweep.tile.stages[step.stage], self.twiddles.channel());
        let leaf = if matches!(action, Action::Descend | Action::Climb) {
            1
        } else {
            self.twiddles.leaf()
        };
        let loaded =
            (from != Port::Shared).then(|| self.load(sweep, (self.stored, 0), from, this, group));
        let levels = (this.radix / leaf as u32).ilog2();
        let pending = (!this.is_odd())
            .then(|| self.twiddles.load(sweep.tile, step.stage, levels, group.node));
        Box::new(move |spine| {
            let mut pairs = loaded
                .clone()
                .unwrap_or_else(|| self.load(sweep, (self.stored, 0), from, this, group));
            match (pending.as_ref().map(|pending| pending(spine)), action) {
                (None, Action::Climb) => {
                    odd::climb(channel, &mut pairs, &self.twiddles.odd_constants(this.radix))
                }
                (None, _) => {
                    odd::descend(channel, &mut pairs, &self.twiddles.odd_constants(this.radix))
                }
                (Some(twiddles), Action::Climb) => {
                    stage::climb(channel, &mut pairs, &twiddles, leaf, spine)
                }
                (Some(twiddles), _) => {
                    stage::descend(channel, &mut pairs, &twiddles, leaf, spine);
                    if matches!(action, Action::Square | Action::Multiply) {
                        let other = (action == Action::Multiply)
                            .then(|| self.load(sweep, (self.other, 1), Port::Dealt, this, group));
                        stage::multiply_leaves(
                            channel,
                            &mut pairs,
                            other.as_deref(),
                            &twiddles,
                            leaf,
                            spine,
                        );
                        stage::climb(channel, &mut pairs, &twiddles, leaf, spine);
                    }
                }
            }
            self.store(sweep, to, this, group, &pairs);
        })
    }
}
