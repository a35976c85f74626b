//! The carry step of a column tile. In each round a thread takes one row of pairs: two runs of
//! adjacent words, half the length apart.

use residuum_lanes::record::{Element, Global, Gpu, Shared, Val, Var};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::Design;
use super::columns::Tracks;
use super::handoff::Mailbox;
use super::sweep::{thread_below, thread_item};
use super::tables::share_words;
use crate::carry::{Carrier, Values, Weight};
use crate::channel::Pair;
use crate::channel::prime::Factor;
use crate::encoding::MAX_PRIMES;
use crate::weights::Direction;

pub(super) struct Runs<'a, C> {
    design: &'a Design<'a>,
    carrier: C,
    tracks: &'a Tracks<'a>,
    tables: Global<u32>,
    tile: Val<u32>,
    /// The shares of the tile's columns, copied near at the block's start.
    shares: Shared<i64>,
}

/// A thread's row in one round.
#[derive(Clone, Copy)]
struct Row {
    index: Val<u32>,
    /// False for the threads that the last round has no row for.
    exists: Val<bool>,
}

/// A row after the first carry: by column, the digits of both runs, and the carries out.
struct Emitted<D> {
    digits: Vec<Pair<Var<D>>>,
    carries: Pair<Val<D>>,
}

/// The words of a step, as the host writes them: tile, row, place in the row, and the bit.
pub(super) const NO_SUBTRAHEND: [u32; 4] = [u32::MAX, 0, 0, 0];

impl<'a, C: Carrier<Gpu, Digit = Val<D>>, D: Element> Runs<'a, C> {
    pub fn new(
        design: &'a Design<'a>,
        carrier: C,
        tracks: &'a Tracks<'a>,
        tables: Global<u32>,
        tile: Val<u32>,
    ) -> Self {
        let (len, threads) = (
            4 * design.geometry.width() * share_words(design.encoding),
            design.geometry.column_tile.threads,
        );
        let (shares, all) = (
            Gpu.shared::<i64>(len),
            tables.offset(design.tables.column_shares.into()).cast::<i64>(),
        );
        for start in (0..len).step_by(threads as usize) {
            let at = Gpu.thread() + start;
            Gpu.when(thread_below(start, threads, len), || {
                shares.offset(at).store(0, all.offset(tile * len + at).load::<1>(0))
            });
        }
        Self { design, carrier, tracks, tables, tile, shares }
    }

    /// Fills the tile from a residue at rest.
    pub fn load_and_weigh(&self, slot: Global<i64>) {
        let geometry = self.design.geometry;
        let previous = (self.tile + (geometry.tiles() - 1)) % geometry.tiles();
        let carries = slot.offset(previous * (2 * geometry.rows) + geometry.words());
        Gpu.barrier();
        for row in self.rows() {
            Gpu.when(row.exists, || {
                let sources = self.sources(row, self.tile.equals(Gpu.u32(0)));
                let carries = sources
                    .map(|source| self.carrier.digit_of(carries.offset(source).load::<1>(0)[0]));
                let runs = self.digits_at_rest(slot, row);
                let digits = (0..geometry.width()).step_by(2).flat_map(|column| {
                    let [low, high] = runs
                        .map(|run| run.load::<2>(column).map(|digit| self.carrier.digit_of(digit)));
                    [[low[0], high[0]], [low[1], high[1]]]
                });
                self.absorb(
                    row,
                    &self.row_weight(row, Direction::Forward),
                    digits.collect(),
                    carries,
                );
            });
        }
    }

    /// Empties the tile into a residue at rest, and returns the thread's risk.
    pub fn carry_and_store(&self, step: Global<u32>, slot: Global<i64>) -> Val<u32> {
        let geometry = self.design.geometry;
        let carries = slot.offset(self.tile * (2 * geometry.rows) + geometry.words());
        let risk = Gpu.variable(Gpu.u32(0));
        Gpu.barrier();
        for row in self.rows() {
            Gpu.when(row.exists, || {
                let emitted = self.emit(row, &self.row_weight(row, Direction::Inverse), risk);
                self.subtract(step.load(0), &[(row, &emitted)]);
                for (half, run) in self.digits_at_rest(slot, row).into_iter().enumerate() {
                    let carry = self.carrier.integer_of(emitted.carries[half]);
                    carries.offset(row.index).store(half as u32 * geometry.rows, [carry]);
                    for (column, two) in (0..).step_by(2).zip(emitted.digits.chunks(2)) {
                        run.store(
                            column,
                            [two[0], two[1]]
                                .map(|digits| self.carrier.integer_of(digits[half].get())),
                        );
                    }
                }
            });
        }
        risk.get()
    }

