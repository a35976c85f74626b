//! Choosing a layout and a number of threads for a length, by an estimate of their time.

use std::fmt;

use residuum_device::Cpu;
use residuum_lanes::simd::{Level, Pages};

use super::LEAF;
use super::layout::{BOTTOM, Layout, RUN};
use crate::encoding::Encoding;
use crate::engine::Engine;

/// How a length runs on this processor.
#[derive(Clone, Debug)]
pub(crate) struct Geometry {
    pub(super) engine: Engine,
    pub(super) level: Level,
    pub(super) layout: Layout,
    pub(super) threads: usize,
    /// The tiles in which a carry from another thread dies out.
    pub(super) head: usize,
}

impl Geometry {
    /// The fastest geometry, or `None` if the length is too short to fill the lanes.
    pub fn new(encoding: &Encoding, cpu: &Cpu) -> Option<Self> {
        let level = Level::chosen().unwrap_or_else(|_| Level::widest());
        Self::all(encoding, level, cpu.threads).min_by(|a, b| a.seconds().total_cmp(&b.seconds()))
    }

    /// Every geometry with at most `threads`.
    pub(super) fn all(
        encoding: &Encoding,
        level: Level,
        threads: usize,
    ) -> impl Iterator<Item = Self> {
        let (engine, lanes, odd) = (encoding.engine, level.width(), encoding.odd as usize);
        let head = (encoding.carry_run() as usize).div_ceil(RUN);
        let units = encoding.words as usize / (2 * RUN * lanes * odd);
        let layouts = (lanes.ilog2()..=units.max(1).ilog2())
            .map(move |depth| Layout { lanes, odd, node_rows: 1 << depth, tiles: units >> depth })
            // A leaf needs a parent within its row.
            .filter(|layout| layout.tiles >= BOTTOM && layout.columns() > LEAF);
        layouts.flat_map(move |layout| {
            let most = threads.min(layout.groups()).min(layout.tiles / head);
            (1..=most).map(move |threads| Self { engine, level, layout, threads, head })
        })
    }

    /// The estimated time of a squaring.
    pub fn seconds(&self) -> f64 {
        let Self { layout, threads, .. } = *self;
        let pairs = (layout.words() / 2 / layout.lanes) as f64;
        let per_pair = match self.engine {
            Engine::Fft => 25e-9,
            Engine::Hybrid => 100e-9,
            Engine::Ntt => 220e-9,
        };
        let skew = (layout.rows() as f64 / (layout.lanes * layout.tiles) as f64).log2().abs();
        let busiest = |total: usize| total.div_ceil(threads) as f64 / total as f64;
        let sync = if threads > 1 { 10e-6 } else { 0.0 };
        pairs
            * per_pair
            * (1.0 + 0.02 * skew + 0.01 * layout.odd as f64)
            * (busiest(layout.tiles) + busiest(layout.groups()))
            / 2.0
            + sync
    }

    /// The memory that a back end with this many slots takes.
    pub fn memory_bytes(&self, slots: usize) -> u64 {
        let Self { layout, engine, .. } = self;
        let buffers = slots + 2 * self.channels() - 1;
        // A prime's twiddles take half a byte a word, and as much again while they are made.
        let twiddles = layout.words() / 2 * (engine.primes() + usize::from(engine.primes() > 0));
        let weights = 256 * (layout.rows() + layout.columns());
        let rest = twiddles + weights + self.threads * Pages::footprint(self.carry_bytes());
        buffers as u64 * Pages::footprint(layout.bytes()) as u64 + rest as u64
    }

    pub(super) fn channels(&self) -> usize {
        usize::from(self.engine.has_float()) + self.engine.primes()
    }

    /// The carries that one thread holds.
    pub(super) fn carry_bytes(&self) -> usize {
        2 * self.layout.rows() * self.layout.lanes * size_of::<i64>()
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { level, layout, threads, .. } = self;
        let plural = if *threads == 1 { "" } else { "s" };
        write!(
            formatter,
            "{} × {}, {level}, {threads} thread{plural}",
            2 * layout.rows(),
            layout.columns()
        )
    }
}
