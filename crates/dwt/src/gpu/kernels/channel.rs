//! What a channel does to the pairs that a [`BlockFft`] gives a thread.

use residuum_lanes::Number;
use residuum_lanes::record::{Global, Gpu, Shared, Val, Var};
use residuum_passes::block_fft::{Action, BlockChannel, BlockFft, Frame, Group, Step, Storage};
use residuum_passes::tile::{Stage, Tile};

use super::halves::Halves;
use super::table::Entry;
use super::twiddles::{FloatTables, Floats, Twiddles};
use crate::arithmetic::channel::format::{Native, Paired, Single};
use crate::arithmetic::channel::{Channel, Pair, stage};
use crate::arithmetic::engine::{Engine, Precision};
use crate::backend::Sign;

/// What a kernel takes for the sign of a factor's second term, or for the lack of one.
pub fn sign_word(sign: Option<Sign>) -> u32 {
    sign.map_or(0, |sign| 1 + u32::from(sign == Sign::Minus))
}

/// Where the pairs of one channel of a block lie.
#[derive(Clone, Copy)]
pub struct Memory {
    pub shared: Shared<u32>,
    /// Whether `shared` takes only half of each pair at once.
    pub in_halves: bool,
    pub source: Global<u32>,
    /// A [`sign_word`], and the term that is added to the source or subtracted as it is loaded.
    pub term: Option<(Val<u32>, Global<u32>)>,
    /// The other factor's leaves. Without them, [`Action::Multiply`] squares.
    pub leaves: Option<(Global<u32>, Frame)>,
    /// Whether [`Action::ToLeaves`] multiplies them too.
    pub stores_products: bool,
    /// Leaves that are added to the products.
    pub addend: Option<(Global<u32>, Frame)>,
    pub target: Global<u32>,
    /// The entry of a table that has the leaves in place of these: the other factor's, or those that
    /// are loaded or stored as [`Storage::Coalesced`].
    pub entry: Option<Entry>,
}

impl Memory {
    pub fn new(shared: Shared<u32>, [source, target]: [Global<u32>; 2]) -> Self {
        let (in_halves, term, leaves, stores_products, addend, entry) = Default::default();
        Self { shared, in_halves, source, term, leaves, stores_products, addend, target, entry }
    }
}

/// One channel of a block.
pub struct TileChannel<T: Twiddles> {
    twiddles: T,
    memory: Memory,
    halves: Option<Halves<T::Element>>,
}

type Pairs<T> = Vec<Pair<Val<<T as Twiddles>::Element>>>;

/// A block's float channel, in the format of `engine`.
pub fn float_channel<'a>(
    engine: Engine,
    tables: FloatTables<'a>,
    tile: &Tile,
    memory: Memory,
) -> Box<dyn BlockChannel + 'a> {
    match engine.precision() {
        Some(Precision::Single) => Box::new(TileChannel::new(Floats(tables, Single), tile, memory)),
        Some(Precision::Paired) => Box::new(TileChannel::new(Floats(tables, Paired), tile, memory)),
        _ => Box::new(TileChannel::new(Floats(tables, Native), tile, memory)),
    }
}

impl<T: Twiddles> TileChannel<T> {
    pub fn new(twiddles: T, tile: &Tile, memory: Memory) -> Self {
        let blank = T::Element::default().into();
        let halves = memory.in_halves.then(|| Halves::new(tile, memory.shared.cast(), blank));
        Self { twiddles, memory, halves }
    }