    /// Carries the tile in place, trading carries with its neighbours, and returns the thread's risk.
    pub fn carry_through(&self, step: Global<u32>, mailbox: &Mailbox) -> Val<u32> {
        let rows: Vec<_> =
            self.rows().map(|row| (row, self.row_weight(row, Direction::Inverse))).collect();
        let (risk, subtrahend) = (Gpu.variable(Gpu.u32(0)), step.load(0));
        Gpu.barrier();
        let words = 2 * self.design.geometry.rows;
        let outgoing = mailbox.words.offset(mailbox.number * words);
        // The first block's result is not used, so it takes its own carries and need not wait.
        let incoming =
            mailbox.words.offset((U32Lanes::max(mailbox.number, Gpu.u32(1)) - 1) * words);
        let wraps = mailbox.number.equals(self.design.geometry.tiles().into());

        let send = |rows: &[(Row, Weight<Gpu>)]| -> Vec<_> {
            let emit = |(row, weight): &(Row, Weight<Gpu>)| {
                let emitted = self.emit(*row, weight, risk);
                for (half, carry) in (0..).zip(emitted.carries) {
                    let address = outgoing.offset(row.index).offset((half * words / 2).into());
                    mailbox.send(address, self.carrier.integer_of(carry));
                }
                (*row, emitted)
            };
            rows.iter().map(emit).collect()
        };
        let receive = |rows: Vec<(Row, Emitted<D>)>| {
            if rows.is_empty() {
                return;
            }
            self.subtract(
                subtrahend,
                &rows.iter().map(|(row, emitted)| (*row, emitted)).collect::<Vec<_>>(),
            );
            let weights: Vec<_> =
                rows.iter().map(|&(row, _)| self.row_weight(row, Direction::Forward)).collect();
            let sources = rows.iter().flat_map(|&(row, _)| self.sources(row, wraps));
            let carries =
                mailbox.receive(&sources.map(|source| incoming.offset(source)).collect::<Vec<_>>());
            for (((row, emitted), weight), carries) in
                rows.iter().zip(&weights).zip(carries.chunks(2))
            {
                let digits = emitted.digits.iter().map(|digits| digits.map(Var::get)).collect();
                self.absorb(
                    *row,
                    weight,
                    digits,
                    [carries[0], carries[1]].map(|carry| self.carrier.digit_of(carry)),
                );
            }
        };
        // A last round that not every thread has goes in the middle: all sends precede all waits.
        let (whole, partial) =
            rows.split_at(rows.partition_point(|(row, _)| row.exists.constant().is_some()));
        let sent = send(whole);
        if let [(row, _)] = partial {
            Gpu.when(row.exists, || receive(send(partial)));
        }
        receive(sent);
        risk.get()
    }

    fn rows(&self) -> impl Iterator<Item = Row> + use<C, D> {
        let (rows, threads) = (self.design.geometry.rows, self.design.geometry.column_tile.threads);
        (0..rows).step_by(threads as usize).map(move |start| Row {
            index: thread_item(start, threads, rows),
            exists: thread_below(start, threads, rows),
        })
    }

    /// The runs of the previous tile that carry into this row's: one row up where the carry `wraps`.
    fn sources(&self, row: Row, wraps: Val<bool>) -> Pair<Val<u32>> {
        let (rows, up) = (self.design.geometry.rows, Gpu.u32(1).when(wraps, Gpu.u32(0)));
        [U32Lanes::min(row.index - up, (2 * rows - 1).into()), row.index + rows - up]
    }

    fn digits_at_rest(&self, slot: Global<i64>, row: Row) -> Pair<Global<i64>> {
        let geometry = self.design.geometry;
        let first = slot.offset(row.index * geometry.columns + self.tile * geometry.width());
        [first, first.offset((geometry.words() / 2).into())]
    }

