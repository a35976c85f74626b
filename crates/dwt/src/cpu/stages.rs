//! The twiddles of a stage, fetched once for a node and then applied to each of its columns.
//!
//! `ROWS` says that they are those of the rows, `FORWARD` that the stage descends, and `CYCLIC` that its
//! node is the cyclic branch, which among rows holds of lane 0 only.

use residuum_lanes::Number;
use residuum_lanes::simd::{MAX_WIDTH, Simd};
use residuum_passes::walk::Nodes;

use super::cyclic::PartlyCyclic;
use super::layout::RUN;
use super::tables::{Tables, Twiddle, Value, apply};
use crate::arithmetic::channel::Pair;

/// The most pairs that a stage holds.
const HELD: usize = 8;
const _: () = assert!(HELD == RUN && HELD == MAX_WIDTH);

/// The stages of `radix` pairs for some nodes. In the rows of group 0, the numbers of these must
/// have equally many bits.
pub(super) struct Stages<'a, S: Simd, T: Tables<S>, const ROWS: bool, const CYCLIC: bool> {
    simd: S,
    tables: &'a T,
    nodes: Nodes,
    radix: usize,
    /// For rows off the cyclic branch, each level of the stage.
    levels: [Option<T::Level>; 3],
}

/// One node's twiddles as a heap, each marked if it is the cyclic branch's.
pub(super) struct Stage<S: Simd, T: Tables<S>, const CYCLIC: bool> {
    pub channel: PartlyCyclic<S, T::Channel>,
    pub twiddles: [(Twiddle<S, T>, bool); HELD],
}

impl<'a, S: Simd, T: Tables<S>, const ROWS: bool, const CYCLIC: bool>
    Stages<'a, S, T, ROWS, CYCLIC>
{
    #[inline(always)]
    pub fn new(simd: S, tables: &'a T, nodes: Nodes, radix: usize) -> Self {
        let mut levels = [None; 3];
        for (below, level) in levels.iter_mut().enumerate() {
            if ROWS && !CYCLIC && 1 << below < radix {
                *level = Some(tables.row_level(
                    nodes.group,
                    nodes.depth + below as u32,
                    nodes.first << below,
                ));
            }
        }
        Self { simd, tables, nodes, radix, levels }
    }

    /// That of the node with this `index` among them.
    #[inline(always)]
    pub fn at(&self, index: usize) -> Stage<S, T, CYCLIC> {
        let node = self.nodes.first + index;
        let mut twiddles = [(self.twiddle(0, node), CYCLIC); HELD];
        // Written out, since the compiler finds the loop too long to unroll.
        macro_rules! children {
            ($($at:literal at $below:literal),*) => {$(
                if $at < self.radix {
                    let child = (node << $below) + $at - (1 << $below);
                    let (first, marked) = (self.twiddle($below, child), CYCLIC && $at == 1 << $below);
                    let second = match T::sibling(first) {
                        Some(second) if !marked => second,
                        _ => self.twiddle($below, child + 1),
                    };
                    [twiddles[$at], twiddles[$at + 1]] = [(first, marked), (second, false)];
                }
            )*};
        }
        children!(2 at 1, 4 at 2, 6 at 2);
        Stage { channel: partly_cyclic::<S, T, ROWS>(self.simd, self.tables), twiddles }
    }

    /// That of a descendant so many levels `below`.
    #[inline(always)]
    fn twiddle(&self, below: usize, node: usize) -> Twiddle<S, T> {
        let (tables, depth) = (self.tables, self.nodes.depth + below as u32);
        match self.levels[below] {
            Some(level) => tables.row_twiddle(level, node),
            None if ROWS => {
                tables.row_twiddle(tables.row_level(self.nodes.group, depth, node), node)
            }
            None => tables.column_twiddle(depth, node),
        }
    }
}

impl<S: Simd, T: Tables<S>, const CYCLIC: bool> Stage<S, T, CYCLIC> {
    #[inline(always)]
    pub fn apply<const FORWARD: bool>(&self, pairs: &mut [Pair<Value<S, T>>]) {
        if CYCLIC {
            return apply::<_, FORWARD>(self.channel, pairs, &self.twiddles);
        }
        let mut twiddles = [self.twiddles[0].0; HELD];
        for (plain, marked) in twiddles.iter_mut().zip(&self.twiddles) {
            *plain = marked.0;
        }
        T::apply::<FORWARD>(self.channel.channel, pairs, &twiddles);
    }
}

/// The channel in which a marked twiddle is the cyclic branch's: for lane 0 of rows, or for all of columns.
#[inline(always)]
pub(super) fn partly_cyclic<S: Simd, T: Tables<S>, const ROWS: bool>(
    simd: S,
    tables: &T,
) -> PartlyCyclic<S, T::Channel> {
    let mut is_cyclic = simd.slots(simd.i64(i64::from(!ROWS)));
    is_cyclic.as_mut()[0] = 1;
    PartlyCyclic { channel: tables.channel(), lanes: simd.i64(0).less(simd.load(&is_cyclic)) }
}
