//! The row pass, and the middle passes that come before and after it when rows are long.
//!
//! A block holds one channel, and each kind of channel has its own kernel. The kernels take the
//! tables, the target matrix, the [factors](RowPass::factors), a table's buffer and entry if it uses
//! one, the slab's first row if the matrix is split, and the number of the launch's first block.

use residuum_lanes::record::{Global, Gpu, Kernel, Val};
use residuum_lanes::{Lanes, Number};
use residuum_passes::block_fft::{Action, BlockChannel, BlockFft, Frame, Halo, Storage};
use residuum_passes::tile::{Axis, Tile};

use super::KernelGenerator;
use super::channel::{Memory, TileChannel, float_channel};
use super::table::{Entry, TableBuffer};
use super::twiddles::FloatTables;
use crate::gpu::layout::matrix::{Kind, Side};
use crate::gpu::layout::tables::Tables;
use crate::gpu::layout::tuning::BlockShape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowPass {
    /// If the layout works in place, the target must be the factor.
    Square,
    /// Squares a factor of one or two terms, into any target.
    SquareSum,
    /// Takes the first factor to its leaves, which wait in the target while they are likely to stay
    /// in the cache, and multiplies the second by them. So the target is no term of the second.
    Multiply,
    /// Stores the leaves of the first factor.
    Transform,
    /// Multiplies the first factor by leaves that `Transform` stored.
    MultiplyKept,
    /// `SquareSum` plus a `MultiplyKept` of two more factors. The square's leaves wait in the target.
    SquareAndAdd,
    /// `Multiply` plus a `MultiplyKept` of two more factors.
    MultiplyAndAdd,
    MiddleForward,
    MiddleInverse,
    /// Stores the leaves of the first factor in an entry of the table.
    Store,
    /// Multiplies the first factor by an entry.
    MultiplyStored,
    /// Takes an entry that holds products back from its leaves. It ignores its factor.
    Load,
}

impl RowPass {
    /// The passes that take an entry of a table.
    pub const OF_TABLE: [Self; 3] = [Self::Store, Self::MultiplyStored, Self::Load];

