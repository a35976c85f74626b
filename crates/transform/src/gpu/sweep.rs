//! What a channel does to the pairs that a [`Sweep`] deals to a thread.

use std::rc::Rc;

use residuum_lanes::record::{Global, Shared, Val};
pub(super) use residuum_passes::sweep::{
    Action, Echo, Family, Frame, Port, Sweep, thread_below, thread_item,
};
use residuum_passes::sweep::{AnyTrack, Group, Step, in_shared};

use super::tile::Tile;
use super::twiddles::Twiddles;
use crate::channel::{odd, stage};

/// One channel of a block.
pub(super) struct Track<T: Twiddles> {
    pub twiddles: T,
    pub shared: Shared<T::Element>,
    /// The channel's stored pairs.
    pub stored: Global<T::Element>,
    /// Those of the other operand, for [`Action::Multiply`].
    pub other: Global<T::Element>,
}

impl<T: Twiddles> Track<T> {
    /// The pair at `position` of `sequence` in shared memory, and the offset from there of the
    /// pair so many positions and sequences on.
    pub fn in_shared(
        &self,
        tile: &Tile,
        position: Val<u32>,
        sequence: Val<u32>,
    ) -> (Shared<T::Element>, impl Fn(u32, u32) -> u32 + use<T>) {
        in_shared::<_, 2>(self.shared, tile, position, sequence)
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
        let loaded = (from != Port::Shared)
            .then(|| sweep.load(self.shared, (self.stored, 0), from, this, group));
        let levels = (this.radix / leaf as u32).ilog2();
        let pending = (!this.is_odd())
            .then(|| self.twiddles.load(sweep.tile, step.stage, levels, group.node));
        Box::new(move |spine| {
            let mut pairs = loaded
                .clone()
                .unwrap_or_else(|| sweep.load(self.shared, (self.stored, 0), from, this, group));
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
                        let other = (action == Action::Multiply).then(|| {
                            sweep.load(self.shared, (self.other, 1), Port::Dealt, this, group)
                        });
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
            sweep.store((self.shared, self.stored), to, this, group, &pairs);
        })
    }
}
