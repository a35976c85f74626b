//! The column pass: inverse FFT, carry, forward FFT. A block holds a few adjacent columns in every channel.
//!
//! `columns_inverse` ends with the digits and the carries out of each tile in a slot,
//! and `columns_forward` starts from there. Neither waits for another block.
//!
//! `columns_fused` does both, handing the carries from block to block (see [`super::handoff`]).
//! The first tile needs the last one's carries, so it is done twice: the first block works on a
//! copy, the *halo*, only to publish its carries, and one more block at the end does the tile itself.

use residuum_lanes::record::{Element, Gpu, Kernel, Val};
use residuum_lanes::{Lanes, Number};

use super::KernelGenerator;
use super::carry::TileCarry;
use super::column_channels::ColumnChannels;
use super::handoff::{Control, Mailbox};
use super::weights::TileWeights;
use crate::arithmetic::carry::{Carrier, with_carrier};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnPass {
    Forward,
    Fused,
    Inverse,
}

impl KernelGenerator<'_> {
    pub fn column_blocks(&self, pass: ColumnPass) -> u32 {
        self.layout.held_tiles() + u32::from(pass == ColumnPass::Fused)
    }

    /// All three take the tables, the transformed residue, the slot or the mailbox, the control
    /// words, the steps, the round-off floor, the step's number, the
    /// [slab's start](Self::slab_start) and the first block's number.
    pub fn column_kernel(&self, pass: ColumnPass) -> Kernel {
        let name = match pass {
            ColumnPass::Forward => "columns_forward",
            ColumnPass::Fused => "columns_fused",
            ColumnPass::Inverse => "columns_inverse",
        };
        let tuning = &self.layout.tuning;
        Kernel::record(name, tuning.columns.threads, tuning.columns.resident, |_| {
            with_carrier!(self.encoding.engine, C => self.record_columns::<C<Gpu>, _>(pass));
        })
    }

    fn record_columns<C: Carrier<Gpu, Digit = Val<D>>, D: Element>(&self, pass: ColumnPass) {
        let (layout, tiles) = (self.layout, self.layout.held_tiles());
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
        let channels = ColumnChannels::new(self, tables, work, stored_tile);
        let carrier = C::new(Gpu, self.encoding);
        let weights = TileWeights::new(self, tables, tile + first_tile);
        let carry = TileCarry::new(layout, carrier, &channels, weights, [tile + first_tile, tile]);
        Gpu.await_predecessor();

        if pass == ColumnPass::Forward {
            carry.load_and_apply_weights(words);
        } else {
            channels.inverse();
            let roundoff = match ticket.map(|broadcast| broadcast()) {
                Some(ticket) => carry.carry_through(steps, || {
                    let [step] = ticket.load(0);
                    Mailbox { words, control, step, number, spin_limit: layout.tuning.spin_limit }
                }),
                None => carry.carry_and_store(steps.offset(step * 4), words),
            };
            control.report_roundoff(roundoff, floor);
        }
        if pass != ColumnPass::Inverse {
            channels.forward();
        }
    }
}
