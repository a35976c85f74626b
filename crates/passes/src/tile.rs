//! The data that one block works on, and its stages.
//!
//! A tile is `width` independent sequences of `length` points, kept in shared memory. In each stage
//! a thread takes a *group* of evenly spaced points through several levels of the tree, in place.

use residuum_lanes::record::Val;

/// One trip of the tile through the registers.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// The points in a group: odd for the top of the tree, and otherwise a power of two.
    pub radix: u32,
    /// The nodes in a sequence before this stage.
    pub nodes: u32,
    /// The distance between a group's points.
    pub stride: u32,
}

impl Stage {
    /// Whether this is the odd-radix stage.
    pub fn is_odd(&self) -> bool {
        self.radix % 2 == 1
    }
}

/// The shape of a block's work.
#[derive(Clone, Debug)]
pub struct Tile {
    /// The points in a sequence.
    pub length: u32,
    /// The number of sequences.
    pub width: u32,
    /// The nodes of the whole tree at the depth where a sequence starts.
    pub roots: u32,
    /// The threads of the block.
    pub threads: u32,
    /// The stages, from the top of the tree down.
    pub stages: Vec<Stage>,
    /// The positions between two gaps in shared memory.
    pub gap_after: u32,
}

impl Tile {
    /// Divides the levels evenly among the fewest stages of at most `max_radix`, and makes the last
    /// one at least `last_radix`.
    pub fn new(
        length: u32,
        width: u32,
        roots: u32,
        threads: u32,
        [max_radix, last_radix]: [u32; 2],
    ) -> Self {
        let mut levels = length.trailing_zeros();
        let odd = length >> levels;
        let mut radices = Vec::new();
        while levels > 0 {
            let least = if radices.is_empty() { last_radix.ilog2() } else { 0 };
            let taken = levels.div_ceil(levels.div_ceil(max_radix.ilog2())).max(least);
            radices.push(1 << taken);
            levels -= taken;
        }
        radices.extend((odd > 1).then_some(odd));
        let stages = radices.into_iter().rev().scan(1, |nodes, radix| {
            let stage = Stage { radix, nodes: *nodes, stride: length / *nodes / radix };
            *nodes *= radix;
            Some(stage)
        });
        let stages: Vec<_> = stages.collect();
        let gap_after = stages[stages.len() - 1].radix;
        Self { length, width, roots, threads, stages, gap_after }
    }

    /// The lowest stage.
    pub fn last_stage(&self) -> Stage {
        self.stages[self.stages.len() - 1]
    }

    /// The groups of a stage, in all sequences.
    pub fn groups(&self, stage: Stage) -> u32 {
        self.length / stage.radix * self.width
    }

    /// The shared memory that the tile takes, for points of this size.
    pub fn shared_bytes(&self, point_bytes: u32) -> u32 {
        (self.padded(point_bytes).points * point_bytes).next_multiple_of(16)
    }

    /// Where the tile lies in shared memory, for points of this size.
    ///
    /// One access moves 128 bytes without conflict if they fall in different banks. A gap after
    /// each group of the last stage spreads that stage's threads, and the sequences start in
    /// evenly spaced banks.
    pub fn padded(&self, point_bytes: u32) -> Padded {
        let (banks, gap_after) = (128 / point_bytes, self.gap_after);
        let filled = self.length + self.length / gap_after;
        let skew = (banks / self.width).max(1);
        let pitch = match self.width {
            1 => filled,
            _ => (filled - skew.min(filled)).next_multiple_of(2 * skew) + skew,
        };
        Padded {
            positions: Axis { run: gap_after, inner: 1, outer: gap_after + 1 },
            pitch,
            points: pitch * self.width,
        }
    }
}

/// The layout of a tile in shared memory, in points.
#[derive(Clone, Copy)]
pub struct Padded {
    /// The offsets along a sequence.
    pub positions: Axis,
    /// The distance between sequences.
    pub pitch: u32,
    /// The points that the tile takes, with its gaps.
    pub points: u32,
}

/// A map from indices to offsets: runs of `run` indices lie `inner` apart, and runs `outer` apart.
///
/// Kernels add the offset of a constant index to that of a thread's own. That is right unless
/// their places within a run add up to `run` or more.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// The indices in a run.
    pub run: u32,
    /// The distance within a run.
    pub inner: u32,
    /// The distance between runs.
    pub outer: u32,
}

impl Axis {
    /// Every index `step` from the last.
    pub fn evenly(step: u32) -> Self {
        Self { run: 1, inner: 0, outer: step }
    }

    /// The offset of a constant index.
    pub fn of(self, index: u32) -> u32 {
        index / self.run * self.outer + index % self.run * self.inner
    }

    /// The offset of a thread's index.
    pub fn at(self, index: Val<u32>) -> Val<u32> {
        index * self.inner + index / self.run * self.outer.wrapping_sub(self.run * self.inner)
    }
}
