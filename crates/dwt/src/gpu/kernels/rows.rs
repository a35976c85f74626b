//! The row pass, and the middle passes that come before and after it when rows are long.
//!
//! A block holds one channel, and each kind of channel has its own kernel. The kernels take the
//! tables, the transformed residue, for a product the other operand, the
//! [slab's start](KernelGenerator::slab_start), and the number of the launch's first block.

use residuum_lanes::record::{Global, Gpu, Kernel, Val};
use residuum_lanes::{Lanes, Number};

use super::KernelGenerator;
use super::channel::{Memory, TileChannel, float_channel};
use super::halves::Halves;
use super::twiddles::FloatTables;
use crate::gpu::layout::matrix::{Kind, Side};
use residuum_passes::block_fft::{Action, BlockChannel, BlockFft, Frame, Halo, Storage};
use residuum_passes::tile::{Axis, Tile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowPass {
    Square,
    Multiply,
    MiddleForward,
    MiddleInverse,
}

impl RowPass {
    fn is_middle(self) -> bool {
        matches!(self, Self::MiddleForward | Self::MiddleInverse)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Square => "rows_square",
            Self::Multiply => "rows_multiply",
            Self::MiddleForward => "middle_forward",
            Self::MiddleInverse => "middle_inverse",
        }
    }
}

impl KernelGenerator<'_> {
    /// The kernels of a pass in their order, each with its blocks.
    ///
    /// Where there are two, the second does not need the first's results, and fills the units that
    /// the first leaves idle as it ends. It waits for the first at its own end, so that the next
    /// pass has only one kernel to wait for.
    pub fn row_kernels(&self, pass: RowPass) -> impl Iterator<Item = (Kernel, u32)> {
        let layout = self.layout;
        let count = Kind::all_of(layout.engine).count();
        Kind::all_of(layout.engine).enumerate().map(move |(order, kind)| {
            let (leads, follows) = (order + 1 < count, order > 0);
            let tiles = layout.row_tiles(kind);
            let tile = tiles.middle.as_ref().filter(|_| pass.is_middle()).unwrap_or(&tiles.row);
            let suffix = if kind == Kind::Float { "float" } else { "primes" };
            let name = format!("{}_{suffix}", pass.name());
            let kernel =
                Kernel::record(&name, tile.threads, layout.tuning.rows(kind).resident, |gpu| {
                    if !follows {
                        gpu.await_predecessor();
                    }
                    if leads {
                        gpu.release_successor();
                    }
                    self.record_rows(pass, kind, tile);
                    if follows {
                        gpu.await_predecessor();
                    }
                });
            (kernel, kind.channels(layout.engine) * self.blocks_per_channel(tile))
        })
    }

    fn blocks_per_channel(&self, tile: &Tile) -> u32 {
        self.layout.held.rows * self.layout.columns / (tile.length * tile.width)
    }

    fn record_rows(&self, pass: RowPass, kind: Kind, tile: &Tile) {
        let (tables, work) = (Gpu.input::<u32>(), Gpu.buffer::<u32>());
        let other = if pass == RowPass::Multiply { Gpu.buffer() } else { work };
        let first_row = self.slab_start();
        let (block, each) = (Gpu.block() + Gpu.parameter::<u32>(), self.blocks_per_channel(tile));
        let in_halves = self.layout.tuning.rows(kind).low_shared;
        let shared = Gpu.shared::<u32>(self.layout.row_bytes(kind, tile) / 4);
        let (fft, root) = self.row_fft(pass, tile, first_row, block % each);
        let channel = |stored: Global<u32>| -> Box<dyn BlockChannel> {
            match kind {
                Kind::Float => {
                    let offsets = if pass.is_middle() {
                        &self.tables.middle_twiddles
                    } else {
                        &self.tables.row_twiddles
                    };
                    let floats = FloatTables { tables, offsets, root };
                    let (shared, operands) = (shared.cast(), [stored, other].map(Global::cast));
                    let halves = in_halves.then(|| Halves::new(tile, shared, Gpu.i64(0)));
                    float_channel(self.encoding.engine, floats, Memory { shared, halves, operands })
                }
                Kind::Primes => {
                    let (slab, index) = (self.layout.row_slab(), block / each);
                    let operands = [stored, other].map(|work| self.stored_prime(slab, work, index));
                    let halves = in_halves.then(|| Halves::new(tile, shared, Gpu.u32(0)));
                    let (twiddles, memory) =
                        (self.residues(tables, index, root), Memory { shared, halves, operands });
                    Box::new(TileChannel { twiddles, memory })
                }
            }
        };
        let (own, stages) = (channel(work), tile.stages.len());
        let product = |action| {
            fft.forward(&*own, Storage::Natural, action, Storage::Shared);
            fft.inverse(&*own, stages - 1, Storage::Shared, Storage::Natural);
        };
        match pass {
            RowPass::Square => product(Action::Square),
            RowPass::Multiply => {
                // Each thread reads back only the leaves that it wrote itself.
                fft.forward(
                    &*channel(other),
                    Storage::Natural,
                    Action::ToLeaves,
                    Storage::Coalesced,
                );
                Gpu.barrier();
                product(Action::Multiply);
            }
            RowPass::MiddleForward => {
                fft.forward(&*own, Storage::Natural, Action::Forward, Storage::Natural)
            }
            RowPass::MiddleInverse => {
                fft.inverse(&*own, stages, Storage::Natural, Storage::Natural)
            }
        }
    }

    /// The tile of a channel's block `number`, and the node at which its sequences start.
    fn row_fft<'a>(
        &self,
        pass: RowPass,
        tile: &'a Tile,
        first_row: Val<u32>,
        number: Val<u32>,
    ) -> (BlockFft<'a>, Val<u32>) {
        let (layout, slab) = (self.layout, self.layout.row_slab());
        // Neighbouring blocks take the rows of one band, whose pairs share cache lines.
        let (held_row, part) = (number % slab.rows, number / slab.rows);
        let row = held_row + first_row;
        // The column pass stores its nodes coalesced.
        let radix = layout.column_tile.last_stage().radix;
        let node = row % (layout.rows / radix) * radix + row / (layout.rows / radix);
        let row_length = layout.tuning.row_length;
        let (column, span, root) = match pass.is_middle() {
            true => (part * tile.width, row_length, node),
            false => (part * row_length, 1, node * layout.tuning.middle_length + part),
        };
        let is_last = !layout.has_middle() || pass == RowPass::MiddleInverse;
        let frames = [Side::Rows, if is_last { Side::Columns } else { Side::Rows }].map(|side| {
            let columns = layout.column_axis(side);
            Frame {
                origin: layout.row_axis(slab, side).at(held_row)
                    + columns.at(column)
                    + layout.side_origin(slab, side),
                positions: if span == 1 { columns } else { Axis::evenly(columns.of(span)) },
                sequences: columns,
            }
        });
        let distance = layout.column_axis(Side::Columns).of(layout.columns);
        let halo = (is_last && !layout.is_split()).then_some(Halo {
            column,
            span,
            width: layout.width(),
            distance,
        });
        (
            BlockFft {
                tile,
                frames,
                halo,
                is_cyclic: root.equals(Gpu.u32(0)),
                dependent_launch: layout.tuning.dependent_launch,
                cache: layout.cache(),
            },
            root,
        )
    }
}
