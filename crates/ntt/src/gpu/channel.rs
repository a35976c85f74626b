//! What a thread does to the points that a [`BlockFft`] gives it.

use residuum_lanes::Lanes;
use residuum_lanes::record::{Global, Gpu, Shared, Val};
use residuum_passes::block_fft::{Action, BlockChannel, BlockFft, Group, Step, Storage};
use residuum_passes::stage::{self, Butterflies};
use residuum_passes::tile::Stage;

use super::context::Context;
use super::layout::Pass;
use super::recorded::{Number, Recorded, Twiddle, constant, number, words};
use crate::arithmetic::Arithmetic;
use crate::{Wrap, odd};

/// A block's memory and tables, for points of `N` words.
pub(super) struct Channel<'a, const N: usize> {
    pub context: &'a Context,
    pub pass: &'a Pass,
    /// The forward and the inverse tables.
    pub tables: [Global<u32>; 2],
    /// The node at which the block's sequences start.
    pub root: Val<u32>,
    pub shared: Shared<u32>,
    pub source: Global<u32>,
    pub target: Global<u32>,
    /// The frequencies of the other factor, for [`Action::Multiply`].
    pub other: Global<u32>,
    /// What the inverse transform multiplies by in the end.
    pub scale: Twiddle,
}

/// A group's values: for each member of a point, that of every point.
type Members = Vec<Vec<Number>>;

/// One stage of one thread, with its twiddles loaded.
struct ThreadStage<'a> {
    context: &'a Context,
    stage: Stage,
    is_forward: bool,
    is_cyclic: bool,
    /// The stage's twiddles as a heap, and then those within points that have two members.
    twiddles: Vec<Twiddle>,
    /// For each member, the two forms whose product twists it.
    twists: Vec<[Number; 2]>,
}

impl<'a, const N: usize> Channel<'a, N> {
    /// Records the loads of a stage's twiddles.
    fn thread_stage(&self, index: usize, group: Group, is_forward: bool) -> ThreadStage<'a> {
        let Context { problem, layout, offsets, .. } = self.context;
        let (Pass { tile, packed, span, .. }, offsets) = (self.pass, &offsets[0]);
        let (stage, tables) = (tile.stages[index], self.tables[usize::from(!is_forward)]);
        let (nodes, twists) = (stage.nodes / packed, layout.twist.is_some() && *span == 1);
        let node = if nodes == 1 { Gpu.u32(0) } else { group.node % nodes };
        let (heap, place) = match twists && index > 0 {
            true => (offsets.twisted, node),
            false => (offsets.whole, (self.root + tile.roots) * nodes + node),
        };
        let is_last = *span == 1 && index + 1 == tile.stages.len();
        let levels = stage.radix.trailing_zeros() + u32::from(is_last && layout.members == 2);
        let mut twiddles = vec![constant([0; 2])];
        for level in 0..levels {
            let [values, quotients] = [0, offsets.plane].map(|plane| {
                self.context.load(tables, heap.start + plane, place << level, 1 << level)
            });
            twiddles.extend(values.into_iter().zip(quotients).map(<[_; 2]>::from));
        }
        let twists = if twists && index == 0 { self.twists(tables, group) } else { Vec::new() };
        let is_cyclic = problem.wrap == Wrap::Cyclic && tile.roots * nodes == 1;
        ThreadStage { context: self.context, stage, is_forward, is_cyclic, twiddles, twists }
    }

    fn twists(&self, tables: Global<u32>, group: Group) -> Vec<[Number; 2]> {
        let (powers, members) = (self.context.offsets[0].powers, self.context.layout.members);
        let (low, high) = (powers.low as u32, powers.high as u32);
        let (row, first) = (self.root * (low + high), group.first * members);
        let coarse = self.context.load(tables, powers.start + powers.low, row + first / low, 1)[0];
        let fine = |member| self.context.load(tables, powers.start + member, row + first % low, 1);
        (0..members as usize).map(|member| [fine(member)[0], coarse]).collect()
    }

    fn load(
        &self,
        fft: &BlockFft,
        from: (Global<u32>, Storage),
        stage: Stage,
        group: Group,
    ) -> Members {
        let points = fft.load::<_, N>(self.shared, (from.0, fft.frames[0]), from.1, stage, group);
        let size = self.context.problem.modulus.size;
        let member = |at: usize| points.iter().map(|point| number(&point[at..][..size])).collect();
        (0..N).step_by(size).map(member).collect()
    }

    fn store(&self, fft: &BlockFft, to: Storage, stage: Stage, group: Group, members: &Members) {
        let size = self.context.problem.modulus.size;
        let point = |k: usize| std::array::from_fn(|at| words(members[at / size][k])[at % size]);
        let points: Vec<[_; N]> = (0..stage.radix as usize).map(point).collect();
        fft.store((self.shared, self.target), to, stage, group, &points);
    }
}

