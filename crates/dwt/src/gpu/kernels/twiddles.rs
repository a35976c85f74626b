//! The twiddles of a thread's stage, in each channel.

use residuum_lanes::record::{Element, Global, Gpu, Val};
use residuum_lanes::{F32Lanes, Lanes, Number, U32Lanes};
use residuum_passes::tile::Tile;

use crate::arithmetic::channel::float::{self, Float};
use crate::arithmetic::channel::format::{Format, Native, Paired, Single};
use crate::arithmetic::channel::odd::{MAX_ODD, OddStage};
use crate::arithmetic::channel::prime::{Factor, Prime, odd_constant_angles};
use crate::arithmetic::channel::stage::MAX_RADIX;
use crate::arithmetic::channel::{Butterflies, Channel, Pair};
use crate::arithmetic::tree::Tree;
use crate::gpu::layout::tables::{FloatTwiddles, HEAP, first_children};

/// Finishes the twiddles once it is known whether the node is cyclic. The loads come earlier,
/// so that they overlap the wait at a barrier.
pub type Pending<C> = Box<dyn Fn(bool) -> [<C as Butterflies>::Twiddle; MAX_RADIX]>;

pub type Twiddle<T> = <<T as Twiddles>::Channel as Butterflies>::Twiddle;

/// A channel with its tables, for the sequences of one block.
pub trait Twiddles {
    type Element: Element + Default;
    type Channel: Channel;

    fn value(element: Val<Self::Element>) -> <Self::Channel as Channel>::Value;
    fn element(value: <Self::Channel as Channel>::Value) -> Val<Self::Element>;

    /// A twiddle from a table that holds it whole.
    fn twiddle(elements: [Val<Self::Element>; 2]) -> Twiddle<Self>;
    /// Off the cyclic branch, a second child's twiddle from the first's, if that is free.
    fn sibling(first: Twiddle<Self>) -> Option<Twiddle<Self>>;

    fn channel(&self) -> Self::Channel;
    fn leaf(&self) -> usize;
    fn odd_stage(&self, forward: bool, pairs: &mut Vec<Pair<<Self::Channel as Channel>::Value>>);
    /// Loads what the first `levels` levels of a stage need for `node`, counted in its sequence.
    fn load(
        &self,
        tile: &Tile,
        stage: usize,
        levels: u32,
        node: Val<u32>,
    ) -> Pending<Self::Channel>;
}

#[derive(Clone, Copy)]
pub struct FloatTables<'a> {
    pub tables: Global<u32>,
    pub offsets: &'a FloatTwiddles,
    pub root: Val<u32>,
}

pub struct Floats<'a, F>(pub FloatTables<'a>, pub F);

/// A format whose numbers each take one element of memory.
pub trait Stored: Format {
    type Element: Element + Default;

    fn value(element: Val<Self::Element>) -> Self::Real<Gpu>;
    fn element(value: Self::Real<Gpu>) -> Val<Self::Element>;
}

macro_rules! stored_in_64_bits {
    ($($format:ty),*) => {$(
        impl Stored for $format {
            type Element = i64;

            fn value(bits: Val<i64>) -> Self::Real<Gpu> {
                Self::from_bits(Gpu, bits)
            }

            fn element(value: Self::Real<Gpu>) -> Val<i64> {
                Self::bits(Gpu, value)
            }
        }
    )*};
}
stored_in_64_bits!(Native, Paired);

impl Stored for Single {
    type Element = u32;

    fn value(bits: Val<u32>) -> Val<f32> {
        bits.as_float_bits()
    }

    fn element(value: Val<f32>) -> Val<u32> {
        value.bits()
    }
}

