//! The carry step of a column tile. In each round a thread takes one row of pairs: two runs of
//! adjacent words, half the length apart.

use residuum_lanes::record::{Element, Global, Gpu, Shared, Val, Var};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::Design;
use super::columns::Tracks;
use super::handoff::Mailbox;
use super::sweep::{in_shared, thread_below, thread_item};
use super::tables::share_words;
use crate::carry::{Carrier, Values, Weight};
use crate::channel::Pair;
use crate::channel::prime::Factor;
use crate::encoding::MAX_PRIMES;
use crate::weights::Direction;

pub(super) struct Runs<'a, C> {
    design: &'a Design<'a>,
    carrier: C,
    tracks: &'a Tracks,
    tables: Global<u32>,
    /// The tile's number in the matrix, and in its slab.
    tile: Val<u32>,
    held_tile: Val<u32>,
    /// The shares of the tile's columns.
    shares: Shared<i64>,
    /// The words of them that this thread loads at the block's start: whether, where and what.
    fetched: Vec<(Val<bool>, Val<u32>, Val<i64>)>,
}

/// A row's weight, loaded one round before it is needed.
struct Ahead(Var<u32>, Var<i64>, [Pair<Var<u32>>; MAX_PRIMES]);

impl Ahead {
    fn new(weight: Weight<Gpu>) -> Self {
        let primes =
            weight.primes.map(|factor| [Gpu.variable(factor.value), Gpu.variable(factor.quotient)]);
        Self(Gpu.variable(weight.phase), Gpu.variable(weight.float), primes)
    }

    fn get(&self) -> Weight<Gpu> {
        let primes =
            self.2.map(|[value, quotient]| Factor { value: value.get(), quotient: quotient.get() });
        Weight { phase: self.0.get(), float: self.1.get(), primes }
    }

    fn set(&self, weight: Weight<Gpu>) {
        self.0.set(weight.phase);
        self.1.set(weight.float);
        for ([value, quotient], factor) in self.2.iter().zip(weight.primes) {
            value.set(factor.value);
            quotient.set(factor.quotient);
        }
    }
}

/// The words of a step, as the host writes them: tile, row, place in the row, and the bit.
pub(super) const NO_SUBTRAHEND: [u32; 4] = [u32::MAX, 0, 0, 0];

impl<'a, C: Carrier<Gpu, Digit = Val<D>>, D: Element> Runs<'a, C> {
    pub fn new(
        design: &'a Design<'a>,
        carrier: C,
        tracks: &'a Tracks,
        tables: Global<u32>,
        [tile, held_tile]: [Val<u32>; 2],
    ) -> Self {
        let (len, threads) = (
            4 * design.geometry.width() * share_words(design.encoding),
            design.geometry.column_tile.threads,
        );
        let all =
            tables.offset(design.tables.column_shares.into()).cast::<i64>().offset(tile * len);
        let fetch = |start| {
            let at = thread_item(start, threads, len);
            (thread_below(start, threads, len), at, all.offset(at).load::<1>(0)[0])
        };
        let fetched = (0..len).step_by(threads as usize).map(fetch).collect();
        Self { design, carrier, tracks, tables, tile, held_tile, shares: Gpu.shared(len), fetched }
    }

    /// Ends the stage before, with the columns' shares in shared memory.
    fn barrier(&self) {
        for &(exists, at, word) in &self.fetched {
            Gpu.when(exists, || self.shares.offset(at).store(0, [word]));
        }
        Gpu.barrier();
    }

    /// Fills the tile from a residue at rest.
    pub fn load_and_weigh(&self, slot: Global<i64>) {
        let geometry = self.design.geometry;
        let tiles = geometry.carrying_tiles();
        let previous = (self.held_tile + (tiles - 1)) % tiles;
        let carries = slot.offset(previous * (2 * geometry.rows) + geometry.held_words());
        self.barrier();
        self.for_rows(|row| {
            let sources = self.sources(row, self.tile.equals(Gpu.u32(0)));
            let carries =
                sources.map(|source| self.carrier.digit_of(carries.offset(source).load::<1>(0)[0]));
            let runs = self.digits_at_rest(slot, row);
            let digits = (0..geometry.width()).step_by(2).flat_map(|column| {
                let [low, high] =
                    runs.map(|run| run.load::<2>(column).map(|digit| self.carrier.digit_of(digit)));
                [[low[0], high[0]], [low[1], high[1]]]
            });
            let (weight, mut digits) =
                (self.row_weight(row, Direction::Forward), digits.collect::<Vec<_>>());
            self.absorb(&weight, &mut digits, carries);
            self.weigh(row, &weight, 0, &digits);
        });
    }

