//! Products that outgrow the card. The host holds the matrices, as the column slabs of a [`Slabs`]
//! one after another, and the residues as limbs; the card holds a few slabs at a time.
//!
//! Each of a few workers has a thread, a queue and buffers of its own, and takes one slab after
//! another. So one's kernels run during another's copies.

use std::fmt;
use std::ops::Range;

use dashu_int::UBig;
use parking_lot::Mutex;
use residuum_device::{GpuInfo, parallel_map};
use residuum_lanes::simd::Pages;

use super::assembly::Assembly;
use super::slabs::Slabs;
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, Instruction, Outcome, Product, Sign};
use crate::error::Error;
use crate::gpu::kernels::handoff::Control;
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
        let worker = 2 * layout.matrix_len() + layout.slot_len() + Control::WORDS / 2;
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

/// The workers, and the passes that they make over the host's matrices. Each has one slot.
struct Workers {
    slabs: Slabs,
    plans: Vec<DevicePlan>,
}

pub struct StreamedBackend {
    workers: Workers,
    slots: Vec<Vec<u64>>,
}

impl StreamedBackend {
    pub fn open(
        encoding: &Encoding,
        Streamed(slabs): &Streamed,
        gpu: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        let tables = Tables::build(encoding, &slabs.layout);
        let mut plans =
            vec![DevicePlan::open(encoding, &slabs.layout, gpu, &tables, roundoff_floor)?];
        while plans.len() < WORKERS {
            plans.push(plans[0].twin()?);
        }
        for plan in &mut plans {
            plan.slots.push(plan.new_slot()?);
        }
        Ok(Self { workers: Workers { slabs: slabs.clone(), plans }, slots: Vec::new() })
    }

    /// Does a product whose factors have one term each.
    fn multiply(&mut self, product: &Product) -> Result<(), Error> {
        let (workers, Product { to, left, right, .. }) = (&mut self.workers, *product);
        if to != left.slot && right != Some(to.into()) {
            self.slots[to] = Vec::new();
        }
        let mut first = workers.forward(&self.slots[left.slot])?;
        let second = right.map(|right| workers.forward(&self.slots[right.slot])).transpose()?;
        workers.rows(&mut first, second)?;
        workers.inverse(&first, &Product { to: 0, ..*product }, &mut self.slots[to])
    }
}

impl Workers {
    /// Has the workers take the slabs, each with its number, until all are done or one fails.
    fn for_slabs<S: Send>(
        &mut self,
        slabs: impl IntoIterator<Item = S>,
        work: impl Fn(&DevicePlan, S) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let left = Mutex::new(slabs.into_iter().enumerate().collect::<Vec<_>>());
        let next = || left.lock().pop();
        let start =
            |ranges: &[Range<u32>], index| ranges.get(index).map_or(0, |it: &Range<_>| it.start);
        let ended = parallel_map(&mut self.plans, WORKERS, None, |plan| {
            while let Some((index, slab)) = next() {
                plan.first_row = start(&self.slabs.rows, index);
                plan.first_column = start(&self.slabs.columns, index);
                work(plan, slab).inspect_err(|_| left.lock().clear())?;
            }
            Ok(())
        });
        ended.into_iter().collect()
    }

    fn column_slab_len(&self) -> usize {
        self.slabs.layout.slab_len(self.slabs.layout.column_slab())
    }

    /// The matrix of a residue, after the column pass.
    fn forward(&mut self, limbs: &[u64]) -> Result<Pages, Error> {
        let mut matrix = crate::cpu::allocate(self.slabs.matrix_bytes() as usize)?;
        let slabs = matrix.view_mut::<i64>().chunks_mut(self.column_slab_len());
        self.for_slabs(slabs, |plan, slab| {
            plan.write_slab(0, limbs)?;
            plan.forward(0, 0, 0)?;
            Ok(plan.queue.read(&plan.matrices[0], 0, slab)?)
        })?;
        Ok(matrix)
    }

    /// Multiplies the rows of `matrix` by those of `other`, or squares them.
    fn rows(&mut self, matrix: &mut Pages, mut other: Option<Pages>) -> Result<(), Error> {
        let squares = other.is_none();
        let mut slabs: Vec<[Vec<_>; 2]> =
            self.slabs.rows.iter().map(|_| Default::default()).collect();
        for (factor, matrix) in [matrix].into_iter().chain(&mut other).enumerate() {
            let columns = matrix.view_mut::<i64>().chunks_mut(self.column_slab_len());
            for (column, mut slab) in columns.enumerate() {
                let mut pieces: Vec<_> = (0..slabs.len())
                    .flat_map(|row| self.slabs.pieces(row, column).map(move |ends| (row, ends)))
                    .collect();
                pieces.sort_by_key(|(_, [here, _])| here.start);
                for (row, [here, there]) in pieces {
                    let piece = slab.split_off_mut(..here.len()).expect("the pieces fill the slab");
                    slabs[row][factor].push((there, piece));
                }
            }
        }
        self.for_slabs(slabs, |plan, factors| {
            for (matrix, pieces) in plan.matrices.iter().zip(&factors) {
                plan.queue
                    .write_regions(matrix, pieces.iter().map(|(at, piece)| (*at, &**piece)))?;
            }
            plan.multiply_rows(squares)?;
            let [pieces, _] = factors;
            Ok(plan.queue.read_regions(&plan.matrices[0], pieces)?)
        })
    }

    /// Takes a product's matrix back through the column pass, to its limbs.
    fn inverse(
        &mut self,
        matrix: &Pages,
        product: &Product,
        limbs: &mut Vec<u64>,
    ) -> Result<(), Error> {
        let mut assembly = Assembly::new(&self.plans[0].encoding, &self.slabs, limbs);
        let slabs = matrix.view::<i64>().chunks(self.column_slab_len()).zip(assembly.slabs());
        self.for_slabs(slabs, |plan, (slab, segments)| {
            plan.queue.write(&plan.matrices[0], 0, slab)?;
            plan.inverse(0, product)?;
            plan.read_slab(0, segments)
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

    fn run(&mut self, list: &[Instruction], _outputs: &[usize]) -> Result<Outcome, Error> {
        self.workers.plans.iter().try_for_each(DevicePlan::start_list)?;
        for instruction in list {
            match *instruction {
                Instruction::Product(product) => self.multiply(&product)?,
                // The host has the limbs.
                Instruction::Sum { to, a, sign, b } => {
                    let modulus = self.workers.plans[0].encoding.modulus;
                    let [a, b] = [a, b].map(|slot| UBig::from_words(&self.slots[slot]));
                    let sum = a + if sign == Sign::Plus { b } else { modulus.value() - b };
                    self.slots[to] = modulus.reduce(sum).as_words().to_vec();
                }
                Instruction::Copy { to, from } => self.slots[to] = self.slots[from].clone(),
                Instruction::Transform { .. } => {}
                Instruction::Table(_) => unreachable!("a split plan has no table"),
            }
        }
        DevicePlan::end_list(&self.workers.plans)
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        self.workers.plans[0].kernels()
    }
}
