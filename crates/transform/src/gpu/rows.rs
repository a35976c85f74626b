//! The row pass, and the middle passes that come before and after it when rows are long.
//!
//! A block holds one channel. The kernels take the tables, the transformed residue, for a product
//! the other operand, and the number of the launch's first block.

use residuum_lanes::record::{Global, Gpu, Kernel, Val};
use residuum_lanes::{Lanes, Number};

use super::Design;
use super::sweep::{Action, AnyTrack, Echo, Frame, Port, Sweep, Track};
use super::tables::FloatTwiddles;
use super::tile::{Axis, Tile};
use super::twiddles::{Floats, Residues};
use crate::channel::prime::Prime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RowPass {
    Square,
    Multiply,
    MiddleDescend,
    MiddleClimb,
}

/// A block's share of a pass.
struct Share<'a> {
    tile: &'a Tile,
    float_twiddles: &'a FloatTwiddles,
    /// The node at which its sequences start.
    root: Val<u32>,
    frame: Frame,
}

impl Design<'_> {
    /// The blocks of a pass.
    pub(super) fn row_blocks(&self, pass: RowPass) -> u32 {
        let tile = self.row_pass_tile(pass);
        self.geometry.channels() * (self.geometry.words() / 2 / (tile.length * tile.width))
    }

    fn row_pass_tile(&self, pass: RowPass) -> &Tile {
        match (pass, &self.geometry.middle_tile) {
            (RowPass::MiddleDescend | RowPass::MiddleClimb, Some(middle)) => middle,
            _ => &self.geometry.row_tile,
        }
    }

    pub(super) fn row_kernel(&self, pass: RowPass) -> Kernel {
        let geometry = self.geometry;
        let name = match pass {
            RowPass::Square => "rows_square",
            RowPass::Multiply => "rows_multiply",
            RowPass::MiddleDescend => "middle_descend",
            RowPass::MiddleClimb => "middle_climb",
        };
        let tile = self.row_pass_tile(pass);
        Kernel::record(name, tile.threads, geometry.tuning.row_blocks, |gpu| {
            let (tables, work) = (gpu.input::<u32>(), gpu.buffer::<u32>());
            let other = if pass == RowPass::Multiply { gpu.buffer() } else { work };
            let block = gpu.block() + gpu.parameter::<u32>();
            let shared = gpu.shared::<u32>(geometry.one_channel_bytes(tile) / 4);
            let (channel, share) =
                (block % geometry.channels(), self.share(pass, block / geometry.channels()));
            let Share { root, float_twiddles: offsets, .. } = share;
            self.follow_predecessor();

            let float = || {
                let track = |stored: Global<u32>| Track {
                    twiddles: Floats { tables, offsets, root },
                    shared: shared.cast(),
                    stored: stored.cast(),
                    other: other.cast(),
                };
                share.record(pass, &track(work), &track(other));
            };
            let prime = || {
                let index = channel - u32::from(geometry.engine.has_float());
                let tables = tables.offset(index * self.tables.prime_stride + self.tables.primes);
                let prime = match self.encoding.fields[..] {
                    [field] => Prime::new(gpu, field.prime),
                    _ => Prime::from_words(gpu, tables.load(0)),
                };
                let track = |stored| Track {
                    twiddles: Residues {
                        prime,
                        tables,
                        odd_constants: &[],
                        leaf: self.encoding.leaf,
                        root,
                    },
                    shared,
                    stored: self.prime_channel(stored, index),
                    other: self.prime_channel(other, index),
                };
                share.record(pass, &track(work), &track(other));
            };
            match (geometry.engine.has_float(), geometry.engine.primes()) {
                (true, 0) => float(),
                (true, _) => gpu.either(channel.equals(gpu.u32(0)), float, prime),
                (false, _) => prime(),
            }
        })
    }

    fn share(&self, pass: RowPass, number: Val<u32>) -> Share<'_> {
        let geometry = self.geometry;
        let (tile, columns) = (self.row_pass_tile(pass), geometry.column_axis());
        // Neighbouring blocks take the rows of one band, whose pairs share cache lines.
        let (row, part) = (number % geometry.rows, number / geometry.rows);
        // The column pass deals its nodes out to the stored rows.
        let radix = geometry.column_tile.last_stage().radix;
        let node = row % (geometry.rows / radix) * radix + row / (geometry.rows / radix);
        let row_length = geometry.row_tile.length;
        let (column, span, root, positions, float_twiddles) = match pass {
            RowPass::Square | RowPass::Multiply => {
                let root = node * (geometry.columns / row_length) + part;
                (part * row_length, 1, root, columns, &self.tables.row_twiddles)
            }
            _ => (
                part * tile.width,
                row_length,
                node,
                Axis::evenly(columns.of(row_length)),
                &self.tables.middle_twiddles,
            ),
        };
        let precedes_columns = match geometry.middle_tile {
            Some(_) => pass == RowPass::MiddleClimb,
            None => pass == RowPass::Square,
        };
        let echo =
            Echo { column, span, width: geometry.width(), distance: columns.of(geometry.columns) };
        let frame = Frame {
            origin: geometry.row_axis().at(row) + columns.at(column),
            positions,
            sequences: columns,
            echo: precedes_columns.then_some(echo),
            caches: geometry.tuning.row_caches,
        };
        Share { tile, float_twiddles, root, frame }
    }
}

impl Share<'_> {
    fn record(&self, pass: RowPass, track: &dyn AnyTrack, other: &dyn AnyTrack) {
        let sweep =
            Sweep { tile: self.tile, frame: self.frame, on_spine: self.root.equals(Gpu.u32(0)) };
        let stages = self.tile.stages.len();
        let product = |action| {
            sweep.descend(&[track], Port::Stored, action, Port::Shared);
            sweep.climb(&[track], stages - 1, Port::Shared, Port::Stored);
        };
        match pass {
            RowPass::Square => product(Action::Square),
            RowPass::Multiply => {
                // Each thread reads back only the leaves that it wrote itself.
                sweep.descend(&[other], Port::Stored, Action::Reach, Port::Dealt);
                Gpu.barrier();
                product(Action::Multiply);
            }
            RowPass::MiddleDescend => {
                sweep.descend(&[track], Port::Stored, Action::Descend, Port::Stored)
            }
            RowPass::MiddleClimb => sweep.climb(&[track], stages, Port::Stored, Port::Stored),
        }
    }
}