    /// A group's pairs from the source, or from shared memory.
    fn load(&self, fft: &BlockFft, from: Storage, stage: Stage, group: Group) -> Pairs<T> {
        let Memory { shared, source, term, .. } = self.memory;
        if let (Some(halves), Storage::Shared) = (&self.halves, from) {
            return halves.load(fft, stage, group);
        }
        if let (Some(entry), Storage::Coalesced) = (self.memory.entry, from) {
            return entry.load(group.node);
        }
        let load = |at: Global<u32>| -> Pairs<T> {
            fft.load(shared.cast(), (at.cast(), fft.frames[0]), from, stage, group)
        };
        let pairs = load(source);
        let Some((sign, term)) = term.filter(|_| from != Storage::Shared) else { return pairs };
        let sums: Vec<_> = pairs.iter().map(|pair| pair.map(|it| Gpu.variable(it))).collect();
        let channel = self.twiddles.channel();
        for case in [Sign::Plus, Sign::Minus] {
            let combine = if case == Sign::Plus { T::Channel::add } else { T::Channel::sub };
            Gpu.when(sign.equals(sign_word(Some(case)).into()), || {
                for (sum, &term) in sums.as_flattened().iter().zip(load(term).as_flattened()) {
                    let [a, b] = [sum.get(), term].map(T::value);
                    sum.set(T::element(combine(channel, a, b)));
                }
            });
        }
        sums.into_iter().map(|pair| pair.map(Var::get)).collect()
    }
}

impl<T: Twiddles> BlockChannel for TileChannel<T> {
    fn prepare<'a>(
        &'a self,
        fft: &'a BlockFft,
        step: Step,
        group: Group,
    ) -> Box<dyn Fn(bool) + 'a> {
        let (Step { action, from, to, .. }, memory) = (step, self.memory);
        let (this, channel) = (fft.tile.stages[step.stage], self.twiddles.channel());
        let has_leaves = matches!(action, Action::ToLeaves | Action::Multiply)
            || memory.entry.is_some() && from == Storage::Coalesced;
        let leaf = if has_leaves { self.twiddles.leaf() } else { 1 };
        let values = |pairs: Pairs<T>| -> Vec<_> {
            pairs.into_iter().map(|pair| pair.map(T::value)).collect()
        };
        let load = move || values(self.load(fft, from, this, group));
        let loaded = (from != Storage::Shared).then(load);
        let levels = (this.radix / leaf as u32).ilog2();
        let pending =
            (!this.is_odd()).then(|| self.twiddles.load(fft.tile, step.stage, levels, group.node));
        Box::new(move |cyclic| {
            let mut pairs = loaded.clone().unwrap_or_else(load);
            match pending.as_ref().map(|pending| pending(cyclic)) {
                None => self.twiddles.odd_stage(action != Action::Inverse, &mut pairs),
                Some(twiddles) => {
                    if action != Action::Inverse {
                        stage::forward(channel, &mut pairs, &twiddles, leaf, cyclic);
                    }
                    if action == Action::Multiply || has_leaves && memory.stores_products {
                        let stored = |(leaves, frame): (Global<u32>, Frame)| {
                            let (shared, at) = (memory.shared.cast(), (leaves.cast(), frame));
                            values(fft.load(shared, at, Storage::Coalesced, this, group))
                        };
                        let other = memory.leaves.map(stored);
                        let other = other.or_else(|| Some(values(memory.entry?.load(group.node))));
                        stage::multiply_leaves(
                            channel,
                            &mut pairs,
                            other.as_deref(),
                            &twiddles,
                            leaf,
                            cyclic,
                        );
                        let terms = memory.addend.into_iter().flat_map(stored).flatten();
                        for (value, term) in pairs.as_flattened_mut().iter_mut().zip(terms) {
                            *value = channel.add(*value, term);
                        }
                    }
                    if matches!(action, Action::Inverse | Action::Multiply) {
                        stage::inverse(channel, &mut pairs, &twiddles, leaf, cyclic);
                    }
                }
            }
            let pairs: Vec<_> = pairs.into_iter().map(|pair| pair.map(T::element)).collect();
            match (to, &self.halves, memory.entry) {
                (Storage::Shared, Some(halves), _) => halves.store(fft, this, group, &pairs),
                (Storage::Coalesced, _, Some(entry)) => entry.store(group.node, &pairs),
                _ => {
                    fft.store((memory.shared.cast(), memory.target.cast()), to, this, group, &pairs)
                }
            }
        })
    }

    fn exchange(&self, fft: &BlockFft, stages: [Stage; 2], barrier: fn(Gpu)) {
        if let Some(halves) = &self.halves {
            halves.exchange(fft, stages, barrier);
        }
    }
}