    /// Empties the tile into a residue at rest, and returns the thread's risk.
    pub fn carry_and_store(&self, step: Global<u32>, slot: Global<i64>) -> Val<u32> {
        let geometry = self.design.geometry;
        let carries = slot.offset(self.held_tile * (2 * geometry.rows) + geometry.held_words());
        let risk = Gpu.variable(Gpu.u32(0));
        self.barrier();
        self.for_rows(|row| {
            let (digits, out) = self.emit(row, &self.row_weight(row, Direction::Inverse), risk);
            let digits = self.subtract(step.load(0), row, digits);
            for (half, run) in self.digits_at_rest(slot, row).into_iter().enumerate() {
                let carry = self.carrier.integer_of(out[half]);
                carries.offset(row).store(half as u32 * geometry.rows, [carry]);
                for (column, two) in (0..).step_by(2).zip(digits.chunks(2)) {
                    run.store(
                        column,
                        [two[0], two[1]].map(|digits| self.carrier.integer_of(digits[half])),
                    );
                }
            }
        });
        risk.get()
    }

    /// Carries the tile in place, trading carries with its neighbours, and returns the thread's risk.
    /// `open` gives the mailbox, once the block's threads have met.
    pub fn carry_through(&self, steps: Global<u32>, open: impl FnOnce() -> Mailbox) -> Val<u32> {
        let geometry = self.design.geometry;
        let (rows, threads) = (geometry.rows, geometry.column_tile.threads);
        let inverse = self.row_weight(thread_item(0, threads, rows), Direction::Inverse);
        self.barrier();
        let (mailbox, risk) = (open(), Gpu.variable(Gpu.u32(0)));
        let subtrahend = steps.offset(mailbox.step * 4).load(0);

        // The digits that an incoming carry will reach wait in the tile; the rest are weighted at once.
        let outgoing = mailbox.words.offset(mailbox.number * (2 * rows));
        let ahead = Ahead::new(inverse);
        self.for_rows(|row| {
            let inverse = ahead.get();
            if rows > threads {
                ahead.set(self.row_weight(
                    U32Lanes::min(row + threads, (rows - 1).into()),
                    Direction::Inverse,
                ));
            }
            let forward = self.row_weight(row, Direction::Forward);
            let (digits, carries) = self.emit(row, &inverse, risk);
            for (half, carry) in (0..).zip(carries) {
                mailbox.send(
                    outgoing.offset(row).offset((half * rows).into()),
                    self.carrier.integer_of(carry),
                );
            }
            let digits = self.subtract(subtrahend, row, digits);
            let (reached, rest) = digits.split_at(geometry.run as usize);
            (0..).zip(reached).for_each(|(column, &digits)| self.park(row, column, digits));
            self.weigh(row, &forward, geometry.run, rest);
        });

        // The first block's result is not used, so it takes its own carries and need not wait.
        let incoming =
            mailbox.words.offset((U32Lanes::max(mailbox.number, Gpu.u32(1)) - 1) * (2 * rows));
        let wraps = mailbox.number.equals(geometry.tiles().into());
        let starts = || (0..rows).step_by(threads as usize);
        let own: Vec<_> = starts().map(|start| thread_item(start, threads, rows)).collect();
        let weights: Vec<_> =
            own.iter().map(|&row| self.row_weight(row, Direction::Forward)).collect();
        let sources: Vec<_> = own
            .iter()
            .flat_map(|&row| self.sources(row, wraps))
            .map(|source| incoming.offset(source))
            .collect();
        let carries = mailbox.receive(&sources);
        for (round, start) in starts().enumerate() {
            Gpu.when(thread_below(start, threads, rows), || {
                let mut digits: Vec<_> =
                    (0..geometry.run).map(|column| self.unpark(own[round], column)).collect();
                self.absorb(
                    &weights[round],
                    &mut digits,
                    [0, 1].map(|half| self.carrier.digit_of(carries[2 * round + half])),
                );
                self.weigh(own[round], &weights[round], 0, &digits);
            });
        }
        risk.get()
    }

