//! How kernels find their leaves in a ring's [table](crate::gpu::layout::table).

use residuum_lanes::record::{Element, Global, Gpu, Val};

use crate::arithmetic::channel::Pair;
use crate::gpu::layout::table::{REGION_UNIT, Regions};

/// One buffer of the table.
#[derive(Clone, Copy)]
pub struct TableBuffer {
    words: Global<i64>,
    /// The number of its first region.
    first: Val<u32>,
    entries: Val<u32>,
    regions: Regions,
}

impl TableBuffer {
    /// Declares the parameters: the buffer, its first region, and the table's entries.
    pub fn declare(regions: Regions) -> Self {
        Self { words: Gpu.buffer(), first: Gpu.parameter(), entries: Gpu.parameter(), regions }
    }

    /// The leaf at a `place` of a `region`, in entry 0.
    pub fn leaf(self, region: Val<u32>, place: Val<u32>) -> Global<i64> {
        let Regions { leaf_words, chunk, .. } = self.regions;
        let units = (region - self.first)
            * self.entries
            * (self.regions.leaves() * leaf_words / REGION_UNIT);
        let start = (0..REGION_UNIT).fold(self.words, |words, _| words.offset(units));
        start.offset((place / chunk * chunk * self.entries + place % chunk) * leaf_words)
    }

    /// The words from one entry's leaf to the next entry's.
    pub fn entry_step(self) -> u32 {
        self.regions.chunk * self.regions.leaf_words
    }
}

/// One entry, as a block of the row pass sees it.
#[derive(Clone, Copy)]
pub struct Entry {
    pub table: TableBuffer,
    pub region: Val<u32>,
    pub number: Val<u32>,
}

impl Entry {
    /// The pairs of a `group` of the last stage.
    pub fn load<E: Element>(self, group: Val<u32>) -> Vec<Pair<Val<E>>> {
        let two = |(leaf, at): (Global<E>, u32)| {
            let [a, b, c, d] = leaf.load(at);
            [[a, b], [c, d]]
        };
        self.places(group).flat_map(two).collect()
    }

    pub fn store<E: Element>(self, group: Val<u32>, pairs: &[Pair<Val<E>>]) {
        for ((leaf, at), two) in self.places(group).zip(pairs.chunks(2)) {
            leaf.store(at, [two[0][0], two[0][1], two[1][0], two[1][1]]);
        }
    }

    /// Where each two pairs of a group lie.
    fn places<E: Element>(self, group: Val<u32>) -> impl Iterator<Item = (Global<E>, u32)> {
        let (table, Regions { leaf, leaf_words, groups, group_leaves, .. }) =
            (self.table, self.table.regions);
        let first = table.leaf(self.region, group).offset(self.number * table.entry_step());
        (0..group_leaves).flat_map(move |index| {
            let start = first.offset(table.entries * (index * groups * leaf_words)).cast();
            (0..2 * leaf).step_by(4).map(move |at| (start, at))
        })
    }
}