    /// For each factor that the pass takes as a matrix, whether a second matrix and its
    /// [sign](super::channel::sign_word) follow.
    pub fn factors(self) -> &'static [bool] {
        match self {
            Self::SquareSum => &[true],
            Self::Multiply => &[true, true],
            Self::MultiplyKept => &[true, false],
            Self::SquareAndAdd => &[true, false, false],
            Self::MultiplyAndAdd => &[true, true, false, false],
            _ => &[false],
        }
    }

    fn adds(self) -> bool {
        matches!(self, Self::SquareAndAdd | Self::MultiplyAndAdd)
    }

    fn is_middle(self) -> bool {
        matches!(self, Self::MiddleForward | Self::MiddleInverse)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Square => "rows_square",
            Self::SquareSum => "rows_square_sum",
            Self::Multiply => "rows_multiply",
            Self::Transform => "rows_transform",
            Self::MultiplyKept => "rows_multiply_kept",
            Self::SquareAndAdd => "rows_square_and_add",
            Self::MultiplyAndAdd => "rows_multiply_and_add",
            Self::MiddleForward => "middle_forward",
            Self::MiddleInverse => "middle_inverse",
            Self::Store => "rows_store",
            Self::MultiplyStored => "rows_multiply_stored",
            Self::Load => "rows_load",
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
            let name = format!("{}_{}", pass.name(), kind.name());
            // With a squaring's registers, sixteen pairs of a prime and their kept leaves spill.
            let BlockShape { radix, mut resident, .. } = layout.tuning.rows(kind);
            let takes_leaves = matches!(pass, RowPass::MultiplyKept | RowPass::MultiplyStored);
            if (takes_leaves || pass.adds()) && kind == Kind::Primes && radix == 16 {
                resident -= resident / 3;
            }
            // So do floats that also take an addend.
            if pass.adds() && kind == Kind::Float {
                resident -= resident / 5;
            }
            let kernel = Kernel::record(&name, tile.threads, resident, |gpu| {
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
            let channels = layout.tuning.batch * kind.channels(layout.engine);
            (kernel, channels * self.blocks_per_channel(tile))
        })
    }

    fn blocks_per_channel(&self, tile: &Tile) -> u32 {
        self.layout.held.rows * self.layout.columns / (tile.length * tile.width)
    }

    fn record_rows(&self, pass: RowPass, kind: Kind, tile: &Tile) {
        let (layout, each) = (self.layout, self.blocks_per_channel(tile));
        let (tables, target) = (Gpu.input::<u32>(), Gpu.buffer::<u32>());
        let factor =
            |&is_sum: &bool| (Gpu.buffer(), is_sum.then(|| (Gpu.buffer(), Gpu.parameter())));
        let factors: Vec<_> = pass.factors().iter().map(factor).collect();
        let (first, last) = (factors[0], factors[factors.len() - 1]);
        let target = if pass == RowPass::Square && layout.is_in_place() { first.0 } else { target };
        let table = RowPass::OF_TABLE
            .contains(&pass)
            .then(|| (TableBuffer::declare(layout.regions(kind)), Gpu.parameter()));
        let first_row = self.slab_start();
        let (member, block) = self.member(kind.channels(layout.engine) * each);
        let entry = table.map(|(table, number)| Entry { table, region: block, number });
        let shared = Gpu.shared::<u32>(layout.row_bytes(kind, tile) / 4);
        let (fft, root) = self.row_fft(pass, tile, first_row, block % each);

        let own = |matrix: Global<u32>| {
            let matrix = member.of(matrix, layout.matrix_len());
            match kind {
                Kind::Float => matrix,
                Kind::Primes => self.stored_prime(layout.row_slab(), matrix, block / each),
            }
        };
        let memory = |(source, term): (_, Option<_>), leaves| Memory {
            in_halves: layout.tuning.rows(kind).low_shared,
            term: term.map(|(term, sign)| (sign, own(term))),
            leaves,
            entry,
            ..Memory::new(shared, [source, target].map(own))
        };
        let record = |fft: BlockFft, action, memory| {
            let channel: Box<dyn BlockChannel> = if kind == Kind::Primes {
                Box::new(TileChannel::new(self.residues(tables, block / each, root), tile, memory))
            } else {
                let Tables { middle_twiddles, row_twiddles, .. } = self.tables;
                let offsets = if pass.is_middle() { middle_twiddles } else { row_twiddles };
                float_channel(layout.engine, FloatTables { tables, offsets, root }, tile, memory)
            };
            let to = if action == Action::ToLeaves { Storage::Coalesced } else { Storage::Natural };
            let from = if pass == RowPass::Load { Storage::Coalesced } else { Storage::Natural };
            fft.record(&*channel, action, from, to);
        };
        // Each thread reads back only the leaves that it wrote itself.
        let leave_in_target = |memory| {
            record(BlockFft { dependent_launch: false, ..fft }, Action::ToLeaves, memory);
            Gpu.barrier();
            Some((own(target), fft.frames[1]))
        };
        let by_kept = || memory(factors[factors.len() - 2], Some((own(last.0), fft.frames[0])));
        let product = || match pass {
            RowPass::Multiply | RowPass::MultiplyAndAdd => {
                memory(factors[1], leave_in_target(memory(first, None)))
            }
            _ => memory(first, None),
        };
        match pass {
            RowPass::Square | RowPass::SquareSum | RowPass::Multiply | RowPass::MultiplyStored => {
                record(fft, Action::Multiply, product());
            }
            RowPass::MultiplyKept => record(fft, Action::Multiply, by_kept()),
            RowPass::SquareAndAdd | RowPass::MultiplyAndAdd => {
                let addend = leave_in_target(Memory { stores_products: true, ..product() });
                record(fft, Action::Multiply, Memory { addend, ..by_kept() });
            }
            RowPass::Transform | RowPass::Store => record(fft, Action::ToLeaves, product()),
            RowPass::MiddleForward => record(fft, Action::Forward, product()),
            RowPass::MiddleInverse | RowPass::Load => record(fft, Action::Inverse, product()),
        }
    }

    /// The node at which a channel's block `number` of the row pass starts, if the matrix is whole.
    pub(super) fn root_of_row(&self, number: Val<u32>) -> Val<u32> {
        self.row_fft(RowPass::Store, &self.layout.float_rows.row, 0.into(), number).1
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
        let is_last = if layout.has_middle() {
            pass == RowPass::MiddleInverse
        } else {
            !matches!(pass, RowPass::Transform | RowPass::Store)
        };
        let frames = [Side::Rows, if is_last { Side::Columns } else { Side::Rows }].map(|side| {
            let columns = layout.column_axis(side);
            Frame {
                origin: layout.row_axis(slab, side).at(held_row) + columns.at(column),
                positions: if span == 1 { columns } else { Axis::evenly(columns.of(span)) },
                sequences: columns,
            }
        });
        let distance = layout.column_axis(Side::Columns).of(layout.columns);
        let halo = Halo { column, span, width: layout.width(), distance };
        let halo = (is_last && !layout.is_split()).then_some(halo);
        let is_cyclic =
            if self.encoding.tree().is_cyclic { root.equals(Gpu.u32(0)) } else { false.into() };
        let dependent_launch = layout.tuning.dependent_launch;
        let (cache, recomputes_addresses) = (layout.cache(), false);
        (
            BlockFft {
                tile,
                frames,
                halo,
                is_cyclic,
                dependent_launch,
                cache,
                recomputes_addresses,
            },
            root,
        )
    }
}
