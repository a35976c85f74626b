//! The sieve and the heavy terms on a GPU.
//!
//! The host makes the tables of primes and composites once. From then on it only launches kernels
//! and joins their tallies. Kernels see a sieve as 32-bit *half words*, of 120 numbers each.

mod b;
mod block;
mod easy;
mod geometry;
mod hard;
mod hard_kernels;
mod quotient;
mod sieve;
mod sieve_kernels;
mod table;
#[cfg(test)]
mod tests;
mod totals;

use std::sync::Arc;

use residuum_device::{Buffer, Device, GpuInfo, Program, Queue};
use residuum_lanes::record::Kernel;

use self::geometry::Geometry;
pub use self::geometry::{check_suitable, threads_worth, working_bytes};
use self::hard::Hard;
use self::quotient::Divider;
pub use self::sieve::GpuSieve;
use self::table::Table;
use self::totals::Totals;
use crate::gourdon::{Leaves, Limits, Parameters, Piece, Run, Tally, Term, Worker};
use crate::{Error, pipeline};

/// The numbers that a half word spans.
const HALF_SPAN: u32 = 120;

/// The GPUs among `devices`.
pub fn gpus(devices: &[Device]) -> impl Iterator<Item = &GpuInfo> {
    devices.iter().filter_map(|device| match device {
        Device::Gpu(gpu) => Some(gpu),
        Device::Cpu(_) => None,
    })
}

fn compile<const N: usize>(queue: &Queue, kernels: [Kernel; N]) -> Result<[Program; N], Error> {
    let programs = queue.compile(&kernels)?;
    Ok(std::array::from_fn(|index| programs[index].clone()))
}

/// Every kernel of a count, with these divisions for the easy and the hard leaves.
fn record(geometry: &Geometry, easy: Divider, hard: Divider) -> [Kernel; 10] {
    let [phases, cross, large, count] = sieve_kernels::all(geometry);
    let [start, stages, join] = hard_kernels::all(geometry, hard);
    let (rank, easy, b) = (table::kernel(), easy::kernel(easy), b::kernel());
    [phases, cross, large, count, start, stages, join, rank, easy, b]
}

/// An open GPU with the programs of a count.
#[derive(Clone)]
pub struct Kernels {
    queue: Arc<Queue>,
    geometry: Geometry,
    sieve: [Program; 4],
    rank: Program,
    easy: Program,
    b: Program,
    hard: [Program; 3],
}

impl Kernels {
    pub fn open(gpu: &GpuInfo, parameters: &Parameters) -> Result<Self, Error> {
        let (geometry, queue) = (Geometry::of(gpu)?, Arc::new(Queue::open(gpu)?));
        let divider = |term: Term| Divider::choose(gpu, term.end(parameters));
        let [phases, cross, large, count, start, stages, join, rank, easy, b] =
            compile(&queue, record(&geometry, divider(Term::A), divider(Term::D)))?;
        let (sieve, hard) = ([phases, cross, large, count], [start, stages, join]);
        Ok(Self { queue, geometry, sieve, rank, easy, b, hard })
    }
}

/// A GPU's part in a count.
pub struct GpuWorker<'a> {
    leaves: &'a Leaves,
    sieve: GpuSieve<'a>,
    geometry: Geometry,
    table: Table,
    hard: Hard,
    easy: Program,
    b: Program,
    totals: Totals,
    /// The primes up to y, and their table of π.
    primes: Buffer<u32>,
    pi: Buffer<u32>,
    runs: Buffer<Run>,
    /// The sieve of B's primes.
    divisors: Buffer<u64>,
}

impl<'a> GpuWorker<'a> {
    pub fn new(kernels: &Kernels, leaves: &'a Leaves) -> Result<Self, Error> {
        let Kernels { queue, geometry, sieve, rank, easy, b, hard } = kernels.clone();
        let words = 0..leaves.end(Term::B);
        let sieve = GpuSieve::new(queue, &geometry, sieve, &leaves.sieving, &words)?;
        let (queue, window) = (&sieve.queue, sieve.window_words());
        Ok(Self {
            table: Table::new(queue, rank, window)?,
            hard: Hard::new(queue, &geometry, hard, leaves)?,
            totals: Totals::new(queue)?,
            primes: queue.upload(&leaves.primes.list)?,
            pi: queue.upload(&table::entries(leaves.primes.ranks()))?,
            runs: queue.upload(&leaves.runs)?,
            divisors: sieve.allocate_window()?,
            leaves,
            sieve,
            geometry,
            easy,
            b,
        })
    }
}

impl Worker for GpuWorker<'_> {
    fn limits(&self, term: Term) -> Limits {
        let (leaves, families) = (self.geometry.leaves_per_launch, self.leaves.families(term));
        let (leaves, words) = match term {
            // A piece may take several launches, so that visiting every run is repaid.
            Term::A | Term::C => (leaves.max(2000 * families as u64), self.sieve.window_words()),
            Term::B => (u64::MAX, 16 * self.sieve.window_words()),
            Term::D => (leaves / 2, self.hard.pass_words()),
        };
        Limits { leaves, words, threads: threads_worth(self.sieve.queue.info()).ceil() as u64 }
    }

    fn tally(&mut self, term: Term, piece: &Piece) -> Result<Tally, Error> {
        let mut tally = Tally::default();
        if term == Term::D {
            return self.hard(piece);
        }
        for window in pipeline::parts(piece.words.clone(), self.sieve.window_words()) {
            self.table.make(&self.sieve, &window, &self.totals)?;
            match term {
                Term::B => self.b(&window)?,
                _ => self.easy(term, &window, piece.leaves)?,
            }
            let totals = self.totals.take(&self.sieve.queue)?;
            tally.append(&Tally::single(totals.sum, totals.count, totals.weight));
        }
        Ok(tally)
    }
}
