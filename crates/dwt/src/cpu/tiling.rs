//! Where each word lies in memory.
//!
//! The N words are R *rows* of M pairs: row r pairs the words r·M + c and N/2 + r·M + c. With W
//! lanes, lane l holds the columns c = l·M/W + j. So in the column pass every lane has the same
//! twiddles, and carries move from one vector to the next, never across lanes.
//!
//! A *unit* is one row at [`RUN`] adjacent j, and a *tile* is the units of all rows at those j,
//! stored together. The column pass takes a tile at a time. It ends by transposing each *group* of W
//! adjacent units and splitting its rows in W: then the lanes lie across the group's rows, and its
//! unit l holds node l of each. The row pass takes a *line* at a time, which is the same unit of
//! every tile. Both work in place.
//!
//! ```text
//!           top node 0                top node 1
//! tile 0    row 0  row 1  …  (gap)    row 2^a  …  (gap)    j = 0 to 7
//! tile 1    row 0  row 1  …  (gap)    row 2^a  …  (gap)    j = 8 to 15
//! ```
//!
//! The gaps make the distances between top nodes and between tiles odd, which spreads them over
//! the cache's sets.

use std::ops::Range;

use residuum_lanes::simd::Simd;

use crate::arithmetic::channel::Pair;
use crate::arithmetic::channel::prime::MAX_LEAF;

/// The columns of a tile, in each lane.
pub(super) const RUN: usize = 8;

/// The pairs in a leaf of the prime channels. Smaller leaves save no work, and need more twiddles.
pub const LEAF: usize = RUN;
const _: () = assert!(LEAF == MAX_LEAF, "an encoding may come with any larger leaf");

pub(super) type Unit<S> = [Pair<<S as Simd>::Slots>; RUN];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tiling {
    pub lanes: usize,
    pub odd: usize,
    /// The rows under each top node: a power of two, and at least `lanes`.
    pub node_rows: usize,
    /// A power of two.
    pub tiles: usize,
}

impl Tiling {
    pub fn rows(&self) -> usize {
        self.odd * self.node_rows
    }

    pub fn columns(&self) -> usize {
        self.lanes * self.tiles * RUN
    }

    pub fn words(&self) -> usize {
        2 * self.rows() * self.columns()
    }

    pub fn groups(&self) -> usize {
        self.rows() / self.lanes
    }

    /// The units from one top node to the next.
    pub fn node_pitch(&self) -> usize {
        self.node_rows + 1
    }

    /// The units from one tile to the next.
    pub fn pitch(&self) -> usize {
        self.odd * self.node_pitch()
    }

    /// The unit of a tile that holds `row`.
    pub fn position(&self, row: usize) -> usize {
        row + (row >> self.node_rows.ilog2())
    }

    /// The units of a tile that these `rows` take, with the gaps after them.
    pub fn span(&self, rows: &Range<usize>) -> usize {
        self.position(rows.end) - self.position(rows.start)
    }

    pub fn unit_bytes(&self) -> usize {
        2 * RUN * self.lanes * size_of::<i64>()
    }

    /// The bytes of one channel, or of one residue's digits.
    pub fn bytes(&self) -> usize {
        self.tiles * self.pitch() * self.unit_bytes()
    }

    /// How far from its row's start the word in this lane and half of the vector `j` lies.
    pub fn offset(&self, j: usize, half: usize, lane: usize) -> usize {
        half * self.words() / 2 + lane * self.tiles * RUN + j
    }

    /// Every word with its place among a buffer's 64-bit slots, a row's unit at a time.
    pub fn places(self) -> impl Iterator<Item = (usize, usize)> {
        let units =
            (0..self.rows()).flat_map(move |row| (0..self.tiles).map(move |tile| (row, tile)));
        units.flat_map(move |(row, tile)| {
            let unit = (tile * self.pitch() + self.position(row)) * 2 * RUN;
            (0..2 * RUN).flat_map(move |vector| {
                let word = move |lane| {
                    row * self.columns() + self.offset(tile * RUN + vector / 2, vector % 2, lane)
                };
                (0..self.lanes).map(move |lane| (word(lane), (unit + vector) * self.lanes + lane))
            })
        })
    }

    /// The tile that holds `word`, and its place among the tile's 64-bit slots.
    pub fn locate(&self, word: usize) -> (usize, usize) {
        let (half, word) = (word / (self.words() / 2), word % (self.words() / 2));
        let (row, column) = (word / self.columns(), word % self.columns());
        let (lane, j) = (column / (self.tiles * RUN), column % (self.tiles * RUN));
        (j / RUN, ((self.position(row) * RUN + j % RUN) * 2 + half) * self.lanes + lane)
    }
}
