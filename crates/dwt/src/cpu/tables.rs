//! Each channel's twiddles and constants, in the forms that the two passes want.

use residuum_lanes::simd::Simd;
use residuum_lanes::{I64Lanes, Number, U32Lanes};

use super::tiling::{LEAF, RUN, Tiling};
use crate::arithmetic::channel::float::{self, Float};
use crate::arithmetic::channel::format::Format;
use crate::arithmetic::channel::odd::{MAX_ODD, OddStage};
use crate::arithmetic::channel::prime::{Factor, Prime};
use crate::arithmetic::channel::{Butterflies, Channel, Pair};
use crate::arithmetic::field::Field;
use crate::arithmetic::precise::root_of_unity;
use crate::arithmetic::tree::{Tree, Turn, path_angle};

pub(super) type Value<S, T> = <<T as Tables<S>>::Channel as Channel>::Value;
pub(super) type Twiddle<S, T> = <<T as Tables<S>>::Channel as Butterflies>::Twiddle;
pub(super) type OddConstant<S, T> = <<T as Tables<S>>::Channel as OddStage>::Constant;

pub(super) trait Tables<S: Simd>: Send + Sync {
    type Channel: OddStage<Value: Number<S>>;
    /// See [`row_level`](Self::row_level).
    type Level: Copy;
    /// The pairs in a leaf.
    const LEAF: usize;
    /// The largest stage worth compiling.
    const RADIX: usize;
    /// Whether the registers have room for a unit and its twiddles.
    const HOLDS_UNIT: bool = Self::RADIX == RUN;
    const MAX_ODD: usize = MAX_ODD;
    /// The least odd factor that has a stage below x^N + 1, if the channel has that tree.
    const LEAST_NEGACYCLIC_ODD: usize;
    /// Whether an odd-radix stage has only a constant for each mirrored pair, which registers can
    /// hold.
    const HOLDS_ODD_CONSTANTS: bool = false;
    /// Whether a stage takes its first two levels in one step.
    const FUSES_LEVELS: bool = false;

    fn value(simd: S, bits: S::I64) -> Value<S, Self>;
    fn bits(simd: S, value: Value<S, Self>) -> S::I64;

    fn channel(&self) -> Self::Channel;
    fn odd_constants(&self) -> &[OddConstant<S, Self>];
    /// The twiddle of a node of the whole tree, in every lane.
    fn column_twiddle(&self, depth: u32, node: usize) -> Twiddle<S, Self>;
    /// What the twiddles of `node` share with those of its depth whose numbers have as many bits.
    /// Both count from the root of each of a group's rows.
    fn row_level(&self, group: usize, depth: u32, node: usize) -> Self::Level;
    /// The twiddles of a node in each of a group's rows.
    fn row_twiddle(&self, level: Self::Level, node: usize) -> Twiddle<S, Self>;
    /// Off the cyclic branch, a second child's twiddle from the first's, if that is free.
    fn sibling(first: Twiddle<S, Self>) -> Option<Twiddle<S, Self>>;
    /// Tables with only the [columns' twiddles](Self::column_twiddle), for a tree with no odd
    /// factor whose node 1 of depth 1 has so many `pairs`.
    fn along_entries(&self, pairs: usize) -> Self;

    /// A stage of four or eight pairs off the cyclic branch, if the channel
    /// [has one](Self::FUSES_LEVELS).
    fn fused_stage<const FORWARD: bool, const RADIX: usize>(
        _: Self::Channel,
        _: &mut [Pair<Value<S, Self>>; RADIX],
        _: &[Twiddle<S, Self>; RADIX],
    ) {
        unreachable!("the channel does not fuse levels")
    }

    #[inline(always)]
    fn load(simd: S, slots: &S::Slots) -> Value<S, Self> {
        Self::value(simd, simd.load(slots))
    }

    #[inline(always)]
    fn stored(simd: S, value: Value<S, Self>) -> S::Slots {
        simd.slots(Self::bits(simd, value))
    }
}

/// The value with `lane(l)` in lane l.
pub(super) fn gather<S: Simd>(simd: S, lane: impl Fn(usize) -> i64) -> S::I64 {
    let mut slots = simd.slots(simd.i64(0));
    for (index, slot) in slots.as_mut().iter_mut().enumerate() {
        *slot = lane(index);
    }
    simd.load(&slots)
}

