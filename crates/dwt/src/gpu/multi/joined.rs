//! One ring over several cards. Each holds a row slab and a column slab of the [`Slabs`], and
//! that column slab of every slot.

use std::fmt;

use residuum_device::{GpuInfo, Region};

use super::assembly::Assembly;
use super::exchange::{Route, Transfer};
use super::slabs::Slabs;
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, Instruction, Outcome, Product};
use crate::error::Error;
use crate::gpu::layout::matrix::Extent;
use crate::gpu::layout::tables::Tables;
use crate::gpu::run::device_plan::DevicePlan;

/// What a card receives over PCIe 4.0 × 16. A plan does not know its link, and takes the usual one.
const LINK_BYTES_PER_SECOND: f64 = 25e9;
/// The waits of an iteration's three exchanges.
const LATENCY_SECONDS: f64 = 6e-5;

/// The layout for [joined](residuum_device::Device::joined) GPUs.
#[derive(Clone, Debug)]
pub struct Joined(pub Slabs);

impl Joined {
    pub fn new(encoding: &Encoding, gpus: &GpuInfo) -> Option<Self> {
        let (count, mut all) = (gpus.members().len() as u32, gpus.weakest());
        all.compute_units *= count;
        all.memory_gb_per_second = all.memory_gb_per_second.map(|speed| speed * count);
        all.l2_bytes *= u64::from(count);
        let slabs = Extent { rows: count, columns: count };
        Slabs::new(Slabs::uncut(encoding, &all, count)?, slabs, &all).map(Self)
    }

    /// The memory that the fullest card gives with this many slots.
    pub fn memory_bytes(&self, slots: usize) -> u64 {
        let layout = &self.0.layout;
        8 * (slots * layout.slot_len() + 3 * layout.matrix_len() + layout.tables_len()) as u64
    }

    /// The bytes that a card receives in an iteration, on average: its pieces of the other column
    /// slabs, those of the other row slabs, and a carry for each run.
    pub fn received_bytes(&self) -> u64 {
        let cards = self.0.columns.len() as u64;
        2 * self.0.matrix_bytes() * (cards - 1) / cards.pow(2) + 16 * u64::from(self.0.layout.rows)
    }

    /// The estimated time of an iteration.
    pub fn seconds(&self) -> f64 {
        let exchanges = LATENCY_SECONDS + self.received_bytes() as f64 / LINK_BYTES_PER_SECOND;
        self.0.layout.seconds() + exchanges
    }
}

impl fmt::Display for Joined {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The matrix of each card that holds its column slab. The two before it hold row slabs.
const COLUMN_SLAB: usize = 2;

pub struct JoinedBackend {
    slabs: Slabs,
    cards: Vec<DevicePlan>,
    route: Route,
    to_rows: Vec<Transfer>,
    to_columns: Vec<Transfer>,
    /// From each column slab's last tile to the next slab.
    carries: Vec<Transfer>,
}

impl JoinedBackend {
    pub fn open(
        encoding: &Encoding,
        Joined(slabs): &Joined,
        gpus: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        let (tables, mut cards) = (Tables::build(encoding, &slabs.layout), Vec::new());
        for (index, gpu) in gpus.members().iter().enumerate() {
            let layout = slabs.layout_of(index);
            let mut card = DevicePlan::open(encoding, &layout, gpu, &tables, roundoff_floor)?;
            card.first_row = slabs.rows[index].start;
            card.first_column = slabs.columns[index].start;
            card.reserve_matrices(COLUMN_SLAB + 1)?;
            cards.push(card);
        }

        // Each card starts with itself, so that no two fetch from the same one at once.
        let count = cards.len();
        let pairs = (0..count).flat_map(|step| (0..count).map(move |at| (at, (at + step) % count)));
        let to_rows: Vec<_> = pairs
            .flat_map(|(row, column)| {
                let pieces = slabs.pieces(row, column);
                pieces.map(move |[from, to]| Transfer { from: (column, from), to: (row, to) })
            })
            .collect();
        // A slot ends with the carries out of its last tile, and then those into its first.
        let carries = |card: usize, from_end: usize| {
            let layout = &cards[card].layout;
            let len = 2 * layout.rows as usize;
            let start = layout.slot_len() - from_end * len;
            (card, Region::from(start..start + len))
        };
        Ok(Self {
            route: Route::among(&cards),
            to_columns: to_rows.iter().copied().map(Transfer::reversed).collect(),
            to_rows,
            carries: (0..count)
                .map(|card| Transfer { from: carries(card, 2), to: carries((card + 1) % count, 1) })
                .collect(),
            cards,
            slabs: slabs.clone(),
        })
    }