impl<F: Stored> Twiddles for Floats<'_, F> {
    type Element = F::Element;
    type Channel = Float<Gpu, F>;

    fn value(bits: Val<F::Element>) -> F::Real<Gpu> {
        F::value(bits)
    }

    fn element(value: F::Real<Gpu>) -> Val<F::Element> {
        F::element(value)
    }

    fn twiddle(bits: [Val<F::Element>; 2]) -> Twiddle<Self> {
        bits.map(Self::value)
    }

    fn sibling([re, im]: Twiddle<Self>) -> Option<Twiddle<Self>> {
        Some([-im, re])
    }

    fn channel(&self) -> Float<Gpu, F> {
        Float(Gpu, self.1)
    }

    fn leaf(&self) -> usize {
        float::LEAF
    }

    fn odd_stage(&self, forward: bool, pairs: &mut Vec<Pair<F::Real<Gpu>>>) {
        let (channel, angles) = (self.channel(), float::odd_constants(pairs.len() as u32));
        let constants: Vec<_> = angles.into_iter().map(|angle| channel.constant(angle)).collect();
        macro_rules! by_length {
            ($($odd:literal)*) => {
                match (pairs.len(), self.0.offsets.is_cyclic) {
                    $(($odd, true) if const { $odd <= F::MAX_ODD } => match forward {
                        true => channel.odd_stage::<true, true, $odd>(pairs, &constants),
                        false => channel.odd_stage::<false, true, $odd>(pairs, &constants),
                    },
                    ($odd, false) if const { F::HAS_NEGACYCLIC } => match forward {
                        true => channel.odd_stage::<true, false, $odd>(pairs, &constants),
                        false => channel.odd_stage::<false, false, $odd>(pairs, &constants),
                    },)*
                    _ => unreachable!("no length has this odd factor"),
                }
            };
        }
        by_length!(3 5 7 9 11 13 15);
    }

    fn load(
        &self,
        tile: &Tile,
        stage: usize,
        levels: u32,
        node: Val<u32>,
    ) -> Pending<Float<Gpu, F>> {
        let FloatTables { tables, offsets, root } = self.0;
        let table = |start: u32| tables.offset(start.into()).cast::<F::Element>();
        let [paths, roots] = [&offsets.paths, &offsets.roots].map(|starts| table(starts[stage]));
        let stage = tile.stages[stage];
        let others = Gpu.u32(stage.nodes * stage.radix.ilog2());
        let variant = match offsets.is_cyclic || tile.roots == 1 {
            true => Gpu.u32(0).when(root.equals(Gpu.u32(0)), others),
            false => others,
        };
        let (paths, roots) = (paths.offset((node + variant) * 2), roots.offset(root * stage.radix));
        let path = |at| paths.load(2 * at * stage.nodes).map(Self::value);
        // A root's own path has no angle, and a pass with one root stores whole twiddles.
        let by_level: Vec<_> = (0..levels)
            .map(|level| (stage.nodes > 1 && tile.roots > 1).then(|| path(level)))
            .collect();
        let factors: Vec<_> = (0..)
            .zip(first_children(levels))
            .map(|(at, (level, _))| match tile.roots {
                1 => (path(at), None),
                _ => (roots.load(2 * at).map(Self::value), by_level[level as usize]),
            })
            .collect();
        let channel = self.channel();
        Box::new(move |cyclic| {
            if cyclic {
                return float::cyclic_twiddles().map(|twiddle| channel.constant(twiddle));
            }
            let products = factors
                .iter()
                .map(|&(first, path)| path.map_or(first, |path| channel.mul(first, path)));
            channel.twiddles(&products.collect::<Vec<_>>())
        })
    }
}

pub struct Residues {
    pub prime: Prime<Gpu>,
    /// This prime's part of the tables.
    pub tables: Global<u32>,
    pub stored_twiddles: u32,
    pub odd_constants: u32,
    pub tree: Tree,
    pub leaf: usize,
    pub root: Val<u32>,
}

impl Twiddles for Residues {
    type Element = u32;
    type Channel = Prime<Gpu>;

    fn value(element: Val<u32>) -> Val<u32> {
        element
    }

    fn element(value: Val<u32>) -> Val<u32> {
        value
    }

    fn twiddle([value, quotient]: [Val<u32>; 2]) -> Factor<Gpu> {
        Factor { value, quotient }
    }

    fn sibling(_: Factor<Gpu>) -> Option<Factor<Gpu>> {
        None
    }

    fn channel(&self) -> Prime<Gpu> {
        self.prime
    }

    fn leaf(&self) -> usize {
        self.leaf
    }

    fn odd_stage(&self, forward: bool, pairs: &mut Vec<Pair<Val<u32>>>) {
        let words = 2 * odd_constant_angles(self.tree).count() as u32;
        let two = |at| {
            let [a, b, c, d] = self.tables.load(self.odd_constants + at);
            [Factor { value: a, quotient: b }, Factor { value: c, quotient: d }]
        };
        let constants: Vec<_> = (0..words).step_by(4).flat_map(two).collect();
        let stage = match (self.tree.is_cyclic, forward) {
            (true, true) => Prime::forward_odd::<MAX_ODD>,
            (true, false) => Prime::inverse_odd::<MAX_ODD>,
            (false, true) => Prime::negacyclic_stage::<true>,
            (false, false) => Prime::negacyclic_stage::<false>,
        };
        stage(self.prime, pairs, &constants);
    }

    fn load(&self, tile: &Tile, stage: usize, levels: u32, node: Val<u32>) -> Pending<Prime<Gpu>> {
        let at = (self.root + tile.roots) * tile.stages[stage].nodes + node;
        let stored = (2 * tile.roots * tile.stages[stage].nodes) << levels <= self.stored_twiddles;
        let (size, start) = if stored { (2, HEAP) } else { (1, HEAP + self.stored_twiddles) };
        let mut words = vec![Gpu.u32(0); size];
        for level in 0..levels {
            let count = (size as u32) << level;
            let heap = self.tables.offset(at * count);
            match count {
                1 => words.extend(heap.load::<1>(start)),
                2 => words.extend(heap.load::<2>(start)),
                _ => words.extend((0..count).step_by(4).flat_map(|at| heap.load::<4>(start + at))),
            }
        }
        words.resize(size * MAX_RADIX, Gpu.u32(0));
        let prime = self.prime;
        Box::new(move |_| {
            std::array::from_fn(|at| match stored {
                true => Factor { value: words[2 * at], quotient: words[2 * at + 1] },
                false => prime.factor(words[at]),
            })
        })
    }
}
