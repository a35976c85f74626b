//! The carry step of a column tile. In each round a thread takes one row of pairs: two runs of
//! adjacent words, half the length apart.

use residuum_lanes::record::{Element, Global, Gpu, Val, Var};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::column_channels::ColumnChannels;
use super::handoff::Mailbox;
use super::weights::{NextRow, TileWeights};
use crate::arithmetic::carry::{BitOffset, Carrier, Weight};
use crate::arithmetic::channel::Pair;
use crate::arithmetic::weights::Direction;
use crate::gpu::layout::matrix::GpuLayout;
use residuum_passes::block_fft::{thread_below, thread_item};

pub struct TileCarry<'a, C> {
    layout: &'a GpuLayout,
    carrier: C,
    channels: &'a ColumnChannels<'a>,
    weights: TileWeights<'a>,
    /// The tile's number in the matrix, and in its slab.
    tile: Val<u32>,
    held_tile: Val<u32>,
}

/// The bit offsets of a row's first columns, in both runs.
type BitOffsets = [Pair<BitOffset<Gpu>>];

/// The words of a step, as the host writes them: tile, row, place in the row, and the bit.
pub const NO_SUBTRAHEND: [u32; 4] = [u32::MAX, 0, 0, 0];

impl<'a, C: Carrier<Gpu, Digit = Val<D>>, D: Element> TileCarry<'a, C> {
    pub fn new(
        layout: &'a GpuLayout,
        carrier: C,
        channels: &'a ColumnChannels<'a>,
        weights: TileWeights<'a>,
        [tile, held_tile]: [Val<u32>; 2],
    ) -> Self {
        Self { layout, carrier, channels, weights, tile, held_tile }
    }

    /// Fills the tile from a slot.
    pub fn load_and_apply_weights(&self, slot: Global<i64>) {
        let Self { layout, weights, .. } = self;
        let tiles = layout.carrying_tiles();
        let previous = (self.held_tile + (tiles - 1)) % tiles;
        let carries = slot.offset(previous * (2 * layout.rows) + layout.held_words());
        self.barrier();
        self.for_rows(|row| {
            let sources = self.sources(row, self.tile.equals(Gpu.u32(0)));
            let carries = sources.map(|source| carries.offset(source).load::<1>(0)[0]);
            let (runs, offsets) = (
                self.stored_digits(slot, row),
                weights.offsets(weights.phase(row), layout.width()),
            );
            let integers = (0..layout.width()).step_by(2).flat_map(|column| {
                let [low, high] = runs.map(|run| run.load::<2>(column));
                [[low[0], high[0]], [low[1], high[1]]]
            });
            let mut digits: Vec<_> = integers
                .zip(&offsets)
                .map(|(integers, &start)| self.digits_of(integers, start))
                .collect();
            self.carry_in(&offsets, &mut digits, carries);
            self.apply_weights(row, &weights.row(row, Direction::Forward), &offsets, 0, &digits);
        });
    }

    /// Empties the tile into a slot, and returns the thread's round-off.
    pub fn carry_and_store(&self, step: Global<u32>, slot: Global<i64>) -> Val<u32> {
        let Self { layout, weights, .. } = self;
        let carries = slot.offset(self.held_tile * (2 * layout.rows) + layout.held_words());
        let roundoff = Gpu.variable(Gpu.u32(0));
        self.barrier();
        self.for_rows(|row| {
            let phase = weights.phase(row);
            let offsets = weights.offsets(phase, layout.width());
            let (digits, out) =
                self.carry_out(row, &weights.row(row, Direction::Inverse), &offsets, roundoff);
            let digits = self.subtract(step.load(0), row, phase, digits);
            let integers: Vec<_> = digits
                .into_iter()
                .zip(offsets)
                .map(|(digits, start)| self.integers_of(digits, start))
                .collect();
            for (half, run) in self.stored_digits(slot, row).into_iter().enumerate() {
                carries.offset(row).store(half as u32 * layout.rows, [out[half]]);
                for (column, two) in (0..).step_by(2).zip(integers.chunks(2)) {
                    run.store(column, [two[0][half], two[1][half]]);
                }
            }
        });
        roundoff.get()
    }