impl<const N: usize> BlockChannel for Channel<'_, N> {
    fn prepare<'a>(
        &'a self,
        fft: &'a BlockFft,
        step: Step,
        group: Group,
    ) -> Box<dyn Fn(bool) + 'a> {
        let Step { action, from, to, .. } = step;
        let (stage, arithmetic) = (fft.tile.stages[step.stage], self.context.arithmetic());
        let loaded =
            (from != Storage::Shared).then(|| self.load(fft, (self.source, from), stage, group));
        let prepared = self.thread_stage(step.stage, group, action != Action::Inverse);
        Box::new(move |_| {
            let mut members =
                loaded.clone().unwrap_or_else(|| self.load(fft, (self.source, from), stage, group));
            prepared.apply(&mut members);
            if matches!(action, Action::ToLeaves | Action::Multiply) {
                members.iter_mut().flatten().for_each(|x| *x = arithmetic.reduced(*x));
            }
            if action == Action::Multiply {
                let other = self.load(fft, (self.other, Storage::Natural), stage, group);
                for (x, y) in members.iter_mut().flatten().zip(other.concat()) {
                    *x = arithmetic.product(*x, y);
                }
                self.thread_stage(step.stage, group, false).apply(&mut members);
            }
            let is_top = step.stage == 0 && fft.tile.roots == 1;
            if is_top && matches!(action, Action::Inverse | Action::Multiply) {
                members.iter_mut().flatten().for_each(|x| *x = arithmetic.scale(*x, self.scale));
            }
            self.store(fft, to, stage, group, &members);
        })
    }
}

impl ThreadStage<'_> {
    fn apply(&self, members: &mut Members) {
        let (arithmetic, twiddles) = (self.context.arithmetic(), &self.twiddles);
        if !self.is_forward {
            self.within_points(arithmetic, members);
            self.twist(arithmetic, members);
        }
        for points in members.iter_mut() {
            if self.stage.is_odd() {
                let constants = &self.context.offsets[usize::from(!self.is_forward)].odd;
                let constants: Vec<_> = constants.iter().map(|pair| pair.map(constant)).collect();
                odd::stage(
                    arithmetic,
                    points,
                    &constants,
                    self.context.problem.wrap,
                    self.is_forward,
                );
            } else if self.is_forward {
                stage::forward(arithmetic, points, twiddles, 1, self.is_cyclic);
            } else {
                stage::inverse(arithmetic, points, twiddles, 1, self.is_cyclic);
            }
        }
        if self.is_forward {
            self.twist(arithmetic, members);
            self.within_points(arithmetic, members);
        }
    }

    fn twist(&self, arithmetic: Recorded, members: &mut Members) {
        for (points, &[fine, coarse]) in members.iter_mut().zip(&self.twists) {
            let by = arithmetic.twiddle(arithmetic.product(fine, coarse));
            points.iter_mut().for_each(|x| *x = arithmetic.scale(*x, by));
        }
    }

    /// The last level of the tree, where a point has two members.
    fn within_points(&self, arithmetic: Recorded, members: &mut Members) {
        for (k, &by) in self.twiddles.iter().skip(self.stage.radix as usize).enumerate() {
            let both = [members[0][k], members[1][k]];
            [members[0][k], members[1][k]] = if self.is_forward {
                arithmetic.butterfly(both, by)
            } else {
                arithmetic.inverse_butterfly(both, by)
            };
        }
    }
}
