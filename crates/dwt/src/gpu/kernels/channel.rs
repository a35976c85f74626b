//! What a channel does to the pairs that a [`BlockFft`] gives a thread.

use residuum_lanes::record::{Element, Global, Gpu, Shared, Val};
use residuum_passes::block_fft::{Action, BlockChannel, BlockFft, Group, Step, Storage};

use super::halves::Halves;
use super::twiddles::{FloatTables, Floats, Twiddles};
use crate::arithmetic::channel::format::{Native, Paired};
use crate::arithmetic::channel::{Pair, stage};
use crate::arithmetic::engine::Engine;
use residuum_passes::tile::Stage;

/// Where the pairs of one channel of a block lie.
pub struct Memory<E> {
    pub shared: Shared<E>,
    /// If `shared` takes only half of them at once.
    pub halves: Option<Halves<E>>,
    /// The stored pairs, and for [`Action::Multiply`] those of the other operand.
    pub operands: [Global<E>; 2],
}

impl<E: Element> Memory<E> {
    fn load(
        &self,
        fft: &BlockFft,
        operand: usize,
        storage: Storage,
        stage: Stage,
        group: Group,
    ) -> Vec<Pair<Val<E>>> {
        match &self.halves {
            Some(halves) if storage == Storage::Shared => halves.load(fft, stage, group),
            _ => fft.load(self.shared, (self.operands[operand], operand), storage, stage, group),
        }
    }

    fn store(
        &self,
        fft: &BlockFft,
        storage: Storage,
        stage: Stage,
        group: Group,
        pairs: &[Pair<Val<E>>],
    ) {
        match &self.halves {
            Some(halves) if storage == Storage::Shared => halves.store(fft, stage, group, pairs),
            _ => fft.store((self.shared, self.operands[0]), storage, stage, group, pairs),
        }
    }
}

/// One channel of a block.
pub struct TileChannel<T: Twiddles> {
    pub twiddles: T,
    pub memory: Memory<T::Element>,
}

/// A block's float channel, in the format of `engine`.
pub fn float_channel<'a>(
    engine: Engine,
    tables: FloatTables<'a>,
    memory: Memory<i64>,
) -> Box<dyn BlockChannel + 'a> {
    match engine {
        Engine::FftDs => Box::new(TileChannel { twiddles: Floats(tables, Paired), memory }),
        _ => Box::new(TileChannel { twiddles: Floats(tables, Native), memory }),
    }
}

impl<T: Twiddles> BlockChannel for TileChannel<T> {
    fn prepare<'a>(
        &'a self,
        fft: &'a BlockFft,
        step: Step,
        group: Group,
    ) -> Box<dyn Fn(bool) + 'a> {
        let Step { action, from, to, .. } = step;
        let (this, channel) = (fft.tile.stages[step.stage], self.twiddles.channel());
        let leaf = if matches!(action, Action::Forward | Action::Inverse) {
            1
        } else {
            self.twiddles.leaf()
        };
        let load = move |operand, storage| -> Vec<_> {
            let pairs = self.memory.load(fft, operand, storage, this, group);
            pairs.into_iter().map(|pair| pair.map(T::value)).collect()
        };
        let loaded = (from != Storage::Shared).then(|| load(0, from));
        let levels = (this.radix / leaf as u32).ilog2();
        let pending =
            (!this.is_odd()).then(|| self.twiddles.load(fft.tile, step.stage, levels, group.node));
        Box::new(move |cyclic| {
            let mut pairs = loaded.clone().unwrap_or_else(|| load(0, from));
            match (pending.as_ref().map(|pending| pending(cyclic)), action) {
                (None, _) => self.twiddles.odd_stage(action != Action::Inverse, &mut pairs),
                (Some(twiddles), Action::Inverse) => {
                    stage::inverse(channel, &mut pairs, &twiddles, leaf, cyclic)
                }
                (Some(twiddles), _) => {
                    stage::forward(channel, &mut pairs, &twiddles, leaf, cyclic);
                    if matches!(action, Action::Square | Action::Multiply) {
                        let other =
                            (action == Action::Multiply).then(|| load(1, Storage::Coalesced));
                        stage::multiply_leaves(
                            channel,
                            &mut pairs,
                            other.as_deref(),
                            &twiddles,
                            leaf,
                            cyclic,
                        );
                        stage::inverse(channel, &mut pairs, &twiddles, leaf, cyclic);
                    }
                }
            }
            let elements: Vec<_> = pairs.into_iter().map(|pair| pair.map(T::element)).collect();
            self.memory.store(fft, to, this, group, &elements);
        })
    }

    fn exchange(&self, fft: &BlockFft, stages: [Stage; 2], barrier: fn(Gpu)) {
        if let Some(halves) = &self.memory.halves {
            halves.exchange(fft, stages, barrier);
        }
    }
}
