//! What a channel does to the pairs that a [`Sweep`] deals to a thread.

use std::rc::Rc;

use residuum_lanes::record::{Global, Shared, Val};
pub(super) use residuum_passes::sweep::{
    Action, Echo, Family, Frame, Port, Sweep, in_shared, thread_below, thread_item,
};
use residuum_passes::sweep::{AnyTrack, Group, Step};

use super::twiddles::{Floats, Twiddles};
use crate::channel::format::{Native, Paired};
use crate::channel::odd::OddStep;
use crate::channel::{Pair, stage};
use crate::engine::Engine;

/// One channel of a block.
pub(super) struct Track<T: Twiddles> {
    pub twiddles: T,
    pub shared: Shared<T::Element>,
    /// The channel's stored pairs.
    pub stored: Global<T::Element>,
    /// Those of the other operand, for [`Action::Multiply`].
    pub other: Global<T::Element>,
    /// Whether it waits for its turn before it loads twiddles, which spares their registers.
    pub defers: bool,
}

/// A block's float channel, in the format of `engine`. Its operands are the [`Track`]'s two.
pub(super) fn float_family<'a>(
    engine: Engine,
    Floats { tables, offsets, root, .. }: Floats<'a, ()>,
    shared: Shared<i64>,
    [stored, other]: [Global<i64>; 2],
) -> Family<'a> {
    if engine == Engine::FftDs {
        Family::of_one(Track {
            twiddles: Floats { format: Paired, tables, offsets, root },
            shared,
            stored,
            other,
            defers: false,
        })
    } else {
        Family::of_one(Track {
            twiddles: Floats { format: Native, tables, offsets, root },
            shared,
            stored,
            other,
            defers: false,
        })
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
        let fetch = move |twiddles: &T| {
            (!this.is_odd()).then(|| twiddles.load(sweep.tile, step.stage, levels, group.node))
        };
        let early = if self.defers { None } else { fetch(&self.twiddles) };
        Box::new(move |spine| {
            let late = if self.defers { fetch(&self.twiddles) } else { None };
            let pending = early.as_ref().or(late.as_ref());
            let values = |elements: Vec<Pair<Val<_>>>| -> Vec<_> {
                elements.into_iter().map(|pair| pair.map(T::value)).collect()
            };
            let mut pairs =
                values(loaded.clone().unwrap_or_else(|| {
                    sweep.load(self.shared, (self.stored, 0), from, this, group)
                }));
            match (pending.map(|pending| pending(spine)), action) {
                (None, Action::Climb) => {
                    channel.climb_odd(&mut pairs, &self.twiddles.odd_constants(this.radix))
                }
                (None, _) => {
                    channel.descend_odd(&mut pairs, &self.twiddles.odd_constants(this.radix))
                }
                (Some(twiddles), Action::Climb) => {
                    stage::climb(channel, &mut pairs, &twiddles, leaf, spine)
                }
                (Some(twiddles), _) => {
                    stage::descend(channel, &mut pairs, &twiddles, leaf, spine);
                    if matches!(action, Action::Square | Action::Multiply) {
                        let other = (action == Action::Multiply).then(|| {
                            values(sweep.load(
                                self.shared,
                                (self.other, 1),
                                Port::Dealt,
                                this,
                                group,
                            ))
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
            let elements: Vec<_> = pairs.into_iter().map(|pair| pair.map(T::element)).collect();
            sweep.store((self.shared, self.stored), to, this, group, &elements);
        })
    }
}
