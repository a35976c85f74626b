//! The column pass: climb, carry, descend. A block holds a few adjacent columns in every channel.
//!
//! `columns_finish` ends with the digits and the carries out of each tile, which is a residue at
//! rest, and `columns_begin` starts from there. Neither waits for another block.
//!
//! `columns_fused` does both, handing the carries from block to block (see [`super::handoff`]).
//! The first tile needs the last one's carries, so it is done twice: the first block works on a
//! copy, only to publish its carries, and one more block at the end does the tile itself.

use std::rc::Rc;

use residuum_lanes::record::{Element, Global, Gpu, Kernel, Shared, Val};
use residuum_lanes::{Lanes, Number};

use super::Design;
use super::geometry::Side;
use super::handoff::{Control, Mailbox};
use super::runs::Runs;
use super::shares::Shares;
use super::sweep::{Action, Family, Frame, Port, Sweep, Track, float_family};
use super::tile::Axis;
use super::twiddles::Floats;
use crate::carry::{Carrier, with_carrier};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ColumnPass {
    Begin,
    Fused,
    Finish,
}

/// Where a block's channels lie.
pub(super) struct Tracks {
    pub float: Option<Shared<i64>>,
    pub primes: Vec<Shared<u32>>,
}

impl Design<'_> {
    pub(super) fn column_blocks(&self, pass: ColumnPass) -> u32 {
        self.geometry.held_tiles() + u32::from(pass == ColumnPass::Fused)
    }

    /// All three take the tables, the transformed residue, the slot or the mailbox, the control
    /// words, the steps, the risk floor, the step's number, the
    /// [slab's start](Self::slab_start) and the first block's number.
    pub(super) fn column_kernel(&self, pass: ColumnPass) -> Kernel {
        let name = match pass {
            ColumnPass::Begin => "columns_begin",
            ColumnPass::Fused => "columns_fused",
            ColumnPass::Finish => "columns_finish",
        };
        let tuning = &self.geometry.tuning;
        Kernel::record(name, tuning.columns.threads, tuning.columns.resident, |_| {
            with_carrier!(self.encoding.engine, C => self.record_columns::<C<Gpu>, _>(pass));
        })
    }

    fn record_columns<C: Carrier<Gpu, Digit = Val<D>>, D: Element>(&self, pass: ColumnPass) {
        let (geometry, tiles) = (self.geometry, self.geometry.held_tiles());
        let (tables, work, words) = (Gpu.input::<u32>(), Gpu.buffer::<u32>(), Gpu.buffer::<i64>());
        let (control, steps) = (Control(Gpu.buffer()), Gpu.input::<u32>());
        let (floor, step) = (Gpu.parameter(), Gpu.parameter::<u32>());
        let (first_tile, first_block) = (self.slab_start(), Gpu.parameter::<u32>());

        let ticket = (pass == ColumnPass::Fused).then(|| control.take_ticket(tiles + 1));
        let number = Gpu.block() + first_block;
        let tile = number % tiles;
        let stored_tile = match pass {
            ColumnPass::Fused => Gpu.u32(tiles).when(number.equals(Gpu.u32(0)), tile),
            _ => tile,
        };
        let (tracks, all) = self.tracks(tables, work);
        let slab = geometry.column_slab();
        let sweep = Sweep {
            tile: &geometry.column_tile,
            frames: [Side::Columns, Side::Rows].map(|side| Frame {
                origin: stored_tile * geometry.column_axis(side).outer
                    + geometry.side_origin(slab, side),
                positions: geometry.row_axis(slab, side),
                sequences: Axis::evenly(1),
            }),
            echo: None,
            on_spine: true.into(),
            releases: geometry.tuning.releases,
            cache: geometry.cache(),
        };
        let carrier = C::new(Gpu, self.encoding);
        let shares = Shares::new(self, tables, tile + first_tile);
        let runs = Runs::new(geometry, carrier, &tracks, shares, [tile + first_tile, tile]);
        Gpu.await_predecessor();

        if pass == ColumnPass::Begin {
            runs.load_and_weigh(words);
        } else {
            sweep.climb(&all, sweep.tile.stages.len(), Port::Dealt, Port::Shared);
            let risk = match ticket.map(|share| share()) {
                Some(ticket) => runs.carry_through(steps, || {
                    let [step] = ticket.load(0);
                    Mailbox { words, control, step, number, patience: geometry.tuning.patience }
                }),
                None => runs.carry_and_store(steps.offset(step * 4), words),
            };
            control.report_risk(risk, floor);
        }
        if pass != ColumnPass::Finish {
            sweep.descend(&all, Port::Shared, Action::Descend, Port::Dealt);
        }
    }

    /// The block's channels one by one, for the carry, and as the stages take them.
    fn tracks(&self, tables: Global<u32>, work: Global<u32>) -> (Tracks, Vec<Family<'_>>) {
        let (tile, root, engine) = (&self.geometry.column_tile, Gpu.u32(0), self.encoding.engine);
        let float = engine.has_float().then(|| Gpu.shared(2 * tile.padded(16).points));
        let floats = Floats { format: (), tables, offsets: &self.tables.column_twiddles, root };
        let floats = float.map(|shared| float_family(engine, floats, shared, [work.cast(); 2]));
        let (count, len) = (engine.primes() as u32, 2 * tile.padded(8).points);
        let shared = Gpu.shared::<u32>(count * len);
        // The floats go first, and with both channels' twiddles they need more than 80 registers.
        let defers = self.geometry.tuning.columns.registers() <= 80;
        let prime = move |index: Val<u32>| {
            let (slab, shared) = (self.geometry.column_slab(), shared.offset(index * len));
            Track { defers, ..self.prime_track(slab, tables, index, root, shared, [work; 2]) }
        };
        let primes = Family { count, track: Box::new(move |index| Rc::new(prime(index))) };
        (
            Tracks {
                float,
                primes: (0..count).map(|index| shared.offset((index * len).into())).collect(),
            },
            floats.into_iter().chain([primes]).collect(),
        )
    }
}
