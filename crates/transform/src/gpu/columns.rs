//! The column pass: climb, carry, descend. A block holds a few adjacent columns in every channel.
//!
//! `columns_finish` ends with the digits and the carries out of each tile, which is a residue at
//! rest, and `columns_begin` starts from there. Neither waits for another block.
//!
//! `columns_fused` does both, handing the carries from block to block (see [`super::handoff`]).
//! The first tile needs the last one's carries, so it is done twice: the first block works on a
//! copy, only to publish its carries, and one more block at the end does the tile itself.

use residuum_lanes::record::{Element, Global, Gpu, Kernel, Val};
use residuum_lanes::{Lanes, Number};

use super::Design;
use super::handoff::{Control, Mailbox};
use super::runs::Runs;
use super::sweep::{Action, AnyTrack, Frame, Port, Sweep, Track};
use super::tile::Axis;
use super::twiddles::{Floats, Residues};
use crate::carry::{Carrier, Widths, with_carrier};
use crate::channel::prime::Prime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ColumnPass {
    Begin,
    Fused,
    Finish,
}

/// A block's channels.
pub(super) struct Tracks<'a> {
    pub float: Option<Track<Floats<'a>>>,
    pub primes: Vec<Track<Residues<'a>>>,
}

impl Design<'_> {
    pub(super) fn column_blocks(&self, pass: ColumnPass) -> u32 {
        self.geometry.tiles() + u32::from(pass == ColumnPass::Fused)
    }

    /// All three take the tables, the transformed residue, the slot or the mailbox, the control
    /// words, the steps, the two [`Widths`], the risk floor, the step's number and the first block's.
    pub(super) fn column_kernel(&self, pass: ColumnPass) -> Kernel {
        let name = match pass {
            ColumnPass::Begin => "columns_begin",
            ColumnPass::Fused => "columns_fused",
            ColumnPass::Finish => "columns_finish",
        };
        let tuning = &self.geometry.tuning;
        Kernel::record(name, tuning.column_threads, tuning.column_blocks, |_| {
            with_carrier!(self.encoding.engine, C => self.record_columns::<C<Gpu>, _>(pass));
        })
    }

    fn record_columns<C: Carrier<Gpu, Digit = Val<D>>, D: Element>(&self, pass: ColumnPass) {
        let (geometry, tiles) = (self.geometry, self.geometry.tiles());
        let (tables, work, words) = (Gpu.input::<u32>(), Gpu.buffer::<u32>(), Gpu.buffer::<i64>());
        let (control, steps) = (Control(Gpu.buffer()), Gpu.input::<u32>());
        let widths = Widths {
            words: Gpu.u32(geometry.words()),
            bits: Gpu.parameter(),
            long_words: Gpu.parameter(),
        };
        let (floor, step, first_block) =
            (Gpu.parameter(), Gpu.parameter::<u32>(), Gpu.parameter::<u32>());

        let (step, number) = match pass {
            ColumnPass::Fused => {
                let ticket = control.take_ticket();
                (ticket / (tiles + 1), ticket % (tiles + 1))
            }
            _ => (step, Gpu.block() + first_block),
        };
        let tile = number % tiles;
        let stored_tile = match pass {
            ColumnPass::Fused => Gpu.u32(tiles).when(number.equals(Gpu.u32(0)), tile),
            _ => tile,
        };
        let tracks = self.tracks(tables, work);
        let all = tracks.all();
        let sweep = Sweep {
            tile: &geometry.column_tile,
            frame: Frame {
                origin: stored_tile * geometry.column_axis().outer,
                positions: geometry.row_axis(),
                sequences: Axis::evenly(1),
                echo: None,
                caches: geometry.tuning.column_caches,
            },
            on_spine: true.into(),
        };
        let runs = Runs::new(self, C::new(Gpu, self.encoding, widths), &tracks, tables, tile);
        self.follow_predecessor();

        if pass == ColumnPass::Begin {
            runs.load_and_weigh(words);
        } else {
            sweep.climb(&all, sweep.tile.stages.len(), Port::Dealt, Port::Shared);
            let step_words = steps.offset(step * 4);
            let risk = match pass {
                ColumnPass::Fused => {
                    let mailbox = Mailbox {
                        words,
                        control,
                        step,
                        number,
                        patience: geometry.tuning.patience,
                    };
                    runs.carry_through(step_words, &mailbox)
                }
                _ => runs.carry_and_store(step_words, words),
            };
            control.report_risk(risk, floor);
        }
        if pass != ColumnPass::Finish {
            sweep.descend(&all, Port::Shared, Action::Descend, Port::Dealt);
        }
    }

    fn tracks(&self, tables: Global<u32>, work: Global<u32>) -> Tracks<'_> {
        let (tile, root) = (&self.geometry.column_tile, Gpu.u32(0));
        let float = self.encoding.engine.has_float().then(|| Track {
            twiddles: Floats { tables, offsets: &self.tables.column_twiddles, root },
            shared: Gpu.shared(2 * tile.padded(16).pairs),
            stored: work.cast(),
            other: work.cast(),
        });
        let primes = (0..).zip(&self.encoding.fields).map(|(index, field): (u32, _)| {
            let twiddles = Residues {
                prime: Prime::new(Gpu, field.prime),
                tables: tables
                    .offset((self.tables.primes + index * self.tables.prime_stride).into()),
                odd_constants: &self.tables.odd_constants[index as usize],
                leaf: self.encoding.leaf,
                root,
            };
            let stored = self.prime_channel(work, index.into());
            Track { twiddles, shared: Gpu.shared(2 * tile.padded(8).pairs), stored, other: stored }
        });
        Tracks { float, primes: primes.collect() }
    }
}

impl Tracks<'_> {
    fn all(&self) -> Vec<&dyn AnyTrack> {
        let float = self.float.iter().map(|track| track as &dyn AnyTrack);
        float.chain(self.primes.iter().map(|track| track as &dyn AnyTrack)).collect()
    }
}
