//! Products that outgrow the card. The host holds the matrices, as the column slabs of a [`Split`]
//! one after another, and the residues as limbs; the card holds a few slabs at a time.
//!
//! Each of a few workers has a thread, a queue and buffers of its own, and takes one slab after
//! another. So one's kernels run during another's copies.

use std::{fmt, mem};

use parking_lot::Mutex;
use residuum_device::{Buffer, GpuInfo};
use residuum_lanes::simd::Pages;

use super::assembly::Assembly;
use super::split::{Split, side_by_side};
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, Outcome, Subtrahend};
use crate::error::Error;
use crate::gpu::kernels::columns::ColumnPass;
use crate::gpu::kernels::rows::RowPass;
use crate::gpu::layout::geometry::{Extent, Side};
use crate::gpu::layout::tables::Tables;
use crate::gpu::run::station::Station;

/// One for each way over the bus, and one for the kernels.
const WORKERS: usize = 3;

/// With fewer slabs the workers would overlap for too little of the time.
const PREFERRED_SLABS: u32 = 16;

/// What the workers move between the host's pages and the card, in both directions together.
const BYTES_PER_SECOND: f64 = 12e9;

/// The layout of a plan that streams.
#[derive(Clone, Debug)]
pub struct Streamed(pub Split);

impl Streamed {
    /// The layout with the fewest slabs that takes at most `bytes` of the card, or else the one that
    /// takes least.
    pub fn new(encoding: &Encoding, gpu: &GpuInfo, bytes: u64) -> Option<Self> {
        // The bus sets the pace, so bands of one row cost nothing, and they cut finest.
        let geometry = Split::uncut(encoding, gpu, u32::MAX)?;
        let bands = geometry.rows / geometry.band(Side::Rows);
        // All slabs are alike, so that they share their kernels.
        let layouts = (1..geometry.columns.ilog2()).filter_map(|log| {
            let columns = 1 << log;
            let rows = (columns..bands).find(|&rows| bands.is_multiple_of(rows)).unwrap_or(bands);
            Split::new(geometry.clone(), Extent { rows, columns }, gpu).map(Self)
        });
        let mut last = None;
        for layout in layouts {
            if layout.0.columns.len() >= PREFERRED_SLABS as usize && layout.memory_bytes() <= bytes
            {
                return Some(layout);
            }
            last = Some(layout);
        }
        last
    }

    /// The card's memory that it takes.
    pub fn memory_bytes(&self) -> u64 {
        let geometry = &self.0.geometry;
        let worker = 2 * geometry.work_len() + geometry.slot_len() + Station::OTHER_WORDS;
        8 * (WORKERS * worker + geometry.tables_len()) as u64
    }

    /// The most of the host's memory that a product takes for its matrices. The second is given
    /// back before the result is made.
    pub fn host_bytes(&self) -> u64 {
        2 * self.0.matrix_bytes()
    }

    /// The estimated time of a squaring, in which the matrix crosses the bus four times.
    pub fn seconds(&self) -> f64 {
        self.0.geometry.seconds().max(4.0 * self.0.matrix_bytes() as f64 / BYTES_PER_SECOND)
    }
}

impl fmt::Display for Streamed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, streamed", self.0)
    }
}

struct Worker {
    station: Station,
    slot: Buffer<i64>,
}

/// The workers, and the passes that they make over the host's matrices.
struct Crew {
    split: Split,
    workers: Vec<Worker>,
}

pub struct StreamedBackend {
    crew: Crew,
    slots: Vec<Vec<u64>>,
}

impl StreamedBackend {
    pub fn open(
        encoding: &Encoding,
        Streamed(split): &Streamed,
        gpu: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        let tables = Tables::build(encoding, &split.geometry);
        let mut stations =
            vec![Station::open(encoding, &split.geometry, gpu, &tables, roundoff_floor, 1)?];
        while stations.len() < WORKERS {
            stations.push(stations[0].twin()?);
        }
        let worker = |station: Station| Ok(Worker { slot: station.new_slot()?, station });
        let workers = stations.into_iter().map(worker).collect::<Result<_, Error>>()?;
        Ok(Self { crew: Crew { split: split.clone(), workers }, slots: Vec::new() })
    }

    /// Sets `to` to a product of one or two factors, which a square may have among them.
    fn product(
        &mut self,
        to: usize,
        factors: &[usize],
        step: Option<Subtrahend>,
    ) -> Result<Outcome, Error> {
        let crew = &mut self.crew;
        crew.workers.iter().try_for_each(|worker| worker.station.start_batch(&[step]))?;
        if !factors.contains(&to) {
            self.slots[to] = Vec::new();
        }
        let mut first = crew.begin(&self.slots[factors[0]])?;
        let second = factors.get(1).map(|&slot| crew.begin(&self.slots[slot])).transpose()?;
        crew.rows(&mut first, second)?;
        crew.finish(&first, &mut self.slots[to])?;
        Station::end_batch(crew.workers.iter().map(|worker| &worker.station))
    }
}

