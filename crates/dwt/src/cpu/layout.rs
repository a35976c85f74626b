//! Choosing a tiling and a number of threads for a length, by an estimate of their time.

use std::fmt;

use residuum_device::Cpu;
use residuum_lanes::simd::{Level, Pages};
use serde::{Deserialize, Serialize};

use super::tiling::{LEAF, RUN, Tiling};
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;

/// How a length runs on this processor.
#[derive(Clone, Debug)]
pub struct CpuLayout {
    pub(super) engine: Engine,
    pub(super) level: Level,
    pub tiling: Tiling,
    /// The threads that work on one residue.
    pub threads: usize,
    /// The members of the batch, and how many are worked on at once.
    pub(super) batch: usize,
    pub(super) shards: usize,
}

/// The choices that a length leaves open. Users' tuning files hold these fields by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuning {
    columns: usize,
    threads: usize,
}

impl CpuLayout {
    /// The fastest layout, or `None` if the length is too short to fill the lanes.
    pub fn new(encoding: &Encoding, cpu: &Cpu, batch: usize) -> Option<Self> {
        let shards = batch.min(cpu.threads).max(1);
        let layouts =
            Self::on(encoding, cpu.threads / shards).map(|it| Self { batch, shards, ..it });
        layouts.min_by(|a, b| a.seconds().total_cmp(&b.seconds()))
    }

    /// The layout that `tuning` describes, if the length allows it.
    pub fn with(encoding: &Encoding, cpu: &Cpu, tuning: Tuning) -> Option<Self> {
        Self::on(encoding, cpu.threads).find(|layout| layout.tuning() == tuning)
    }

    pub fn tuning(&self) -> Tuning {
        Tuning { columns: self.tiling.columns(), threads: self.threads }
    }

    /// The layouts with rows half or twice as long, or with all, twice or half the threads.
    pub fn variants(&self, encoding: &Encoding, cpu: &Cpu) -> impl Iterator<Item = Self> {
        let Tuning { columns, threads } = self.tuning();
        let rows = [columns / 2, 2 * columns].map(|columns| Tuning { columns, threads });
        let teams =
            [cpu.threads, 2 * threads, threads / 2].map(|threads| Tuning { columns, threads });
        rows.into_iter().chain(teams).filter_map(|tuning| Self::with(encoding, cpu, tuning))
    }

    fn on(encoding: &Encoding, threads: usize) -> impl Iterator<Item = Self> {
        Self::all(encoding, Level::chosen().unwrap_or_else(|_| Level::widest()), threads)
    }

    /// Every layout with at most `threads`.
    pub fn all(encoding: &Encoding, level: Level, threads: usize) -> impl Iterator<Item = Self> {
        let (engine, lanes, odd) = (encoding.engine, level.width(), encoding.odd as usize);
        // A carry from another thread must die out within one tile.
        let fits = encoding.carry_run() as usize <= RUN;
        let units = encoding.words as usize / (2 * RUN * lanes * odd);
        let tilings = (lanes.ilog2()..=units.max(1).ilog2())
            .map(move |depth| Tiling { lanes, odd, node_rows: 1 << depth, tiles: units >> depth })
            // A leaf needs a parent within its row.
            .filter(move |tiling| fits && tiling.columns() > LEAF);
        tilings.flat_map(move |tiling| {
            let most = threads.min(tiling.groups()).min(tiling.tiles);
            (1..=most).map(move |threads| Self {
                engine,
                level,
                tiling,
                threads,
                batch: 1,
                shards: 1,
            })
        })
    }

    /// The estimated time of a squaring of the whole batch.
    pub fn seconds(&self) -> f64 {
        let Self { tiling, threads, .. } = *self;
        // Each pass takes about half, and lasts as long as its busiest thread. Each thread's first
        // tile takes longer than the others, and so does the cyclic branch's group in every tile.
        let busiest =
            |total: usize, extra: f64| (total.div_ceil(threads) as f64 + extra) / total as f64;
        let part = (busiest(tiling.rows(), 0.0) + busiest(tiling.tiles, 0.6)) / 2.0
            + 0.1 / (tiling.groups() * threads) as f64;
        let alone = (tiling.words() / 2 / tiling.lanes) as f64 * self.pair_nanoseconds() * part;
        // Threads pass the data through each other's caches, and meet two or three times.
        let each = if threads == 1 { alone } else { 1.1 * alone + 4000.0 + 500.0 * threads as f64 };
        1e-9 * each * self.batch.div_ceil(self.shards) as f64
    }

