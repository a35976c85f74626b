//! One ring over several cards. Each holds a row slab and a column slab of the [`Slabs`], and
//! that column slab of every slot.

use std::fmt;

use residuum_device::{Buffer, GpuInfo, Region};

use super::assembly::Assembly;
use super::exchange::{Endpoint, Route, Transfer};
use super::slabs::Slabs;
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, MAX_LIST, Outcome, Subtrahend};
use crate::error::Error;
use crate::gpu::kernels::columns::ColumnPass;
use crate::gpu::kernels::rows::RowPass;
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
        all.l2_bytes *= u64::from(count);
        let slabs = Extent { rows: count, columns: count };
        Slabs::new(Slabs::uncut(encoding, &all, count)?, slabs, &all).map(Self)
    }

    /// The memory that the fullest card gives with this many slots.
    pub fn memory_bytes(&self, slots: usize) -> u64 {
        let layout = &self.0.layout;
        8 * (slots * layout.slot_len() + 3 * layout.work_len() + layout.tables_len()) as u64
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

struct Card {
    /// Its work buffers hold the row slabs.
    plan: DevicePlan,
    column_slab: Buffer<i64>,
    slots: Vec<Buffer<i64>>,
}

pub struct JoinedBackend {
    cards: Vec<Card>,
    route: Route,
    to_rows: Vec<Transfer>,
    to_columns: Vec<Transfer>,
    /// From each column slab's last tile to the next slab.
    carries: Vec<Transfer>,
}

impl JoinedBackend {
    pub fn open(
        encoding: &Encoding,
        Joined(split): &Joined,
        gpus: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        let tables = Tables::build(encoding, &split.layout);
        let open = |(index, gpu): (usize, &GpuInfo)| {
            let layout = split.layout_of(index);
            let mut plan =
                DevicePlan::open(encoding, &layout, gpu, &tables, roundoff_floor, MAX_LIST)?;
            plan.first_row = split.rows[index].start;
            plan.first_column = split.columns[index].start;
            let column_slab = plan.queue.allocate(layout.slab_len(layout.column_slab()))?;
            Ok(Card { plan, column_slab, slots: Vec::new() })
        };
        let cards: Vec<_> =
            gpus.members().iter().enumerate().map(open).collect::<Result<_, Error>>()?;

        // Each card starts with itself, so that no two fetch from the same one at once.
        let count = cards.len();
        let pairs = (0..count).flat_map(|step| (0..count).map(move |at| (at, (at + step) % count)));
        let to_rows: Vec<_> = pairs
            .flat_map(|(row, column)| {
                let pieces = split.pieces(row, column);
                pieces.map(move |[from, to]| Transfer { from: (column, from), to: (row, to) })
            })
            .collect();
        // A slot ends with the carries out of its last tile, and then those into its first.
        let carries = |card: usize, from_end: usize| {
            let layout = &cards[card].plan.layout;
            let len = 2 * layout.rows as usize;
            let start = layout.slot_len() - from_end * len;
            (card, Region::from(start..start + len))
        };
        Ok(Self {
            route: Route::among(&cards.iter().map(|card| &card.plan.queue).collect::<Vec<_>>()),
            to_columns: to_rows.iter().copied().map(Transfer::reversed).collect(),
            to_rows,
            carries: (0..count)
                .map(|card| Transfer { from: carries(card, 2), to: carries((card + 1) % count, 1) })
                .collect(),
            cards,
        })
    }

    fn columns(&self, pass: ColumnPass, slot: usize, step: usize) -> Result<(), Error> {
        self.cards.iter().try_for_each(|Card { plan, column_slab, slots }| {
            plan.run(&plan.columns(pass, column_slab, &slots[slot], step))
        })
    }

    /// Takes a slot through the column pass, to the row slabs of this operand.
    fn forward(&mut self, operand: usize, slot: usize) -> Result<(), Error> {
        self.columns(ColumnPass::Forward, slot, 0)?;
        let endpoints =
            endpoints(&self.cards, |card| [&card.column_slab, &card.plan.work[operand]]);
        self.route.exchange(&endpoints, &self.to_rows)
    }

    /// Takes the row slabs through their product, and on to a slot.
    fn inverse(&mut self, product: RowPass, slot: usize, step: usize) -> Result<(), Error> {
        self.plans().try_for_each(|plan| plan.run(&plan.rows(product)))?;
        let slabs = endpoints(&self.cards, |card| [&card.plan.work[0], &card.column_slab]);
        self.route.exchange(&slabs, &self.to_columns)?;
        self.columns(ColumnPass::Inverse, slot, step)?;
        self.route.exchange(&endpoints(&self.cards, |card| [&card.slots[slot]; 2]), &self.carries)
    }

    fn plans(&self) -> impl Iterator<Item = &DevicePlan> {
        self.cards.iter().map(|card| &card.plan)
    }
}

/// The cards with the buffers that each copies from and to.
fn endpoints<'a>(
    cards: &'a [Card],
    ends: impl Fn(&'a Card) -> [&'a Buffer<i64>; 2],
) -> Vec<Endpoint<'a>> {
    let endpoint = |card: &'a Card| {
        let [from, to] = ends(card);
        Endpoint { queue: &card.plan.queue, from, to }
    };
    cards.iter().map(endpoint).collect()
}

impl Backend for JoinedBackend {
    fn add_slot(&mut self) -> Result<(), Error> {
        let slots = self.plans().map(DevicePlan::new_slot).collect::<Result<Vec<_>, _>>()?;
        self.cards.iter_mut().zip(slots).for_each(|(card, slot)| card.slots.push(slot));
        Ok(())
    }

    fn write(&mut self, slot: usize, _member: usize, limbs: &[u64]) -> Result<(), Error> {
        self.cards.iter().try_for_each(|card| card.plan.write_slab(&card.slots[slot], limbs))
    }

    fn read(&mut self, slot: usize, _member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let DevicePlan { encoding, layout, .. } = &self.cards[0].plan;
        let starts: Vec<_> = self.plans().map(|plan| plan.first_column).collect();
        let mut assembly = Assembly::new(encoding, layout, &starts, limbs);
        for (card, segments) in self.cards.iter().zip(assembly.slabs()) {
            card.plan.read_slab(&card.slots[slot], segments)?;
        }
        assembly.close();
        Ok(())
    }

    fn copy(&mut self, to: usize, from: usize) -> Result<(), Error> {
        let copy = |card: &Card| card.plan.queue.copy(&card.slots[to], &card.slots[from]);
        Ok(self.cards.iter().try_for_each(copy)?)
    }

    fn square(
        &mut self,
        to: usize,
        from: usize,
        steps: &[Option<Subtrahend>],
    ) -> Result<Outcome, Error> {
        self.plans().try_for_each(|plan| plan.start_list(steps))?;
        for step in 0..steps.len() {
            self.forward(0, if step == 0 { from } else { to })?;
            self.inverse(RowPass::Square, to, step)?;
        }
        DevicePlan::end_list(self.plans())
    }

    fn multiply(&mut self, to: usize, factors: [usize; 2]) -> Result<Outcome, Error> {
        self.plans().try_for_each(|plan| plan.start_list(&[None]))?;
        self.forward(0, factors[0])?;
        // The second operand overwrites the column slabs that the first is being fetched from.
        self.route.exchange(&endpoints(&self.cards, |card| [&card.column_slab; 2]), &[])?;
        self.forward(1, factors[1])?;
        self.inverse(RowPass::Multiply, to, 0)?;
        DevicePlan::end_list(self.plans())
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        self.cards[0].plan.kernels()
    }
}