impl Crew {
    /// Has the workers take the jobs, each with its number, until all are done or one fails.
    fn deal<J: Send>(
        &mut self,
        jobs: impl IntoIterator<Item = J>,
        work: impl Fn(&mut Worker, &Split, usize, J) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let jobs = Mutex::new(jobs.into_iter().enumerate().collect::<Vec<_>>());
        let left = || jobs.lock();
        let next = || left().pop();
        side_by_side(&mut self.workers, |worker| {
            while let Some((index, job)) = next() {
                work(worker, &self.split, index, job).inspect_err(|_| left().clear())?;
            }
            Ok(())
        })
    }

    fn column_slab_len(&self) -> usize {
        self.split.geometry.slab_len(self.split.geometry.column_slab())
    }

    /// The matrix of a residue, after the column pass.
    fn begin(&mut self, limbs: &[u64]) -> Result<Pages, Error> {
        let mut matrix = crate::cpu::allocate(self.split.matrix_bytes() as usize)?;
        let slabs = matrix.view_mut::<i64>().chunks_mut(self.column_slab_len());
        self.deal(slabs, |Worker { station, slot }, split, index, slab| {
            station.first_column = split.columns[index].start;
            station.write_slab(slot, limbs)?;
            station.run(&station.columns(ColumnPass::Begin, &station.work[0], slot, 0))?;
            Ok(station.queue.read(&station.work[0], 0, slab)?)
        })?;
        Ok(matrix)
    }

    /// Multiplies the rows of `matrix` by those of `other`, or squares them.
    fn rows(&mut self, matrix: &mut Pages, mut other: Option<Pages>) -> Result<(), Error> {
        let product = if other.is_some() { RowPass::Multiply } else { RowPass::Square };
        let mut slabs: Vec<[Vec<_>; 2]> =
            self.split.rows.iter().map(|_| Default::default()).collect();
        for (operand, matrix) in [matrix].into_iter().chain(&mut other).enumerate() {
            let columns = matrix.view_mut::<i64>().chunks_mut(self.column_slab_len());
            for (column, mut slab) in columns.enumerate() {
                let mut pieces: Vec<_> = (0..slabs.len())
                    .flat_map(|row| self.split.pieces(row, column).map(move |ends| (row, ends)))
                    .collect();
                pieces.sort_by_key(|(_, [here, _])| here.start);
                for (row, [here, there]) in pieces {
                    let piece = slab.split_off_mut(..here.len()).expect("the pieces fill the slab");
                    slabs[row][operand].push((there, piece));
                }
            }
        }
        self.deal(slabs, |Worker { station, .. }, split, index, operands| {
            station.first_row = split.rows[index].start;
            for (work, pieces) in station.work.iter().zip(&operands) {
                station
                    .queue
                    .write_regions(work, pieces.iter().map(|(at, piece)| (*at, &**piece)))?;
            }
            station.run(&station.rows(product))?;
            let [pieces, _] = operands;
            Ok(station.queue.read_regions(&station.work[0], pieces)?)
        })
    }

    /// Takes a matrix back through the column pass, to its residue.
    fn finish(&mut self, matrix: &Pages, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let starts: Vec<_> = self.split.columns.iter().map(|columns| columns.start).collect();
        let Station { encoding, geometry, .. } = &self.workers[0].station;
        let mut assembly = Assembly::new(encoding, geometry, &starts, limbs);
        let slabs = matrix.view::<i64>().chunks(self.column_slab_len()).zip(assembly.slabs());
        self.deal(slabs, |Worker { station, slot }, split, index, (slab, segments)| {
            station.first_column = split.columns[index].start;
            station.queue.write(&station.work[0], 0, slab)?;
            station.run(&station.columns(ColumnPass::Finish, &station.work[0], slot, 0))?;
            station.read_slab(slot, segments)
        })?;
        assembly.close();
        Ok(())
    }
}

impl Backend for StreamedBackend {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.slots.push(Vec::new());
        Ok(())
    }

    fn write(&mut self, slot: usize, _member: usize, limbs: &[u64]) -> Result<(), Error> {
        self.slots[slot] = limbs.to_vec();
        Ok(())
    }

    fn read(&mut self, slot: usize, _member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        limbs.clone_from(&self.slots[slot]);
        Ok(())
    }

    fn copy(&mut self, to: usize, from: usize) -> Result<(), Error> {
        self.slots[to] = self.slots[from].clone();
        Ok(())
    }

    fn square(
        &mut self,
        to: usize,
        mut from: usize,
        steps: &[Option<Subtrahend>],
    ) -> Result<Outcome, Error> {
        let mut worst = 0.0_f64;
        for &step in steps {
            match self.product(to, &[mem::replace(&mut from, to)], step)? {
                Outcome::Done { roundoff } => worst = worst.max(roundoff),
                stalled => return Ok(stalled),
            }
        }
        Ok(Outcome::Done { roundoff: worst })
    }

    fn multiply(&mut self, to: usize, factors: [usize; 2]) -> Result<Outcome, Error> {
        self.product(to, &factors, None)
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        self.crew.workers[0].station.kernels()
    }
}