    /// Carries the tile in place, trading carries with its neighbours, and returns the thread's round-off.
    /// `open` gives the mailbox, once the block's threads have met.
    pub fn carry_through(&self, steps: Global<u32>, open: impl FnOnce() -> Mailbox) -> Val<u32> {
        let Self { layout, weights, .. } = self;
        let (rows, threads) = (layout.rows, layout.column_tile.threads);
        let of_row = |row, direction| (weights.phase(row), weights.row(row, direction));
        let first = of_row(thread_item(0, threads, rows), Direction::Inverse);
        self.barrier();
        let (mailbox, roundoff) = (open(), Gpu.variable(Gpu.u32(0)));
        let subtrahend = steps.offset(mailbox.step * 4).load(0);

        // The digits that an incoming carry will reach wait in the tile; the rest are weighted at once.
        let outgoing = mailbox.words.offset(mailbox.number * (2 * rows));
        let next_row = NextRow::new(first);
        self.for_rows(|row| {
            let (phase, inverse) = next_row.get();
            if rows > threads {
                let next = U32Lanes::min(row + threads, (rows - 1).into());
                next_row.set(of_row(next, Direction::Inverse));
            }
            let (forward, offsets) =
                (weights.row(row, Direction::Forward), weights.offsets(phase, layout.width()));
            let (digits, carries) = self.carry_out(row, &inverse, &offsets, roundoff);
            for (half, carry) in (0..).zip(carries) {
                mailbox.send(outgoing.offset(row).offset((half * rows).into()), carry);
            }
            let digits = self.subtract(subtrahend, row, phase, digits);
            let (reached, rest) = digits.split_at(layout.run as usize);
            (0..)
                .zip(reached)
                .for_each(|(column, &digits)| self.channels.park(row, column, digits));
            self.apply_weights(row, &forward, &offsets, layout.run, rest);
        });

        // The first block's result is not used, so it takes its own carries and need not wait.
        let incoming =
            mailbox.words.offset((U32Lanes::max(mailbox.number, Gpu.u32(1)) - 1) * (2 * rows));
        let wraps = mailbox.number.equals(layout.tiles().into());
        let starts = || (0..rows).step_by(threads as usize);
        let own: Vec<_> = starts().map(|start| thread_item(start, threads, rows)).collect();
        let factors: Vec<_> = own.iter().map(|&row| of_row(row, Direction::Forward)).collect();
        let sources: Vec<_> = own
            .iter()
            .flat_map(|&row| self.sources(row, wraps))
            .map(|source| incoming.offset(source))
            .collect();
        let carries = mailbox.receive(&sources);
        for (round, start) in starts().enumerate() {
            Gpu.when(thread_below(start, threads, rows), || {
                let (row, (phase, weight)) = (own[round], &factors[round]);
                let offsets = weights.offsets(*phase, layout.run - 1);
                let mut digits: Vec<_> =
                    (0..layout.run).map(|column| self.channels.unpark(row, column)).collect();
                self.carry_in(&offsets, &mut digits, [carries[2 * round], carries[2 * round + 1]]);
                self.apply_weights(row, weight, &offsets, 0, &digits);
            });
        }
        roundoff.get()
    }

    /// Separates the carry step from what the block did before it.
    fn barrier(&self) {
        self.weights.store_shared();
        self.channels.barrier();
    }

    /// Records `work` for each row that the thread has.
    fn for_rows(&self, work: impl FnOnce(Val<u32>)) {
        let (rows, threads) = (self.layout.rows, self.layout.column_tile.threads);
        if rows <= threads {
            Gpu.when(thread_below(0, threads, rows), || work(Gpu.thread()));
        } else {
            Gpu.repeat(Gpu.thread(), rows.into(), threads, work);
        }
    }

    /// The runs of the previous tile that carry into this row's: one row up where the carry `wraps`.
    fn sources(&self, row: Val<u32>, wraps: Val<bool>) -> Pair<Val<u32>> {
        let (rows, up) = (self.layout.rows, Gpu.u32(1).when(wraps, Gpu.u32(0)));
        [U32Lanes::min(row - up, (2 * rows - 1).into()), row + rows - up]
    }