    /// Records `work` for each row that the thread has.
    fn for_rows(&self, work: impl FnOnce(Val<u32>)) {
        let (rows, threads) = (self.design.geometry.rows, self.design.geometry.column_tile.threads);
        if rows <= threads {
            Gpu.when(thread_below(0, threads, rows), || work(Gpu.thread()));
        } else {
            Gpu.repeat(Gpu.thread(), rows.into(), threads, work);
        }
    }

    /// Where a column's two digits can wait: in its float pair, or in the pairs of two primes.
    fn parking(&self, row: Val<u32>, column: u32) -> Pair<Shared<D>> {
        let tile = &self.design.geometry.column_tile;
        match &self.tracks.float {
            Some(shared) => {
                let (pointer, offset) = in_shared::<_, 2>(*shared, tile, row, Gpu.u32(0));
                [0, 1].map(|half| pointer.offset((offset(0, column) + half).into()).cast())
            }
            None => [0, 1].map(|half| {
                let (pointer, offset) =
                    in_shared::<_, 2>(self.tracks.primes[half], tile, row, Gpu.u32(0));
                pointer.offset(offset(0, column).into()).cast()
            }),
        }
    }

    fn park(&self, row: Val<u32>, column: u32, digits: Pair<Val<D>>) {
        match (self.parking(row, column), &self.tracks.float) {
            ([both, _], Some(_)) => both.store(0, digits),
            (places, None) => (0..2).for_each(|half| places[half].store(0, [digits[half]])),
        }
    }

    fn unpark(&self, row: Val<u32>, column: u32) -> Pair<Val<D>> {
        match (self.parking(row, column), &self.tracks.float) {
            ([both, _], Some(_)) => both.load(0),
            (places, None) => places.map(|place| place.load::<1>(0)[0]),
        }
    }

    /// The runs of the previous tile that carry into this row's: one row up where the carry `wraps`.
    fn sources(&self, row: Val<u32>, wraps: Val<bool>) -> Pair<Val<u32>> {
        let (rows, up) = (self.design.geometry.rows, Gpu.u32(1).when(wraps, Gpu.u32(0)));
        [U32Lanes::min(row - up, (2 * rows - 1).into()), row + rows - up]
    }

    fn digits_at_rest(&self, slot: Global<i64>, row: Val<u32>) -> Pair<Global<i64>> {
        let geometry = self.design.geometry;
        let first = slot.offset(row * geometry.held.columns + self.held_tile * geometry.width());
        [first, first.offset((geometry.held_words() / 2).into())]
    }

    /// The digits of both runs by column, as if no carry came in, and the carries out.
    fn emit(
        &self,
        row: Val<u32>,
        weight: &Weight<Gpu>,
        risk: Var<u32>,
    ) -> (Vec<Pair<Val<D>>>, Pair<Val<D>>) {
        let (mut carries, mut worst) = ([self.carrier.digit_of(Gpu.i64(0)); 2], risk.get());
        let digits = (0..self.design.geometry.width()).map(|column| {
            let values = self.load_values(row, column);
            [0, 1].map(|half| {
                let weights = [weight, &self.column_weight(column, half, Direction::Inverse)];
                self.carrier.emit(values[half], weights, &mut carries[half], &mut worst)
            })
        });
        let digits = digits.collect();
        risk.set(worst);
        (digits, carries)
    }

    /// The Lucas–Lehmer subtraction, which costs nothing outside the one tile that it falls in.
    fn subtract(
        &self,
        [tile, index, place, bit]: [Val<u32>; 4],
        row: Val<u32>,
        digits: Vec<Pair<Val<D>>>,
    ) -> Vec<Pair<Val<D>>> {
        let digits: Vec<_> =
            digits.into_iter().map(|pair| pair.map(|digit| Gpu.variable(digit))).collect();
        Gpu.when(tile.equals(self.tile) & index.equals(row), || {
            let value = self.carrier.digit_of(Gpu.i64(1).shift_left(bit));
            for (at, digit) in (0_u32..).zip(digits.as_flattened()) {
                digit.set(digit.get().minus(value).when(place.equals(at.into()), digit.get()));
            }
        });
        digits.into_iter().map(|pair| pair.map(Var::get)).collect()
    }

