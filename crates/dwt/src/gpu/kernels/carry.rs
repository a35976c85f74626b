//! The carry step of a column tile. In each round a thread takes one row of pairs: two runs of
//! adjacent words, half the length apart.

use residuum_device::Vendor;
use residuum_lanes::record::{Element, Global, Gpu, Val, Var};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};
use residuum_passes::block_fft::{thread_below, thread_item};

use super::KernelGenerator;
use super::column_channels::ColumnChannels;
use super::handoff::Mailbox;
use super::weights::{NextRow, TileWeights};
use crate::arithmetic::carry::{BitOffset, Carrier, Weight};
use crate::arithmetic::channel::Pair;
use crate::arithmetic::weights::Direction;
use crate::arithmetic::wrap::{Remainder, Wrap};
use crate::backend::{Product, Subtrahend};
use crate::gpu::layout::matrix::GpuLayout;

pub struct TileCarry<'a, C> {
    layout: &'a GpuLayout,
    carrier: C,
    wrap: Option<Wrap<Gpu>>,
    weights: TileWeights<'a>,
    /// The tile's number in the matrix, and in its slab.
    tile: Val<u32>,
    held_tile: Val<u32>,
    /// The matrix in which the block leaves each digit that it weights, if it is to [weight it again](Self::refill).
    pub copies: Option<Global<i64>>,
}

/// The bit offsets of a row's first columns, in both runs.
type BitOffsets = [Pair<BitOffset<Gpu>>];

/// The digits of a row's two runs by column, and the carries into or out of the runs.
type Runs<D> = (Vec<Pair<Val<D>>>, Pair<Val<D>>);

/// A subtrahend as the kernels take it: its tile, row, place in the row, and bit.
pub fn subtrahend_words(layout: &GpuLayout, subtrahend: Option<Subtrahend>) -> [u32; 4] {
    let (rows, width) = (layout.rows, layout.width());
    subtrahend.map_or([u32::MAX, 0, 0, 0], |Subtrahend { word, value }| {
        let (row, column) = (word / layout.columns, word % layout.columns);
        [column / width, row % rows, column % width * 2 + row / rows, value.ilog2()]
    })
}

/// The words that tell a fused column pass its step: the subtrahend's, the multiplier, and padding.
pub const STEP_WORDS: usize = 8;

pub fn step_words(layout: &GpuLayout, product: &Product) -> [u32; STEP_WORDS] {
    let [tile, row, place, bit] = subtrahend_words(layout, product.subtrahend);
    [tile, row, place, bit, product.multiplier, 0, 0, 0]
}

impl<'a, C: Carrier<Gpu, Digit = Val<D>>, D: Element> TileCarry<'a, C> {
    pub fn new(
        generator: &'a KernelGenerator<'a>,
        (carrier, wrap): (C, Option<Wrap<Gpu>>),
        tables: Global<u32>,
        [tile, held_tile]: [Val<u32>; 2],
    ) -> Self {
        let weights = TileWeights::new(generator, tables, tile);
        Self { layout: generator.layout, carrier, wrap, weights, tile, held_tile, copies: None }
    }

    /// Fills the tile from a slot.
    pub fn load_and_apply_weights(&self, channels: &ColumnChannels, slot: Global<i64>) {
        self.barrier(channels);
        self.for_rows(|row| {
            let offsets = self.weights.offsets(self.weights.phase(row), self.layout.width());
            let (mut digits, carries) = self.load(slot, row, &offsets);
            self.carry_in(&offsets, &mut digits, carries);
            let weight = self.weights.row(row, Direction::Forward);
            self.apply_weights(channels, row, &weight, &offsets, 0, &digits);
        });
    }

    /// Fills the tile again, from the [copies](Self::copies) that each thread made itself.
    pub fn refill(&mut self, channels: &ColumnChannels) {
        let (copies, width) = (self.copies.take().expect("they were made"), self.layout.width());
        channels.barrier();
        self.for_rows(|row| {
            let offsets = self.weights.offsets(self.weights.phase(row), width - 1);
            let load = |column| channels.room_in(copies, row, column).load(0);
            let weight = self.weights.row(row, Direction::Forward);
            let digits = Vec::from_iter((0..width).map(load));
            self.apply_weights(channels, row, &weight, &offsets, 0, &digits);
        });
    }

