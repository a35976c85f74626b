//! A transform in slabs, for several cards or for one that is too small.
//!
//! The column pass needs whole columns and the row pass whole rows. So the matrix is cut both ways,
//! and between the passes each column slab trades a *piece* with each row slab:
//!
//! ```text
//!   column slabs        row slabs
//!   ┌────┬────┐        ┌─────────┐
//!   │ a  │ b  │        │ a    b  │
//!   │    │    │   ⇄    ├─────────┤
//!   │ c  │ d  │        │ c    d  │
//!   └────┴────┘        └─────────┘
//! ```
//!
//! A slot is cut as the columns are. The carry is the one that never waits.

use std::fmt;
use std::ops::Range;

use residuum_device::{GpuInfo, Region};

use crate::arithmetic::encoding::Encoding;
use crate::gpu::kernels::limbs::LEAST_COLUMNS;
use crate::gpu::layout::matrix::{Extent, GpuLayout, Side};
use crate::gpu::layout::tuning::Tuning;

/// The bands that a row slab should have at least, so that unequal slabs differ little.
const BANDS_PER_SLAB: u32 = 4;

/// Where a matrix is cut. It is plain data.
#[derive(Clone, Debug)]
pub struct Slabs {
    /// With room for the largest slabs.
    pub layout: GpuLayout,
    pub rows: Vec<Range<u32>>,
    pub columns: Vec<Range<u32>>,
}

impl Slabs {
    /// The layout to cut, for so many row slabs. Unlike any other, it may outgrow `gpu`'s buffers.
    pub fn uncut(encoding: &Encoding, gpu: &GpuInfo, slabs: u32) -> Option<GpuLayout> {
        let gpu = GpuInfo { max_buffer_bytes: u64::MAX, ..gpu.clone() };
        let GpuLayout { tuning, rows, .. } = GpuLayout::new(encoding, &gpu, 1)?;
        // With the same bands on both sides the passes work in place.
        let most = (rows / slabs / BANDS_PER_SLAB).max(1);
        let band = tuning.bands[Side::Columns as usize].min(1 << most.ilog2());
        GpuLayout::with(encoding, &gpu, Tuning { bands: [band; 2], spin_limit: 0, ..tuning })
    }

    /// Cuts into at least two slabs each way, if there is enough to cut and they fit `gpu`'s buffers.
    pub fn new(mut layout: GpuLayout, slabs: Extent, gpu: &GpuInfo) -> Option<Self> {
        let rows = cut(layout.rows, layout.band(Side::Rows), slabs.rows)?;
        let columns = cut(layout.columns, LEAST_COLUMNS.max(layout.width()), slabs.columns)?;
        layout.held = Extent { rows: rows[0].end, columns: columns[0].end };
        (layout.largest_buffer_bytes() <= gpu.max_buffer_bytes).then_some(Self {
            layout,
            rows,
            columns,
        })
    }

    /// The layout for the card that holds the row slab and the column slab `index`.
    pub fn layout_of(&self, index: usize) -> GpuLayout {
        let mut own = self.layout.clone();
        own.held = Extent { rows: len(&self.rows[index]), columns: len(&self.columns[index]) };
        own
    }

    /// For each size of word, where the piece of a row slab and a column slab lies: in the column slab,
    /// which has it in one stretch, and in the row slab. The regions are of 64-bit words.
    pub fn pieces(&self, row: usize, column: usize) -> impl Iterator<Item = [Region; 2]> {
        let (layout, rows, columns) = (&self.layout, &self.rows[row], &self.columns[column]);
        let band = layout.band(Side::Rows) as usize;
        let (height, width) = (rows.len(), columns.len());
        let (all_rows, all_columns) = (layout.rows as usize, layout.columns as usize);
        // Each slab's rows and columns, and the piece's corner in it.
        let slabs = [
            (all_rows, width, [rows.start as usize, 0]),
            (height, all_columns, [0, columns.start as usize]),
        ];
        let sizes = [2, 1].into_iter().zip(layout.engine.channels_by_size().map(|it| it as usize));
        sizes.filter(|&(_, channels)| channels > 0).scan(0, move |before, (size, channels)| {
            let regions = slabs.map(|(rows, columns, [row, column])| Region {
                start: *before * rows * columns + (row * channels * columns + column * band) * size,
                run: band * width * size,
                runs: height / band * channels,
                pitch: band * columns * size,
            });
            *before += size * channels;
            Some(regions)
        })
    }

    /// The bytes of a transformed residue.
    pub fn matrix_bytes(&self) -> u64 {
        u64::from(self.layout.words()) * u64::from(self.layout.engine.word_bytes())
    }
}

impl fmt::Display for Slabs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} in {} slabs", self.layout, self.columns.len())
    }
}

fn len(range: &Range<u32>) -> u32 {
    range.end - range.start
}

/// `0..total` in `count` ranges of whole `unit`s, as even as can be and the longest first.
fn cut(total: u32, unit: u32, count: u32) -> Option<Vec<Range<u32>>> {
    let units = total / unit;
    let start = |index: u32| unit * (units / count * index + index.min(units % count));
    (2..=units).contains(&count).then(|| (0..count).map(|at| start(at)..start(at + 1)).collect())
}