    /// Ripples the incoming carries through the first digits of both runs.
    fn absorb(&self, weight: &Weight<Gpu>, digits: &mut [Pair<Val<D>>], carries: Pair<Val<D>>) {
        let last = self.design.geometry.run as usize - 1;
        for (half, mut carry) in carries.into_iter().enumerate() {
            for (column, digits) in (0..).zip(&mut digits[..last]) {
                let weights = [weight, &self.column_weight(column, half, Direction::Forward)];
                digits[half] = self.carrier.absorb(digits[half], weights, &mut carry);
            }
            digits[last][half] = digits[last][half].plus(carry);
        }
    }

    /// Puts the digits of the columns from `first` on into the tile.
    fn weigh(&self, row: Val<u32>, weight: &Weight<Gpu>, first: u32, digits: &[Pair<Val<D>>]) {
        for (column, digits) in (first..).zip(digits) {
            let values = [0, 1].map(|half| {
                self.carrier.weigh(
                    digits[half],
                    [weight, &self.column_weight(column, half, Direction::Forward)],
                )
            });
            self.store_values(row, column, values);
        }
    }

    fn load_values(&self, row: Val<u32>, column: u32) -> Pair<Values<Gpu>> {
        let (tile, mut values) = (&self.design.geometry.column_tile, [Values::zero(Gpu); 2]);
        if let Some(shared) = &self.tracks.float {
            let (pointer, offset) = in_shared::<_, 2>(*shared, tile, row, Gpu.u32(0));
            [values[0].float, values[1].float] = pointer.load(offset(0, column));
        }
        for (index, shared) in self.tracks.primes.iter().enumerate() {
            let (pointer, offset) = in_shared::<_, 2>(*shared, tile, row, Gpu.u32(0));
            [values[0].residues[index], values[1].residues[index]] =
                pointer.load(offset(0, column));
        }
        values
    }

    fn store_values(&self, row: Val<u32>, column: u32, values: Pair<Values<Gpu>>) {
        let tile = &self.design.geometry.column_tile;
        if let Some(shared) = &self.tracks.float {
            let (pointer, offset) = in_shared::<_, 2>(*shared, tile, row, Gpu.u32(0));
            pointer.store(offset(0, column), values.map(|values| values.float));
        }
        for (index, shared) in self.tracks.primes.iter().enumerate() {
            let (pointer, offset) = in_shared::<_, 2>(*shared, tile, row, Gpu.u32(0));
            pointer.store(offset(0, column), values.map(|values| values.residues[index]));
        }
    }

    fn row_weight(&self, row: Val<u32>, direction: Direction) -> Weight<Gpu> {
        let (offsets, rows) = (self.design.tables, self.design.geometry.rows);
        let words = self.tables.offset(row);
        let mut weight = blank_weight(words.load::<1>(offsets.row_phases)[0]);
        if self.tracks.float.is_some() {
            let floats = self.tables.offset(offsets.row_floats.into()).cast::<i64>();
            [weight.float] = floats.offset(row).load(direction as u32 * rows);
        }
        let primes = self.tracks.primes.len();
        let factors = self.tables.offset(row * 2 + offsets.row_factors);
        for (index, factor) in weight.primes[..primes].iter_mut().enumerate() {
            let [value, quotient] =
                factors.load(2 * rows * (direction as usize * primes + index) as u32);
            *factor = Factor { value, quotient };
        }
        weight
    }

    fn column_weight(&self, column: u32, half: usize, direction: Direction) -> Weight<Gpu> {
        let (len, width) = (share_words(self.design.encoding), self.design.geometry.width());
        let start = ((2 * direction as u32 + half as u32) * width + column) * len;
        let words: Vec<_> =
            (start..start + len).step_by(2).flat_map(|at| self.shares.load::<2>(at)).collect();
        let (mut weight, mut primes) = (blank_weight(words[0].low()), &words[1..]);
        if self.tracks.float.is_some() {
            (weight.float, primes) = (words[1], &words[2..]);
        }
        for (factor, word) in weight.primes.iter_mut().zip(&primes[..self.tracks.primes.len()]) {
            *factor = Factor { value: word.low(), quotient: word.high() };
        }
        weight
    }
}

fn blank_weight(phase: Val<u32>) -> Weight<Gpu> {
    Weight {
        phase,
        float: Gpu.i64(0),
        primes: [Factor { value: Gpu.u32(0), quotient: Gpu.u32(0) }; MAX_PRIMES],
    }
}