/// A row's twiddle is that of its root's first descendant at the depth, turned by the node's
/// [path](path_angle). On the cyclic branch's row, which is lane 0 of group 0, what the path turns
/// depends instead on how long ago the node left the cyclic branch: that is, on the length of its
/// number.
pub(super) struct FloatTables<S: Simd, F: Format> {
    simd: S,
    odd: usize,
    odd_constants: Vec<Pair<F::Real<S>>>,
    /// Node n of depth d is at `odd`·2^d + n.
    columns: Vec<Pair<i64>>,
    paths: Vec<Pair<i64>>,
    /// The depths of a row that have twiddles.
    depths: usize,
    /// `depths` entries for group 0 at each length below `depths`, then as many for each group.
    firsts: Vec<Pair<F::Real<S>>>,
}

impl<S: Simd, F: Format<Real<S>: Send + Sync>> FloatTables<S, F> {
    pub fn new(simd: S, tiling: &Tiling, tree: Tree) -> Self {
        let (odd, top) = (tiling.odd as u32, tiling.node_rows.ilog2());
        let root = |angle| root_of_unity(angle).map(F::encode);
        let depths = (tiling.columns() / float::LEAF).ilog2();
        let mut columns = vec![[0; 2]; tiling.odd];
        for depth in 0..top {
            columns.extend((0..odd << depth).map(|node| root(tree.twiddle_angle(depth, node))));
        }
        let mut firsts = Vec::new();
        let cyclic_groups = (0..depths).map(|length| (0, length));
        for (group, length) in cyclic_groups.chain((0..tiling.groups()).map(|group| (group, 0))) {
            firsts.extend((0..depths).map(|depth| {
                let angle = |row| match row as u32 {
                    0 if tree.is_cyclic => {
                        Turn { numerator: (4 << length) - 1, denominator: 4 << length }
                    }
                    row => tree.twiddle_angle(top + depth, row << depth),
                };
                let roots: Vec<_> =
                    (0..S::WIDTH).map(|lane| root(angle(group * S::WIDTH + lane))).collect();
                [0, 1].map(|part| F::from_bits(simd, gather(simd, |lane| roots[lane][part])))
            }));
        }
        Self {
            simd,
            odd: tiling.odd,
            odd_constants: float::odd_constants(odd)
                .iter()
                .map(|set| set.map(|x| F::constant(simd, x)))
                .collect(),
            columns,
            paths: (0..1 << (depths - 1)).map(|node| root(path_angle(depths - 1, node))).collect(),
            depths: depths as usize,
            firsts,
        }
    }

    #[inline(always)]
    fn splat(&self, [re, im]: Pair<i64>) -> Pair<F::Real<S>> {
        [F::from_bits(self.simd, self.simd.i64(re)), F::from_bits(self.simd, self.simd.i64(im))]
    }
}

impl<S: Simd, F: Format<Real<S>: Send + Sync>> Tables<S> for FloatTables<S, F> {
    type Channel = Float<S, F>;
    type Level = Pair<F::Real<S>>;
    const LEAF: usize = float::LEAF;
    /// Eight pairs would spill from the 16 registers of AVX2.
    const RADIX: usize = if S::WIDTH == 8 && F::MAX_RADIX >= 8 { 8 } else { 4 };
    const MAX_ODD: usize = F::MAX_ODD;
    const LEAST_NEGACYCLIC_ODD: usize = if F::HAS_NEGACYCLIC { 3 } else { usize::MAX };
    const HOLDS_ODD_CONSTANTS: bool = true;
    const FUSES_LEVELS: bool = true;

    #[inline(always)]
    fn value(simd: S, bits: S::I64) -> F::Real<S> {
        F::from_bits(simd, bits)
    }

    #[inline(always)]
    fn bits(simd: S, value: F::Real<S>) -> S::I64 {
        F::bits(simd, value)
    }

    #[inline(always)]
    fn channel(&self) -> Float<S, F> {
        Float(self.simd, F::default())
    }

    #[inline(always)]
    fn odd_constants(&self) -> &[OddConstant<S, Self>] {
        &self.odd_constants
    }

    #[inline(always)]
    fn column_twiddle(&self, depth: u32, node: usize) -> Pair<F::Real<S>> {
        self.splat(self.columns[(self.odd << depth) + node])
    }

    #[inline(always)]
    fn row_level(&self, group: usize, depth: u32, node: usize) -> Pair<F::Real<S>> {
        let length = (usize::BITS - node.leading_zeros()) as usize;
        let set = if group == 0 { length } else { self.depths + group };
        self.firsts[set * self.depths + depth as usize]
    }

    #[inline(always)]
    fn row_twiddle(&self, first: Pair<F::Real<S>>, node: usize) -> Pair<F::Real<S>> {
        self.channel().mul(first, self.splat(self.paths[node]))
    }