    /// Empties the tile into a slot, and returns the thread's round-off.
    pub fn carry_and_store(
        &self,
        channels: &ColumnChannels,
        multiplier: Option<Val<u32>>,
        subtrahend: [Val<u32>; 4],
        slot: Global<i64>,
    ) -> Val<u32> {
        let roundoff = Gpu.variable(Gpu.u32(0));
        self.barrier(channels);
        self.for_rows(|row| {
            let phase = self.weights.phase(row);
            let offsets = self.weights.offsets(phase, self.layout.width());
            let weight = self.weights.row(row, Direction::Inverse);
            let runs = self.carry_out(channels, row, &weight, &offsets, roundoff);
            let (digits, carries) =
                self.wrap(row, &offsets, self.scale(runs, multiplier, &offsets));
            let digits = self.subtract(subtrahend, row, phase, digits);
            self.store(slot, row, &offsets, (digits, carries));
        });
        roundoff.get()
    }

    /// Sets this tile of a slot to that of `a` ± `b`. Their carries are taken in, so the carries out
    /// are small however many sums follow one another.
    pub fn sum(&self, [to, a, b]: [Global<i64>; 3], subtracts: Val<bool>) {
        self.weights.store_shared();
        Gpu.barrier();
        self.for_rows(|row| {
            let offsets = self.weights.offsets(self.weights.phase(row), self.layout.width());
            let [a, b] = [a, b].map(|slot| self.load(slot, row, &offsets));
            let sum = |(a, b): (Pair<Val<D>>, Pair<Val<D>>)| {
                [0, 1].map(|half| a[half].minus(b[half]).when(subtracts, a[half].plus(b[half])))
            };
            let mut digits: Vec<_> = a.0.into_iter().zip(b.0).map(sum).collect();
            let carries = self.ripple(&offsets, &mut digits, sum((a.1, b.1)));
            self.store(to, row, &offsets, self.wrap(row, &offsets, (digits, carries)));
        });
    }

