//! Products that outgrow the card. The host holds the matrices, as the column slabs of a [`Slabs`]
//! one after another, and the residues as limbs; the card holds a few slabs at a time.
//!
//! Each of a few workers has a thread, a queue and buffers of its own, and takes one slab after
//! another. So one's kernels run during another's copies.

use std::{fmt, mem};

use parking_lot::Mutex;
use residuum_device::{Buffer, GpuInfo};
use residuum_lanes::simd::Pages;

use super::assembly::Assembly;
use super::slabs::{Slabs, side_by_side};
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, Outcome, Subtrahend};
use crate::error::Error;
use crate::gpu::kernels::columns::ColumnPass;
use crate::gpu::kernels::rows::RowPass;
use crate::gpu::layout::matrix::{Extent, Side};
use crate::gpu::layout::tables::Tables;
use crate::gpu::run::device_plan::DevicePlan;

/// One worker for each direction of the bus, and one for the kernels.
const WORKERS: usize = 3;

/// With fewer slabs the workers would overlap for too little of the time.
const PREFERRED_SLABS: u32 = 16;

/// What the workers move between the host's pages and the card, in both directions together.
const BYTES_PER_SECOND: f64 = 12e9;

/// The layout of a plan that streams.
#[derive(Clone, Debug)]
pub struct Streamed(pub Slabs);

impl Streamed {
    /// The layout with the fewest slabs that takes at most `bytes` of the card, or else the one that
    /// takes least.
    pub fn new(encoding: &Encoding, gpu: &GpuInfo, bytes: u64) -> Option<Self> {
        // The bus sets the pace, so bands of one row cost nothing, and they cut finest.
        let layout = Slabs::uncut(encoding, gpu, u32::MAX)?;
        let bands = layout.rows / layout.band(Side::Rows);
        // All slabs are alike, so that they share their kernels.
        let layouts = (1..layout.columns.ilog2()).filter_map(|log| {
            let columns = 1 << log;
            let rows = (columns..bands).find(|&rows| bands.is_multiple_of(rows)).unwrap_or(bands);
            Slabs::new(layout.clone(), Extent { rows, columns }, gpu).map(Self)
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

    /// The card's memory that the layout takes.
    pub fn memory_bytes(&self) -> u64 {
        let layout = &self.0.layout;
        let worker = 2 * layout.work_len() + layout.slot_len() + DevicePlan::OTHER_WORDS;
        8 * (WORKERS * worker + layout.tables_len()) as u64
    }

    /// The most of the host's memory that a product takes for its matrices. The second is given
    /// back before the result is made.
    pub fn host_bytes(&self) -> u64 {
        2 * self.0.matrix_bytes()
    }

    /// The estimated time of a squaring, in which the matrix crosses the bus four times.
    pub fn seconds(&self) -> f64 {
        self.0.layout.seconds().max(4.0 * self.0.matrix_bytes() as f64 / BYTES_PER_SECOND)
    }
}

impl fmt::Display for Streamed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, streamed", self.0)
    }
}

struct Worker {
    plan: DevicePlan,
    slot: Buffer<i64>,
}

/// The workers, and the passes that they make over the host's matrices.
struct Workers {
    split: Slabs,
    all: Vec<Worker>,
}

pub struct StreamedBackend {
    workers: Workers,
    slots: Vec<Vec<u64>>,
}

impl StreamedBackend {
    pub fn open(
        encoding: &Encoding,
        Streamed(split): &Streamed,
        gpu: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        let tables = Tables::build(encoding, &split.layout);
        let mut plans =
            vec![DevicePlan::open(encoding, &split.layout, gpu, &tables, roundoff_floor, 1)?];
        while plans.len() < WORKERS {
            plans.push(plans[0].twin()?);
        }
        let worker = |plan: DevicePlan| Ok(Worker { slot: plan.new_slot()?, plan });
        let all = plans.into_iter().map(worker).collect::<Result<_, Error>>()?;
        Ok(Self { workers: Workers { split: split.clone(), all }, slots: Vec::new() })
    }

    /// Sets `to` to a product of one or two factors, which a square may have among them.
    fn product(
        &mut self,
        to: usize,
        factors: &[usize],
        step: Option<Subtrahend>,
    ) -> Result<Outcome, Error> {
        let workers = &mut self.workers;
        workers.all.iter().try_for_each(|worker| worker.plan.start_list(&[step]))?;
        if !factors.contains(&to) {
            self.slots[to] = Vec::new();
        }
        let mut first = workers.forward(&self.slots[factors[0]])?;
        let second = factors.get(1).map(|&slot| workers.forward(&self.slots[slot])).transpose()?;
        workers.rows(&mut first, second)?;
        workers.inverse(&first, &mut self.slots[to])?;
        DevicePlan::end_list(workers.all.iter().map(|worker| &worker.plan))
    }
}

impl Workers {
    /// Has the workers take the slabs, each with its number, until all are done or one fails.
    fn for_slabs<J: Send>(
        &mut self,
        slabs: impl IntoIterator<Item = J>,
        work: impl Fn(&mut Worker, &Slabs, usize, J) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let slabs = Mutex::new(slabs.into_iter().enumerate().collect::<Vec<_>>());
        let left = || slabs.lock();
        let next = || left().pop();
        side_by_side(&mut self.all, |worker| {
            while let Some((index, slab)) = next() {
                work(worker, &self.split, index, slab).inspect_err(|_| left().clear())?;
            }
            Ok(())
        })
    }

    fn column_slab_len(&self) -> usize {
        self.split.layout.slab_len(self.split.layout.column_slab())
    }

    /// The matrix of a residue, after the column pass.
    fn forward(&mut self, limbs: &[u64]) -> Result<Pages, Error> {
        let mut matrix = crate::cpu::allocate(self.split.matrix_bytes() as usize)?;
        let slabs = matrix.view_mut::<i64>().chunks_mut(self.column_slab_len());
        self.for_slabs(slabs, |Worker { plan, slot }, split, index, slab| {
            plan.first_column = split.columns[index].start;
            plan.write_slab(slot, limbs)?;
            plan.run(&plan.columns(ColumnPass::Forward, &plan.work[0], slot, 0))?;
            Ok(plan.queue.read(&plan.work[0], 0, slab)?)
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
        self.for_slabs(slabs, |Worker { plan, .. }, split, index, operands| {
            plan.first_row = split.rows[index].start;
            for (work, pieces) in plan.work.iter().zip(&operands) {
                plan.queue.write_regions(work, pieces.iter().map(|(at, piece)| (*at, &**piece)))?;
            }
            plan.run(&plan.rows(product))?;
            let [pieces, _] = operands;
            Ok(plan.queue.read_regions(&plan.work[0], pieces)?)
        })
    }

    /// Takes a matrix back through the column pass, to its residue.
    fn inverse(&mut self, matrix: &Pages, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let starts: Vec<_> = self.split.columns.iter().map(|columns| columns.start).collect();
        let DevicePlan { encoding, layout, .. } = &self.all[0].plan;
        let mut assembly = Assembly::new(encoding, layout, &starts, limbs);
        let slabs = matrix.view::<i64>().chunks(self.column_slab_len()).zip(assembly.slabs());
        self.for_slabs(slabs, |Worker { plan, slot }, split, index, (slab, segments)| {
            plan.first_column = split.columns[index].start;
            plan.queue.write(&plan.work[0], 0, slab)?;
            plan.run(&plan.columns(ColumnPass::Inverse, &plan.work[0], slot, 0))?;
            plan.read_slab(slot, segments)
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
        self.workers.all[0].plan.kernels()
    }
}