    fn emit(&self, row: Row, weight: &Weight<Gpu>, risk: Var<u32>) -> Emitted<D> {
        let (mut carries, mut worst) = ([self.carrier.digit_of(Gpu.i64(0)); 2], risk.get());
        let digits = (0..self.design.geometry.width()).map(|column| {
            let values = self.load_values(row, column);
            [0, 1].map(|half| {
                let column = self.column_weight(column, half, Direction::Inverse);
                Gpu.variable(self.carrier.emit(
                    values[half],
                    [weight, &column],
                    &mut carries[half],
                    &mut worst,
                ))
            })
        });
        let digits = digits.collect();
        risk.set(worst);
        Emitted { digits, carries }
    }

    /// The Lucas–Lehmer subtraction, which costs nothing outside the one tile that it falls in.
    fn subtract(&self, [tile, index, place, bit]: [Val<u32>; 4], rows: &[(Row, &Emitted<D>)]) {
        Gpu.when(tile.equals(self.tile), || {
            let value = self.carrier.digit_of(Gpu.i64(1).shift_left(bit));
            for (row, emitted) in rows {
                let place = place.when(row.index.equals(index), u32::MAX.into());
                for (at, digit) in (0_u32..).zip(emitted.digits.as_flattened()) {
                    digit.set(digit.get().minus(value).when(place.equals(at.into()), digit.get()));
                }
            }
        });
    }

    fn absorb(
        &self,
        row: Row,
        weight: &Weight<Gpu>,
        digits: Vec<Pair<Val<D>>>,
        mut carries: Pair<Val<D>>,
    ) {
        let last = self.design.geometry.run - 1;
        for (column, digits) in (0..).zip(digits) {
            let values = [0, 1].map(|half| {
                let weights = [weight, &self.column_weight(column, half, Direction::Forward)];
                let digit = match column.cmp(&last) {
                    std::cmp::Ordering::Less => {
                        self.carrier.absorb(digits[half], weights, &mut carries[half])
                    }
                    std::cmp::Ordering::Equal => digits[half].plus(carries[half]),
                    std::cmp::Ordering::Greater => digits[half],
                };
                self.carrier.weigh(digit, weights)
            });
            self.store_values(row, column, values);
        }
    }

    fn load_values(&self, row: Row, column: u32) -> Pair<Values<Gpu>> {
        let (tile, mut values) = (&self.design.geometry.column_tile, [Values::zero(Gpu); 2]);
        if let Some(track) = &self.tracks.float {
            let (pointer, offset) = track.in_shared(tile, row.index, Gpu.u32(0));
            [values[0].float, values[1].float] = pointer.load(offset(0, column));
        }
        for (index, track) in self.tracks.primes.iter().enumerate() {
            let (pointer, offset) = track.in_shared(tile, row.index, Gpu.u32(0));
            [values[0].residues[index], values[1].residues[index]] =
                pointer.load(offset(0, column));
        }
        values
    }

    fn store_values(&self, row: Row, column: u32, values: Pair<Values<Gpu>>) {
        let tile = &self.design.geometry.column_tile;
        if let Some(track) = &self.tracks.float {
            let (pointer, offset) = track.in_shared(tile, row.index, Gpu.u32(0));
            pointer.store(offset(0, column), values.map(|values| values.float));
        }
        for (index, track) in self.tracks.primes.iter().enumerate() {
            let (pointer, offset) = track.in_shared(tile, row.index, Gpu.u32(0));
            pointer.store(offset(0, column), values.map(|values| values.residues[index]));
        }
    }

    fn row_weight(&self, row: Row, direction: Direction) -> Weight<Gpu> {
        let (offsets, rows) = (self.design.tables, self.design.geometry.rows);
        let words = self.tables.offset(row.index);
        let mut weight = blank_weight(words.load::<1>(offsets.row_phases)[0]);
        if self.tracks.float.is_some() {
            let floats = self.tables.offset(offsets.row_floats.into()).cast::<f64>();
            [weight.float] = floats.offset(row.index).load(direction as u32 * rows);
        }
        for (index, track) in self.tracks.primes.iter().enumerate() {
            let table = (direction as usize * self.tracks.primes.len() + index) as u32;
            weight.primes[index] = track
                .twiddles
                .prime
                .factor(words.load::<1>(offsets.row_quotients + table * rows)[0]);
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
            (weight.float, primes) = (words[1].as_float_bits(), &words[2..]);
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
        float: Gpu.f64(0.0),
        primes: [Factor { value: Gpu.u32(0), quotient: Gpu.u32(0) }; MAX_PRIMES],
    }
}