    /// Carries the tile in place, trading carries with its neighbours, and returns the thread's round-off.
    /// It comes in `channels` and goes `onward`. `open` gives the mailbox, once the block's threads
    /// have met.
    pub fn carry_through(
        &self,
        [channels, onward]: [&ColumnChannels; 2],
        is_scaled: bool,
        steps: Global<u32>,
        open: impl FnOnce() -> Mailbox,
    ) -> Val<u32> {
        let Self { layout, weights, .. } = self;
        let (rows, threads) = (layout.rows, layout.column_tile.threads);
        let of_row = |row, direction| (weights.phase(row), weights.row(row, direction));
        let first = of_row(thread_item(0, threads, rows), Direction::Inverse);
        self.barrier(channels);
        let (mailbox, roundoff) = (open(), Gpu.variable(Gpu.u32(0)));
        let step = steps.offset(mailbox.step * STEP_WORDS as u32);
        let (subtrahend, multiplier) = (step.load(0), is_scaled.then(|| step.load::<1>(4)[0]));

        // The digits that an incoming carry will reach wait in the tile; the rest are weighted at once.
        let outgoing = mailbox.words.offset(mailbox.number * (2 * rows));
        let next_row = NextRow::new(first);
        self.for_rows(|row| {
            // With three primes waiting beside floats, AMD's chips spill the next row's weight.
            let looks_ahead = layout.vendor != Vendor::Amd
                || layout.engine.channels() < 4
                || !layout.tuning.columns.low_shared;
            let (phase, inverse) =
                if looks_ahead { next_row.get() } else { of_row(row, Direction::Inverse) };
            if looks_ahead && rows > threads {
                let next = U32Lanes::min(row + threads, (rows - 1).into());
                next_row.set(of_row(next, Direction::Inverse));
            }
            let (forward, offsets) =
                (weights.row(row, Direction::Forward), weights.offsets(phase, layout.width()));
            let runs = self.carry_out(channels, row, &inverse, &offsets, roundoff);
            let (digits, carries) =
                self.wrap(row, &offsets, self.scale(runs, multiplier, &offsets));
            for (half, carry) in (0..).zip(self.integers_of(carries, offsets[offsets.len() - 1])) {
                mailbox.send(outgoing.offset(row).offset((half * rows).into()), carry);
            }
            let digits = self.subtract(subtrahend, row, phase, digits);
            let (reached, rest) = digits.split_at(layout.run as usize);
            (0..).zip(reached).for_each(|(column, &digits)| channels.park(row, column, digits));
            self.apply_weights(onward, row, &forward, &offsets, layout.run, rest);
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
                    (0..layout.run).map(|column| channels.unpark(row, column)).collect();
                let carries =
                    self.digits_of([carries[2 * round], carries[2 * round + 1]], offsets[0]);
                self.carry_in(&offsets, &mut digits, carries);
                self.apply_weights(onward, row, weight, &offsets, 0, &digits);
            });
        }
        roundoff.get()
    }

    /// Separates the carry step from what the block did before it.
    fn barrier(&self, channels: &ColumnChannels) {
        self.weights.store_shared();
        channels.barrier();
        // The copies may overwrite what other threads have loaded.
        if self.copies.is_some() {
            Gpu.widen_barrier();
        }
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

    /// The carries out of a tile, by run.
    fn stored_carries(&self, slot: Global<i64>, tile: Val<u32>) -> Global<i64> {
        slot.offset(tile * (2 * self.layout.rows) + self.layout.held_words())
    }

    /// A row's runs in a slot, with the carries into them.
    fn load(&self, slot: Global<i64>, row: Val<u32>, offsets: &BitOffsets) -> Runs<D> {
        let tiles = self.layout.carrying_tiles();
        let carries = self.stored_carries(slot, (self.held_tile + (tiles - 1)) % tiles);
        let sources = self.sources(row, self.tile.equals(Gpu.u32(0)));
        let carries = sources.map(|source| carries.offset(source).load::<1>(0)[0]);
        let runs = self.stored_digits(slot, row);
        let integers = (0..self.layout.width()).step_by(2).flat_map(|column| {
            let [low, high] = runs.map(|run| run.load::<2>(column));
            [[low[0], high[0]], [low[1], high[1]]]
        });
        let digits = integers.zip(offsets).map(|(pair, &start)| self.digits_of(pair, start));
        (digits.collect(), self.digits_of(carries, offsets[0]))
    }

    /// Writes a row's runs to a slot, with the carries out of them.
    fn store(&self, slot: Global<i64>, row: Val<u32>, offsets: &BitOffsets, runs: Runs<D>) {
        let pairs = runs.0.into_iter().chain([runs.1]).zip(offsets);
        let integers: Vec<_> = pairs.map(|(pair, &start)| self.integers_of(pair, start)).collect();
        let carries = self.stored_carries(slot, self.held_tile).offset(row);
        for (half, run) in self.stored_digits(slot, row).into_iter().enumerate() {
            carries.store(half as u32 * self.layout.rows, [integers[integers.len() - 1][half]]);
            for (column, two) in (0..).step_by(2).zip(integers.chunks_exact(2)) {
                run.store(column, [two[0][half], two[1][half]]);
            }
        }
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
        channels: &ColumnChannels,
        row: Val<u32>,
        weight: &Weight<Gpu>,
        offsets: &BitOffsets,
        roundoff: Var<u32>,
    ) -> Runs<D> {
        let (mut carries, mut worst) = ([self.carrier.no_carry(); 2], roundoff.get());
        let digits = (0..).zip(offsets.windows(2)).map(|(column, offsets)| {
            let (values, factors) =
                (channels.load(row, column), self.weights.column(column, Direction::Inverse));
            [0, 1].map(|half| {
                let (ends, carry) = ([offsets[0][half], offsets[1][half]], &mut carries[half]);
                let weights = [weight, &factors[half]];
                self.carrier.carry_out(values[half], weights, ends, carry, &mut worst)
            })
        });
        let digits = digits.collect();
        roundoff.set(worst);
        (digits, carries)
    }

    /// Multiplies carried runs by a small number, and carries them again.
    fn scale(
        &self,
        (mut digits, carries): Runs<D>,
        multiplier: Option<Val<u32>>,
        offsets: &BitOffsets,
    ) -> Runs<D> {
        let Some(multiplier) = multiplier else { return (digits, carries) };
        let times = |digit| self.carrier.times(digit, multiplier);
        digits.iter_mut().for_each(|pair| *pair = pair.map(times));
        let more = self.ripple(offsets, &mut digits, [self.carrier.no_carry(); 2]);
        (digits, [0, 1].map(|half| times(carries[half]).plus(more[half])))
    }

    /// Turns the carry out of the top word into the carry into the first. Only one thread has work.
    fn wrap(
        &self,
        row: Val<u32>,
        offsets: &BitOffsets,
        (mut digits, mut carries): Runs<D>,
    ) -> Runs<D> {
        let Self { layout, carrier, wrap: Some(wrap), .. } = *self else {
            return (digits, carries);
        };
        let first =
            if wrap.has_remainder() { digits.len() - layout.run as usize } else { digits.len() };
        let top: Vec<_> = digits[first..].iter().map(|pair| Gpu.variable(pair[1])).collect();
        let (out, end) = (Gpu.variable(carries[1]), offsets[digits.len()][1]);
        let is_top =
            self.tile.equals((layout.tiles() - 1).into()) & row.equals((layout.rows - 1).into());
        Gpu.when(is_top, || {
            let (into_first, remainder) = wrap.split(carrier.integer_of(out.get(), end));
            out.set(carrier.digit_of(into_first, end));
            let Some(Remainder { carry: rest, words }) = remainder else { return };
            let mut carry = carrier.no_carry();
            for ((left, digit), ends) in
                (1..=layout.run).rev().zip(&top).zip(offsets[first..].windows(2))
            {
                let (ends, here) = ([ends[0][1], ends[1][1]], words.equals(left.into()));
                carry = carry.plus(carrier.digit_of(rest.when(here, Gpu.i64(0)), ends[0]));
                digit.set(match left {
                    1 => digit.get().plus(carry),
                    _ => carrier.carry_in(digit.get(), ends, &mut carry),
                });
            }
        });
        digits[first..].iter_mut().zip(top).for_each(|(pair, digit)| pair[1] = digit.get());
        carries[1] = out.get();
        (digits, carries)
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

    /// Adds the carries to both runs, balances each of `digits`, and gives the carries out.
    fn ripple(
        &self,
        offsets: &BitOffsets,
        digits: &mut [Pair<Val<D>>],
        mut carries: Pair<Val<D>>,
    ) -> Pair<Val<D>> {
        for (half, carry) in carries.iter_mut().enumerate() {
            for (pair, ends) in digits.iter_mut().zip(offsets.windows(2)) {
                pair[half] =
                    self.carrier.carry_in(pair[half], [ends[0][half], ends[1][half]], carry);
            }
        }
        carries
    }

    /// Ripples the incoming carries through the first digits of both runs. The last of those digits
    /// keeps what is left.
    fn carry_in(&self, offsets: &BitOffsets, digits: &mut [Pair<Val<D>>], carries: Pair<Val<D>>) {
        let last = self.layout.run as usize - 1;
        let left = self.ripple(offsets, &mut digits[..last], carries);
        digits[last] = [0, 1].map(|half| digits[last][half].plus(left[half]));
    }

    /// Puts the digits of the columns from `first` on into the tile.
    fn apply_weights(
        &self,
        channels: &ColumnChannels,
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
            channels.store(row, column, values);
            self.copies.iter().for_each(|&it| channels.room_in(it, row, column).store(0, *digits));
        }
    }
}