    /// The time for a pair of vectors, fitted on a Zen 5 at 3.5 GHz. It is about the same with
    /// AVX2 as with AVX-512, and NEON is taken to be no different.
    fn pair_nanoseconds(&self) -> f64 {
        const FLOAT_ODD_STAGE: [f64; 8] = [0.0, 1.3, 1.5, 1.9, 2.3, 3.0, 4.2, 3.2];
        const PRIME_ODD_STAGE: [f64; 8] = [0.0, 7.4, 8.3, 12.4, 16.6, 23.9, 27.6, 34.0];
        let Self { tiling, engine, .. } = self;
        let levels = f64::from((tiling.words() / tiling.odd).ilog2());
        // With stages of two levels, a pass with an odd number ends in one that is as slow.
        let lone_levels = f64::from(tiling.node_rows.ilog2() % 2 + tiling.tiles.ilog2() % 2);
        let stages = 0.5 * (levels + if tiling.lanes < 8 { lone_levels } else { 0.0 });
        // The portable form may have to call a library for each fused product.
        let float = (9.3 + stages + FLOAT_ODD_STAGE[tiling.odd / 2])
            * if tiling.lanes == 1 { 8.0 } else { 1.0 };
        let float = float * if *engine == Engine::FftDs { 10.0 } else { 1.0 };
        let prime = 14.0 + 2.3 * levels + PRIME_ODD_STAGE[tiling.odd / 2];
        // A tile or line shares the second-level cache with the next, and the whole the third. A
        // line is scattered, and counts half as much again.
        let spill = |units: usize| {
            1.5 * (1.0 + (units * tiling.unit_bytes()) as f64 / f64::from(1 << 19)).log2()
        };
        let spills = spill(tiling.rows()) + spill(3 * tiling.tiles / 2);
        let traffic = spills.min(5.0)
            + 0.1 * spills
            + 1.5 * (tiling.bytes() as f64 / f64::from(1 << 21)).min(1.0)
            + 2.5 * (tiling.bytes() as f64 / f64::from(1 << 25)).min(1.0);
        let arithmetic =
            f64::from(u8::from(engine.has_float())) * float + engine.primes() as f64 * prime;
        arithmetic + self.engine.channels() as f64 * traffic
    }

    /// The memory that a back end with this many slots takes.
    pub fn memory_bytes(&self, slots: usize) -> u64 {
        let Self { tiling, engine, .. } = self;
        let buffers = slots * self.batch + self.shards * (2 * engine.channels() - 1);
        // A prime's twiddles take half a byte a word, and as much again while they are made.
        let twiddles = tiling.words() / 2 * (engine.primes() + usize::from(engine.primes() > 0));
        let weights = 256 * (tiling.rows() + tiling.columns());
        let rest = twiddles
            + weights
            + self.shards * self.most_runs() * Pages::footprint(self.carry_bytes());
        buffers as u64 * Pages::footprint(tiling.bytes()) as u64 + rest as u64
    }

    /// The memory of one slot's kept transform.
    pub fn transform_bytes(&self) -> u64 {
        (self.batch * self.engine.channels()) as u64 * Pages::footprint(self.tiling.bytes()) as u64
    }

    /// Whether each thread has enough tiles to repay stealing. With fewer, that took up to 1.7 times
    /// as long on 16 threads.
    pub(super) fn has_long_runs(&self) -> bool {
        self.tiling.tiles >= 4 * self.threads
    }

    /// The most runs of tiles in a pass: each thread's own, and those that it steals.
    pub(super) fn most_runs(&self) -> usize {
        if self.has_long_runs() { 3 * self.threads - 2 } else { self.threads }
    }

    /// The carries of one run.
    pub(super) fn carry_bytes(&self) -> usize {
        2 * self.tiling.rows() * self.tiling.lanes * size_of::<i64>()
    }
}

impl fmt::Display for CpuLayout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { level, tiling, .. }, threads) = (self, self.shards * self.threads);
        let plural = if threads == 1 { "" } else { "s" };
        write!(
            formatter,
            "{} × {}, {level}, {threads} thread{plural}",
            2 * tiling.rows(),
            tiling.columns()
        )
    }
}
