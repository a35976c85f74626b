//! The weight factors and bit offsets of a column tile's words. The columns' factors are kept in
//! shared memory, and a row's factor comes from the tables.

use residuum_lanes::record::{Global, Gpu, Shared, Val, Var};
use residuum_lanes::{I64Lanes, Lanes};
use residuum_passes::block_fft::{thread_below, thread_item};

use super::KernelGenerator;
use crate::arithmetic::carry::{BitOffset, Weight};
use crate::arithmetic::channel::Pair;
use crate::arithmetic::channel::prime::Factor;
use crate::arithmetic::encoding::MAX_PRIMES;
use crate::arithmetic::weights::Direction;
use crate::gpu::layout::tables::tile_words;

pub struct TileWeights<'a> {
    generator: &'a KernelGenerator<'a>,
    tables: Global<u32>,
    /// The tile's part of [`Tables::column_factors`](crate::gpu::layout::tables::Tables::column_factors).
    columns: Shared<i64>,
    /// The words of that part which this thread loads at the block's start: whether, where and what.
    fetched: Vec<(Val<bool>, Val<u32>, Val<i64>)>,
}

impl<'a> TileWeights<'a> {
    /// `tile` counts in the whole matrix.
    pub fn new(generator: &'a KernelGenerator<'a>, tables: Global<u32>, tile: Val<u32>) -> Self {
        let (width, threads) = (generator.layout.width(), generator.layout.column_tile.threads);
        let [_, len] = tile_words(generator.encoding.engine, width);
        let all =
            tables.offset(generator.tables.column_factors.into()).cast::<i64>().offset(tile * len);
        let fetch = |start| {
            let at = thread_item(start, threads, len);
            (thread_below(start, threads, len), at, all.offset(at).load::<1>(0)[0])
        };
        let fetched = (0..len).step_by(threads as usize).map(fetch).collect();
        Self { generator, tables, columns: Gpu.shared(len), fetched }
    }

    /// Puts the columns' part into shared memory, to be read after a barrier.
    pub fn store_shared(&self) {
        for &(exists, at, word) in &self.fetched {
            Gpu.when(exists, || self.columns.offset(at).store(0, [word]));
        }
    }

    pub fn phase(&self, row: Val<u32>) -> Val<u32> {
        self.tables.offset(row).load::<1>(self.generator.tables.row_phases)[0]
    }

    pub fn row(&self, row: Val<u32>, direction: Direction) -> Weight<Gpu> {
        let (offsets, rows) = (self.generator.tables, self.generator.layout.rows);
        let (engine, mut weight) = (self.generator.encoding.engine, blank());
        if engine.has_float() {
            let floats = self.tables.offset(offsets.row_floats.into()).cast::<i64>();
            [weight.float] = floats.offset(row).load(direction as u32 * rows);
        }
        let factors = self.tables.offset(row * 2).offset(offsets.row_factors.into());
        for (index, factor) in weight.primes[..engine.primes()].iter_mut().enumerate() {
            let [value, quotient] =
                factors.load(2 * rows * (direction as usize * engine.primes() + index) as u32);
            *factor = Factor { value, quotient };
        }
        weight
    }

    /// A column's weight factors, in both halves.
    pub fn column(&self, column: u32, direction: Direction) -> Pair<Weight<Gpu>> {
        let (engine, width) = (self.generator.encoding.engine, self.generator.layout.width());
        let len = engine.channels() as u32;
        let start = tile_words(engine, width)[0] + 2 * len * (direction as u32 * width + column);
        let mut words = (0..len).flat_map(|two| self.columns.load::<2>(start + 2 * two));
        [0, 1].map(|_| {
            let mut weight = blank();
            if engine.has_float() {
                weight.float = words.next().expect("a factor has a word for each channel");
            }
            for (factor, word) in weight.primes[..engine.primes()].iter_mut().zip(&mut words) {
                *factor = Factor { value: word.low(), quotient: word.high() };
            }
            weight
        })
    }

    /// Where a column's two words start, in the row with this phase.
    pub fn bit_offset(&self, phase: Val<u32>, column: Val<u32>) -> Pair<BitOffset<Gpu>> {
        let words = self.columns.offset(column * 2).load::<2>(0);
        words.map(|word| BitOffset::new(Gpu, phase, [word.low(), word.high()]))
    }

    /// The bit offsets of the first `count` columns, and the end of the last.
    pub fn offsets(&self, phase: Val<u32>, count: u32) -> Vec<Pair<BitOffset<Gpu>>> {
        (0..=count).map(|column| self.bit_offset(phase, column.into())).collect()
    }
}

fn blank() -> Weight<Gpu> {
    Weight {
        float: Gpu.i64(0),
        primes: [Factor { value: Gpu.u32(0), quotient: Gpu.u32(0) }; MAX_PRIMES],
    }
}

/// A row's phase and weight, loaded one round before they are needed.
pub struct NextRow(Var<u32>, Var<i64>, [Pair<Var<u32>>; MAX_PRIMES]);

impl NextRow {
    pub fn new((phase, weight): (Val<u32>, Weight<Gpu>)) -> Self {
        let primes =
            weight.primes.map(|factor| [Gpu.variable(factor.value), Gpu.variable(factor.quotient)]);
        Self(Gpu.variable(phase), Gpu.variable(weight.float), primes)
    }

    pub fn get(&self) -> (Val<u32>, Weight<Gpu>) {
        let primes =
            self.2.map(|[value, quotient]| Factor { value: value.get(), quotient: quotient.get() });
        (self.0.get(), Weight { float: self.1.get(), primes })
    }

    pub fn set(&self, (phase, weight): (Val<u32>, Weight<Gpu>)) {
        self.0.set(phase);
        self.1.set(weight.float);
        for ([value, quotient], factor) in self.2.iter().zip(weight.primes) {
            value.set(factor.value);
            quotient.set(factor.quotient);
        }
    }
}
