//! The order in which a processor visits the nodes along a line of memory: depth first, so that
//! small subtrees stay in the first-level cache.

/// What is taken through several stages before moving on: the least first-level cache.
pub const BLOCK_BYTES: usize = 32 << 10;

/// Where a walk goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// From the nodes to the bottom.
    Forward,
    /// From the bottom to the nodes.
    Inverse,
    /// Forward, and then inverse.
    RoundTrip,
}

/// Adjacent nodes of one depth, which lie one after another along a line.
#[derive(Clone, Copy, Debug)]
pub struct Nodes {
    /// Which trees the lanes are in, where codelets serve several. Group 0 has the cyclic branch.
    pub group: usize,
    /// The levels above these nodes.
    pub depth: u32,
    /// The number of the first node, within its depth.
    pub first: usize,
    /// The number of nodes.
    pub count: usize,
    /// The unit of the line at which the first node starts.
    pub start: usize,
    /// The units of each node: a power of two.
    pub units: usize,
}

impl Nodes {
    /// Whether the first node is on the cyclic branch.
    #[inline]
    pub fn starts_cyclic(&self) -> bool {
        self.group == 0 && self.first == 0
    }

    /// Takes the first `count` nodes away.
    #[inline]
    pub fn split_off(&mut self, count: usize) -> Self {
        let front = Self { count, ..*self };
        self.first += count;
        self.start += count * self.units;
        self.count -= count;
        front
    }

    /// All the nodes' descendants so many levels down.
    #[inline]
    pub fn below(&self, levels: u32) -> Self {
        let (first, count) = (self.first << levels, self.count << levels);
        Self { depth: self.depth + levels, first, count, units: self.units >> levels, ..*self }
    }
}

/// The loops that take one line's units through registers.
pub trait Codelets {
    /// The size of a unit, which is the least node that a stage leaves.
    const UNIT_BYTES: usize;
    /// The most levels in a stage: 1, 2 or 3.
    const LEVELS: u32;

    /// Takes each node through `levels` of butterflies, or of inverse butterflies.
    fn stage<const FORWARD: bool>(&mut self, nodes: Nodes, levels: u32);
    /// Whether there is work within the units.
    fn has_bottom(&self) -> bool;
    /// Does the work within units, on nodes of one unit.
    fn bottom(&mut self, nodes: Nodes);
}

/// Takes `nodes` through every level down to single units, or back, or both.
pub fn walk<C: Codelets>(codelets: &mut C, way: Way, nodes: Nodes) {
    let levels = nodes.units.ilog2();
    if levels == 0 {
        if codelets.has_bottom() {
            codelets.bottom(nodes);
        }
        return;
    }
    // Four levels go better as two and two than as three and one.
    let taken = if levels == 4 { 2 } else { levels }.min(C::LEVELS);
    if way != Way::Inverse {
        codelets.stage::<true>(nodes, taken);
    }
    if taken < levels || codelets.has_bottom() {
        let mut rest = nodes.below(taken);
        let batch = ((BLOCK_BYTES / C::UNIT_BYTES) >> rest.units.ilog2()).max(1);
        while rest.count > 0 {
            walk(codelets, way, rest.split_off(batch.min(rest.count)));
        }
    }
    if way != Way::Forward {
        codelets.stage::<false>(nodes, taken);
    }
}
