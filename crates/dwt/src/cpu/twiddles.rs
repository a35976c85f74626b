//! The twiddles of a stage, fetched once for a node and then applied to each of its columns.
//!
//! `ROWS` says that they are the row pass's, and `CYCLIC` that the node is on the cyclic branch,
//! which in the row pass holds of lane 0 only.

use residuum_lanes::Number;
use residuum_lanes::simd::Simd;
use residuum_passes::walk::Nodes;

use super::stages::stage;
use super::tables::{Tables, Twiddle, Value};
use crate::arithmetic::channel::Pair;

/// Gives the twiddles of some nodes. In the rows of group 0, their numbers must have equally many
/// bits.
pub(super) struct TwiddleSource<
    'a,
    S: Simd,
    T: Tables<S>,
    const ROWS: bool,
    const CYCLIC: bool,
    const RADIX: usize,
> {
    simd: S,
    tables: &'a T,
    nodes: Nodes,
    /// For rows off the cyclic branch, what the twiddles of each level of the stage have in common.
    levels: [Option<T::Level>; 3],
}

/// One node's twiddles, as a heap.
pub(super) struct NodeTwiddles<S: Simd, T: Tables<S>, const CYCLIC: bool, const RADIX: usize> {
    channel: T::Channel,
    cyclic: S::Mask,
    pub heap: [Twiddle<S, T>; RADIX],
}

impl<'a, S: Simd, T: Tables<S>, const ROWS: bool, const CYCLIC: bool, const RADIX: usize>
    TwiddleSource<'a, S, T, ROWS, CYCLIC, RADIX>
{
    #[inline(always)]
    pub fn new(simd: S, tables: &'a T, nodes: Nodes) -> Self {
        let mut levels = [None; 3];
        for (below, level) in levels.iter_mut().enumerate() {
            if ROWS && !CYCLIC && 1 << below < RADIX {
                *level = Some(tables.row_level(
                    nodes.group,
                    nodes.depth + below as u32,
                    nodes.first << below,
                ));
            }
        }
        Self { simd, tables, nodes, levels }
    }

    /// The twiddles of the node with this `index` among them.
    #[inline(always)]
    pub fn at(&self, index: usize) -> NodeTwiddles<S, T, CYCLIC, RADIX> {
        let node = self.nodes.first + index;
        let mut heap = [self.twiddle(0, node); RADIX];
        // Written out, since the compiler finds the loop too long to unroll.
        macro_rules! children {
            ($($at:literal at $below:literal),*) => {$(
                if const { $at < RADIX } {
                    let child = (node << $below) + $at - (1 << $below);
                    heap[$at] = self.twiddle($below, child);
                    heap[$at + 1] = match T::sibling(heap[$at]) {
                        Some(second) if const { !CYCLIC || $at != 1 << $below } => second,
                        _ => self.twiddle($below, child + 1),
                    };
                }
            )*};
        }
        children!(2 at 1, 4 at 2, 6 at 2);
        NodeTwiddles {
            channel: self.tables.channel(),
            cyclic: cyclic_lanes::<S, ROWS>(self.simd),
            heap,
        }
    }

    /// The twiddle of a descendant so many levels `below`.
    #[inline(always)]
    fn twiddle(&self, below: usize, node: usize) -> Twiddle<S, T> {
        let (tables, depth) = (self.tables, self.nodes.depth + below as u32);
        if ROWS {
            let level = match self.levels[below] {
                Some(level) => level,
                None => tables.row_level(self.nodes.group, depth, node),
            };
            tables.row_twiddle(level, node)
        } else {
            tables.column_twiddle(depth, node)
        }
    }
}

impl<S: Simd, T: Tables<S>, const CYCLIC: bool, const RADIX: usize>
    NodeTwiddles<S, T, CYCLIC, RADIX>
{
    #[inline(always)]
    pub fn apply<const FORWARD: bool>(&self, pairs: &mut [Pair<Value<S, T>>; RADIX]) {
        if const { T::FUSES_LEVELS && !CYCLIC && RADIX >= 4 } {
            T::fused_stage::<FORWARD, RADIX>(self.channel, pairs, &self.heap);
        } else {
            stage::<S, _, FORWARD, CYCLIC, RADIX>(self.channel, pairs, &self.heap, self.cyclic);
        }
    }
}

/// The lanes in which a node 0 is on the cyclic branch: lane 0 of rows, or all of columns.
#[inline(always)]
pub(super) fn cyclic_lanes<S: Simd, const ROWS: bool>(simd: S) -> S::Mask {
    let mut is_cyclic = simd.slots(simd.i64(i64::from(!ROWS)));
    is_cyclic.as_mut()[0] = 1;
    simd.i64(0).less(simd.load(&is_cyclic))
}