    fn stored_digits(&self, slot: Global<i64>, row: Val<u32>) -> Pair<Global<i64>> {
        let layout = self.layout;
        let first = slot.offset(row * layout.held.columns + self.held_tile * layout.width());
        [first, first.offset((layout.held_words() / 2).into())]
    }

    fn digits_of(&self, integers: Pair<Val<i64>>, start: Pair<BitOffset<Gpu>>) -> Pair<Val<D>> {
        [0, 1].map(|half| self.carrier.digit_of(integers[half], start[half]))
    }

    fn integers_of(&self, digits: Pair<Val<D>>, start: Pair<BitOffset<Gpu>>) -> Pair<Val<i64>> {
        [0, 1].map(|half| self.carrier.integer_of(digits[half], start[half]))
    }

    /// The digits of both runs by column, as if no carry came in, and the carries out.
    fn carry_out(
        &self,
        row: Val<u32>,
        weight: &Weight<Gpu>,
        offsets: &BitOffsets,
        roundoff: Var<u32>,
    ) -> (Vec<Pair<Val<D>>>, Pair<Val<i64>>) {
        let (mut carries, mut worst) = ([self.carrier.no_carry(); 2], roundoff.get());
        let digits = (0..).zip(offsets.windows(2)).map(|(column, offsets)| {
            let (values, factors) =
                (self.channels.load(row, column), self.weights.column(column, Direction::Inverse));
            [0, 1].map(|half| {
                let (weights, offsets) =
                    ([weight, &factors[half]], [offsets[0][half], offsets[1][half]]);
                self.carrier.carry_out(
                    values[half],
                    weights,
                    offsets,
                    &mut carries[half],
                    &mut worst,
                )
            })
        });
        let digits = digits.collect();
        roundoff.set(worst);
        (digits, self.integers_of(carries, offsets[offsets.len() - 1]))
    }

    /// The Lucas–Lehmer subtraction, which costs nothing outside the one tile that it falls in.
    fn subtract(
        &self,
        [tile, index, place, bit]: [Val<u32>; 4],
        row: Val<u32>,
        phase: Val<u32>,
        digits: Vec<Pair<Val<D>>>,
    ) -> Vec<Pair<Val<D>>> {
        let digits: Vec<_> =
            digits.into_iter().map(|pair| pair.map(|digit| Gpu.variable(digit))).collect();
        Gpu.when(tile.equals(self.tile) & index.equals(row), || {
            let start = self.weights.bit_offset(phase, place / 2);
            let values = self.digits_of([Gpu.i64(1).shift_left(bit); 2], start);
            for (at, (digit, &value)) in
                (0_u32..).zip(digits.as_flattened().iter().zip(values.iter().cycle()))
            {
                digit.set(digit.get().minus(value).when(place.equals(at.into()), digit.get()));
            }
        });
        digits.into_iter().map(|pair| pair.map(Var::get)).collect()
    }

    /// Ripples the incoming carries through the first digits of both runs.
    fn carry_in(&self, offsets: &BitOffsets, digits: &mut [Pair<Val<D>>], carries: Pair<Val<i64>>) {
        let last = self.layout.run as usize - 1;
        for (half, mut carry) in self.digits_of(carries, offsets[0]).into_iter().enumerate() {
            for (digits, offsets) in digits[..last].iter_mut().zip(offsets.windows(2)) {
                digits[half] = self.carrier.carry_in(
                    digits[half],
                    [offsets[0][half], offsets[1][half]],
                    &mut carry,
                );
            }
            digits[last][half] = digits[last][half].plus(carry);
        }
    }

    /// Puts the digits of the columns from `first` on into the tile.
    fn apply_weights(
        &self,
        row: Val<u32>,
        weight: &Weight<Gpu>,
        offsets: &BitOffsets,
        first: u32,
        digits: &[Pair<Val<D>>],
    ) {
        for (column, digits) in (first..).zip(digits) {
            let (factors, start) =
                (self.weights.column(column, Direction::Forward), offsets[column as usize]);
            let values = [0, 1].map(|half| {
                self.carrier.apply_weights(digits[half], [weight, &factors[half]], start[half])
            });
            self.channels.store(row, column, values);
        }
    }
}
