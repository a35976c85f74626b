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
use crate::arithmetic::carry::{Carrier, with_carrier};
use crate::arithmetic::constants::carry_step;

/// Every column kernel takes the tables, its own parameters, the modulus's
/// [constants](crate::arithmetic::constants), the slab's first tile if the matrix is split, and the
/// number of the launch's first block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnPass {
    /// Takes a matrix for scratch, the target matrix and the slot.
    Forward,
    /// Takes the source matrix twice, the slot, the control words, the round-off floor, the
    /// multiplier and the [subtrahend](super::carry::subtrahend_words).
    Inverse,
    /// Takes the source and target matrices, the mailbox, the control words, the round-off floor, and
    /// the [words](super::carry::step_words) of the list's fused steps.
    Fused,
    /// `Fused` with each step's multiplier, which plain squarings should not pay for.
    FusedScaled,
    /// `Fused`, but it goes on in the paired transform, whose tables follow.
    Crossing,
    /// `FusedScaled` that goes on in the paired transform too. That one's tables and target follow, and
    /// a matrix for scratch, which may be the source if its floats have 8 bytes.
    Forking,
    /// Carries a sum of slots, with no FFT. It takes the target, the two terms, and 1 to subtract.
    Sum,
}

impl KernelGenerator<'_> {
    /// The kernel of a pass, and its blocks.
    pub fn column_kernel(&self, pass: ColumnPass) -> (Kernel, u32) {
        let (name, halo) = match pass {
            ColumnPass::Forward => ("columns_forward", 0),
            ColumnPass::Inverse => ("columns_inverse", 0),
            ColumnPass::Fused => ("columns_fused", 1),
            ColumnPass::FusedScaled => ("columns_fused_scaled", 1),
            ColumnPass::Crossing => ("columns_crossing", 1),
            ColumnPass::Forking => ("columns_forking", 1),
            ColumnPass::Sum => ("columns_sum", 0),
        };
        let (tuning, blocks) = (&self.layout.tuning, self.layout.held_tiles() + halo);
        let kernel = Kernel::record(name, tuning.columns.threads, tuning.columns.resident, |_| {
            with_carrier!(any self.encoding, C => match pass {
                ColumnPass::Sum => self.record_sum::<C<Gpu>, _>(),
                _ => self.record_columns::<C<Gpu>, _>(pass, blocks),
            });
        });
        (kernel, blocks * tuning.batch)
    }

    fn record_columns<C: Carrier<Gpu, Digit = Val<D>>, D: Element>(
        &self,
        pass: ColumnPass,
        blocks: u32,
    ) {
        let (layout, tiles) = (self.layout, self.layout.held_tiles());
        let (tables, matrices) = (Gpu.input::<u32>(), [(); 2].map(|()| Gpu.buffer::<u32>()));
        let words = Gpu.buffer::<i64>();
        let carrying =
            (pass != ColumnPass::Forward).then(|| (Control(Gpu.buffer()), Gpu.parameter()));
        let only_step = (pass == ColumnPass::Inverse)
            .then(|| (Gpu.parameter(), [(); 4].map(|()| Gpu.parameter())));
        let steps = (blocks > tiles).then(|| Gpu.input::<u32>());
        let crosses = matches!(pass, ColumnPass::Crossing | ColumnPass::Forking);
        let paired = self.paired.filter(|_| crosses).map(|(encoding, tables)| {
            (KernelGenerator { encoding, tables, layout, paired: None }, Gpu.input::<u32>())
        });
        let fork = (pass == ColumnPass::Forking).then(|| (Gpu.buffer::<u32>(), Gpu.buffer()));
        let fused = steps.zip(carrying).map(|(steps, (control, ..))| {
            (steps, control.take_ticket(blocks * layout.tuning.batch))
        });
        let step = carry_step::<_, C>(Gpu, self.encoding, &mut |_| Gpu.parameter());
        let (first_tile, (member, number)) = (self.slab_start(), self.member(blocks));

        let tile = number % tiles;
        let (stored_tile, words) = match fused {
            Some(_) => (
                Gpu.u32(tiles).when(number.equals(Gpu.u32(0)), tile),
                member.of(words, layout.mailbox_len()),
            ),
            None => (tile, member.of(words, layout.slot_len())),
        };
        let matrices = matrices.map(|matrix| member.of(matrix, layout.matrix_len()));
        // Through one pointer, loads and stores share their addresses.
        let matrices = if layout.is_in_place() { [matrices[0]; 2] } else { matrices };
        let channels = ColumnChannels::new(self, tables, matrices, stored_tile);
        let crossed = paired.as_ref().map(|(generator, tables)| {
            let target = fork.map_or(matrices[1], |it| member.of(it.0, layout.matrix_len()));
            channels.paired(generator, *tables, target)
        });
        let onward = crossed.as_ref().unwrap_or(&channels);
        let mut carry = TileCarry::new(self, step, tables, [tile + first_tile, tile]);
        carry.copies = fork.map(|(_, scratch)| member.of(scratch, layout.matrix_len()));
        Gpu.await_predecessor();

        if let Some((control, floor)) = carrying {
            channels.inverse();
            let is_scaled = matches!(pass, ColumnPass::FusedScaled | ColumnPass::Forking);
            let roundoff = match fused {
                Some((steps, broadcast)) => {
                    let ticket = broadcast();
                    carry.carry_through([&channels, onward], is_scaled, steps, || {
                        let ([step], spin_limit) = (ticket.load(0), layout.tuning.spin_limit);
                        Mailbox { words, control, step, number, spin_limit }
                    })
                }
                None => {
                    let (multiplier, subtrahend) = only_step.expect("it was declared");
                    carry.carry_and_store(&channels, Some(multiplier), subtrahend, words)
                }
            };
            control.report_roundoff(roundoff, floor);
        } else {
            carry.load_and_apply_weights(&channels, words);
        }
        if pass != ColumnPass::Inverse {
            onward.forward(fork.is_none());
        }
        // This one comes last, since it may overwrite the source, in which primes wait.
        if fork.is_some() {
            carry.refill(&channels);
            channels.forward(true);
        }
    }

    fn record_sum<C: Carrier<Gpu, Digit = Val<D>>, D: Element>(&self) {
        let (tables, slots) = (Gpu.input(), [(); 3].map(|()| Gpu.buffer()));
        let subtracts = Gpu.parameter::<u32>().equals(Gpu.u32(1));
        let step = carry_step::<_, C>(Gpu, self.encoding, &mut |_| Gpu.parameter());
        let (first_tile, (member, tile)) =
            (self.slab_start(), self.member(self.layout.held_tiles()));
        let slots = slots.map(|slot| member.of(slot, self.layout.slot_len()));
        TileCarry::new(self, step, tables, [tile + first_tile, tile]).sum(slots, subtracts);
    }
}