    #[inline(always)]
    fn sibling([re, im]: Pair<F::Real<S>>) -> Option<Pair<F::Real<S>>> {
        Some([-im, re])
    }

    fn along_entries(&self, pairs: usize) -> Self {
        let mut columns = vec![[0; 2]; 2 * pairs];
        for node in 1..pairs as u32 {
            let depth = node.ilog2() + 1;
            columns[((1 << depth) + node) as usize] =
                root_of_unity(Tree::BINARY.twiddle_angle(depth, node)).map(F::encode);
        }
        let (odd_constants, paths, firsts) = Default::default();
        Self { odd: 1, odd_constants, columns, paths, firsts, ..*self }
    }

    #[inline(always)]
    fn fused_stage<const FORWARD: bool, const RADIX: usize>(
        channel: Float<S, F>,
        pairs: &mut [Pair<F::Real<S>>; RADIX],
        twiddles: &[Pair<F::Real<S>>; RADIX],
    ) {
        if FORWARD {
            channel.forward_fused(pairs, twiddles)
        } else {
            channel.inverse_fused(pairs, twiddles)
        }
    }
}

/// Every twiddle is stored, as its Shoup quotient.
pub(super) struct PrimeTables<S: Simd> {
    simd: S,
    odd: usize,
    odd_constants: Vec<Factor<S>>,
    /// Node n of depth d is at `odd`·2^d + n.
    columns: Vec<u32>,
    /// The leaves of a row.
    leaves: usize,
    /// For each group a heap of `leaves` entries, with node n of depth d at 2^d + n.
    rows: Vec<S::U32>,
    field: Field,
    prime: Prime<S>,
}

impl<S: Simd> PrimeTables<S> {
    pub fn new(simd: S, tiling: &Tiling, tree: Tree, field: Field) -> Self {
        let circle = field.circle(tree, (tiling.words() / LEAF) as u32);
        let mut heap = circle.twiddle_quotients();
        let leaves = tiling.columns() / LEAF;
        let rows = (0..tiling.groups() * leaves)
            .map(|entry| {
                let (group, at) = (entry / leaves, (entry % leaves).max(1));
                let (depth, root) = (at.ilog2(), tiling.rows() + group * S::WIDTH);
                gather(simd, |lane| heap[((root + lane - 1) << depth) + at].into()).low()
            })
            .collect();
        heap.truncate(tiling.rows());
        heap.shrink_to_fit();
        let factor =
            |value| Factor { value: simd.u32(value), quotient: simd.u32(field.quotient(value)) };
        Self {
            simd,
            odd: tiling.odd,
            odd_constants: circle.odd_constants().into_iter().map(factor).collect(),
            columns: heap,
            leaves,
            rows,
            field,
            prime: Prime::new(simd, field.prime),
        }
    }
}

impl<S: Simd> Tables<S> for PrimeTables<S> {
    type Channel = Prime<S>;
    type Level = usize;
    const LEAF: usize = LEAF;
    /// Arithmetic bounds these butterflies, not loads and stores.
    const RADIX: usize = 4;
    const LEAST_NEGACYCLIC_ODD: usize = 1;

    #[inline(always)]
    fn value(_: S, bits: S::I64) -> S::U32 {
        bits.low()
    }

    #[inline(always)]
    fn bits(_: S, value: S::U32) -> S::I64 {
        value.widen()
    }

    #[inline(always)]
    fn channel(&self) -> Prime<S> {
        self.prime
    }

    #[inline(always)]
    fn odd_constants(&self) -> &[OddConstant<S, Self>] {
        &self.odd_constants
    }

    #[inline(always)]
    fn column_twiddle(&self, depth: u32, node: usize) -> Factor<S> {
        self.prime.factor(self.simd.u32(self.columns[(self.odd << depth) + node]))
    }

    #[inline(always)]
    fn row_level(&self, group: usize, depth: u32, _: usize) -> usize {
        group * self.leaves + (1 << depth)
    }

    #[inline(always)]
    fn row_twiddle(&self, start: usize, node: usize) -> Factor<S> {
        self.prime.factor(self.rows[start + node])
    }

    #[inline(always)]
    fn sibling(_: Factor<S>) -> Option<Factor<S>> {
        None
    }

    fn along_entries(&self, pairs: usize) -> Self {
        let columns = self.field.circle(Tree::BINARY, 4 * pairs as u32).twiddle_quotients();
        Self { odd: 1, odd_constants: Vec::new(), columns, rows: Vec::new(), ..*self }
    }
}
