//! How a thread comes by the twiddles of its stage, in each channel.

use residuum_lanes::record::{Element, Global, Gpu, Val};
use residuum_lanes::{Lanes, Number};

use super::tables::{FloatTwiddles, HEAP};
use super::tile::Tile;
use crate::channel::Channel;
use crate::channel::float::{self, Float};
use crate::channel::prime::{Factor, Prime};
use crate::channel::stage::MAX_RADIX;

/// Finishes the twiddles once it is known whether the node is the spine. The loads come earlier,
/// so that they overlap the wait at a barrier.
pub(super) type Pending<C> = Box<dyn Fn(bool) -> [<C as Channel>::Twiddle; MAX_RADIX]>;

/// A channel with its tables, for the sequences of one block.
pub(super) trait Twiddles {
    type Element: Element;
    type Channel: Channel<Value = Val<Self::Element>>;

    fn channel(&self) -> Self::Channel;
    fn leaf(&self) -> usize;
    fn odd_constants(&self, odd: u32) -> Vec<[<Self::Channel as Channel>::Constant; 4]>;
    /// Loads what the first `levels` levels of a stage need for `node`, counted in its sequence.
    fn load(
        &self,
        tile: &Tile,
        stage: usize,
        levels: u32,
        node: Val<u32>,
    ) -> Pending<Self::Channel>;
}

pub(super) struct Floats<'a> {
    pub tables: Global<u32>,
    pub offsets: &'a FloatTwiddles,
    pub root: Val<u32>,
}

impl Twiddles for Floats<'_> {
    type Element = f64;
    type Channel = Float<Gpu>;

    fn channel(&self) -> Float<Gpu> {
        Float(Gpu)
    }

    fn leaf(&self) -> usize {
        float::LEAF
    }

    fn odd_constants(&self, odd: u32) -> Vec<[Val<f64>; 4]> {
        float::odd_constants(odd).into_iter().map(|angle| angle.map(Val::from)).collect()
    }

    fn load(&self, tile: &Tile, stage: usize, levels: u32, node: Val<u32>) -> Pending<Float<Gpu>> {
        let table = |start: u32| self.tables.offset(start.into()).cast::<f64>();
        let (start, stage) = (self.offsets.stages[stage], tile.stages[stage]);
        let variant = Gpu
            .u32(0)
            .when(self.root.equals(Gpu.u32(0)), Gpu.u32(stage.nodes * stage.radix.ilog2()));
        let paths = table(start).offset((node + variant) * 2);
        let roots = table(self.offsets.roots).offset(self.root * (2 * tile.length.ilog2()));
        let factors: Vec<Vec<_>> = (0..levels)
            .map(|level| {
                // A root's own path has no angle, and the spine as root has no factor.
                let path = (stage.nodes > 1 || tile.roots == 1)
                    .then(|| paths.load(2 * level * stage.nodes));
                let root = (tile.roots > 1).then(|| roots.load(2 * (stage.nodes.ilog2() + level)));
                path.into_iter().chain(root).collect()
            })
            .collect();
        Box::new(move |spine| {
            let channel = Float(Gpu);
            if spine {
                return float::spine_twiddles().map(|twiddle| channel.constant(twiddle));
            }
            let product =
                |factors: &Vec<_>| factors.iter().copied().reduce(|a, b| channel.mul(a, b));
            channel.twiddles(&factors.iter().filter_map(product).collect::<Vec<_>>())
        })
    }
}

pub(super) struct Residues<'a> {
    pub prime: Prime<Gpu>,
    /// This prime's part of the tables.
    pub tables: Global<u32>,
    pub odd_constants: &'a [[[u32; 2]; 4]],
    pub leaf: usize,
    pub root: Val<u32>,
}

impl Twiddles for Residues<'_> {
    type Element = u32;
    type Channel = Prime<Gpu>;

    fn channel(&self) -> Prime<Gpu> {
        self.prime
    }

    fn leaf(&self) -> usize {
        self.leaf
    }

    fn odd_constants(&self, _: u32) -> Vec<[Factor<Gpu>; 4]> {
        let factor =
            |[value, quotient]: [u32; 2]| Factor { value: value.into(), quotient: quotient.into() };
        self.odd_constants.iter().map(|angle| angle.map(factor)).collect()
    }

    fn load(&self, tile: &Tile, stage: usize, levels: u32, node: Val<u32>) -> Pending<Prime<Gpu>> {
        let at = (self.root + tile.roots) * tile.stages[stage].nodes + node;
        let mut quotients = [Gpu.u32(0); MAX_RADIX];
        for level in 0..levels {
            let heap = self.tables.offset(at << level);
            let loaded = match level {
                0 => heap.load::<1>(HEAP).to_vec(),
                1 => heap.load::<2>(HEAP).to_vec(),
                2 => heap.load::<4>(HEAP).to_vec(),
                _ => heap.load::<8>(HEAP).to_vec(),
            };
            quotients[1 << level..2 << level].copy_from_slice(&loaded);
        }
        let prime = self.prime;
        Box::new(move |_| quotients.map(|quotient| prime.factor(quotient)))
    }
}