    /// Takes a slot through the column pass, to the row slabs in a `matrix` of each card.
    fn forward(&mut self, slot: usize, matrix: usize) -> Result<(), Error> {
        self.cards.iter().try_for_each(|card| card.forward(slot, COLUMN_SLAB, COLUMN_SLAB))?;
        self.route.exchange(&self.cards, &self.to_rows, |card| {
            [COLUMN_SLAB, matrix].map(|at| &card.matrices[at])
        })
    }

    /// Enqueues a product whose factors have one term each.
    fn multiply(&mut self, product: &Product) -> Result<(), Error> {
        self.forward(product.left.slot, 0)?;
        if let Some(right) = product.right {
            // The second factor overwrites the column slabs that the first is being fetched from.
            self.route.meet(&self.cards)?;
            self.forward(right.slot, 1)?;
        }
        self.cards.iter().try_for_each(|card| card.multiply_rows(product.right.is_none()))?;
        self.route.exchange(&self.cards, &self.to_columns, |card| {
            [0, COLUMN_SLAB].map(|at| &card.matrices[at])
        })?;
        self.cards.iter().try_for_each(|card| card.inverse(COLUMN_SLAB, product))?;
        self.pass_carries(product.to)
    }

    fn pass_carries(&mut self, slot: usize) -> Result<(), Error> {
        self.route.exchange(&self.cards, &self.carries, |card| [&card.slots[slot]; 2])
    }
}

impl Backend for JoinedBackend {
    fn add_slot(&mut self) -> Result<(), Error> {
        let slots = self.cards.iter().map(DevicePlan::new_slot).collect::<Result<Vec<_>, _>>()?;
        self.cards.iter_mut().zip(slots).for_each(|(card, slot)| card.slots.push(slot));
        Ok(())
    }

    fn write(&mut self, slot: usize, _member: usize, limbs: &[u64]) -> Result<(), Error> {
        self.cards.iter().try_for_each(|card| card.write_slab(slot, limbs))
    }

    fn read(&mut self, slot: usize, _member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let mut assembly = Assembly::new(&self.cards[0].encoding, &self.slabs, limbs);
        for (card, segments) in self.cards.iter().zip(assembly.slabs()) {
            card.read_slab(slot, segments)?;
        }
        assembly.close();
        Ok(())
    }

    fn run(&mut self, list: &[Instruction], _outputs: &[usize]) -> Result<Outcome, Error> {
        self.cards.iter().try_for_each(DevicePlan::start_list)?;
        for instruction in list {
            match *instruction {
                Instruction::Product(product) => self.multiply(&product)?,
                Instruction::Sum { to, a, sign, b } => {
                    // The carries of the slot that is overwritten may still be being fetched.
                    self.route.meet(&self.cards)?;
                    self.cards.iter_mut().try_for_each(|card| card.sum(to, a, sign, b))?;
                    self.pass_carries(to)?;
                }
                Instruction::Copy { to, from } => {
                    self.route.meet(&self.cards)?;
                    let copy =
                        |card: &DevicePlan| card.queue.copy(&card.slots[to], &card.slots[from]);
                    self.cards.iter().try_for_each(copy)?;
                }
                // Joined cards have no room to keep a transform.
                Instruction::Transform { .. } => {}
                Instruction::Table(_) => unreachable!("a split plan has no table"),
            }
        }
        DevicePlan::end_list(&self.cards)
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        self.cards[0].kernels()
    }
}
