//! One ring over several cards. Each holds a row slab and a column slab of the [`Split`], and
//! that column slab of every residue at rest.

use std::fmt;

use residuum_device::{Buffer, GpuInfo, Region};

use super::assembly::Assembly;
use super::exchange::{Move, Party, Route};
use super::split::Split;
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, MAX_LIST, Outcome, Subtrahend};
use crate::error::Error;
use crate::gpu::kernels::columns::ColumnPass;
use crate::gpu::kernels::rows::RowPass;
use crate::gpu::layout::geometry::Extent;
use crate::gpu::layout::tables::Tables;
use crate::gpu::run::station::Station;

/// What a card receives over PCIe 4.0 × 16. A plan does not know its link, and takes the usual one.
const LINK_BYTES_PER_SECOND: f64 = 25e9;
/// The waits of an iteration's three exchanges.
const LATENCY_SECONDS: f64 = 6e-5;

/// The layout for [joined](residuum_device::Device::joined) GPUs.
#[derive(Clone, Debug)]
pub struct Joined(pub Split);

impl Joined {
    pub fn new(encoding: &Encoding, gpus: &GpuInfo) -> Option<Self> {
        let (count, mut all) = (gpus.members().len() as u32, gpus.weakest());
        all.compute_units *= count;
        all.l2_bytes *= u64::from(count);
        let slabs = Extent { rows: count, columns: count };
        Split::new(Split::uncut(encoding, &all, count)?, slabs, &all).map(Self)
    }

    /// The memory that the fullest card gives with this many slots.
    pub fn memory_bytes(&self, slots: usize) -> u64 {
        let geometry = &self.0.geometry;
        8 * (slots * geometry.slot_len() + 3 * geometry.work_len() + geometry.tables_len()) as u64
    }

    /// The bytes that a card receives in an iteration, on average: its pieces of the other column
    /// slabs, those of the other row slabs, and a carry for each run.
    pub fn received_bytes(&self) -> u64 {
        let cards = self.0.columns.len() as u64;
        2 * self.0.matrix_bytes() * (cards - 1) / cards.pow(2)
            + 16 * u64::from(self.0.geometry.rows)
    }

    /// The estimated time of an iteration.
    pub fn seconds(&self) -> f64 {
        let exchanges = LATENCY_SECONDS + self.received_bytes() as f64 / LINK_BYTES_PER_SECOND;
        self.0.geometry.seconds() + exchanges
    }
}

impl fmt::Display for Joined {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

struct Card {
    /// Its work buffers hold the row slabs.
    station: Station,
    column_slab: Buffer<i64>,
    slots: Vec<Buffer<i64>>,
}

pub struct JoinedBackend {
    cards: Vec<Card>,
    route: Route,
    to_rows: Vec<Move>,
    to_columns: Vec<Move>,
    /// From each column slab's last tile to the next slab.
    carries: Vec<Move>,
}

impl JoinedBackend {
    pub fn open(
        encoding: &Encoding,
        Joined(split): &Joined,
        gpus: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        let tables = Tables::build(encoding, &split.geometry);
        let open = |(index, gpu): (usize, &GpuInfo)| {
            let geometry = split.share(index);
            let mut station =
                Station::open(encoding, &geometry, gpu, &tables, roundoff_floor, MAX_LIST)?;
            station.first_row = split.rows[index].start;
            station.first_column = split.columns[index].start;
            let column_slab = station.queue.allocate(geometry.slab_len(geometry.column_slab()))?;
            Ok(Card { station, column_slab, slots: Vec::new() })
        };
        let cards: Vec<_> =
            gpus.members().iter().enumerate().map(open).collect::<Result<_, Error>>()?;

        // Each card starts with itself, so that no two fetch from the same one at once.
        let count = cards.len();
        let pairs = (0..count).flat_map(|step| (0..count).map(move |at| (at, (at + step) % count)));
        let to_rows: Vec<_> = pairs
            .flat_map(|(row, column)| {
                let pieces = split.pieces(row, column);
                pieces.map(move |[from, to]| Move { from: (column, from), to: (row, to) })
            })
            .collect();
        // A slot ends with the carries out of its last tile, and then those into its first.
        let carries = |card: usize, from_end: usize| {
            let geometry = &cards[card].station.geometry;
            let len = 2 * geometry.rows as usize;
            let start = geometry.slot_len() - from_end * len;
            (card, Region::from(start..start + len))
        };
        Ok(Self {
            route: Route::among(&cards.iter().map(|card| &card.station.queue).collect::<Vec<_>>()),
            to_columns: to_rows.iter().copied().map(Move::reversed).collect(),
            to_rows,
            carries: (0..count)
                .map(|card| Move { from: carries(card, 2), to: carries((card + 1) % count, 1) })
                .collect(),
            cards,
        })
    }

    fn columns(&self, pass: ColumnPass, slot: usize, step: usize) -> Result<(), Error> {
        self.cards.iter().try_for_each(|Card { station, column_slab, slots }| {
            station.run(&station.columns(pass, column_slab, &slots[slot], step))
        })
    }

    /// Takes a slot through the column pass, to the row slabs of this operand.
    fn begin(&mut self, operand: usize, slot: usize) -> Result<(), Error> {
        self.columns(ColumnPass::Begin, slot, 0)?;
        let parties = parties(&self.cards, |card| [&card.column_slab, &card.station.work[operand]]);
        self.route.exchange(&parties, &self.to_rows)
    }

    /// Takes the row slabs through their product, and on to a slot.
    fn finish(&mut self, product: RowPass, slot: usize, step: usize) -> Result<(), Error> {
        self.stations().try_for_each(|station| station.run(&station.rows(product)))?;
        let slabs = parties(&self.cards, |card| [&card.station.work[0], &card.column_slab]);
        self.route.exchange(&slabs, &self.to_columns)?;
        self.columns(ColumnPass::Finish, slot, step)?;
        self.route.exchange(&parties(&self.cards, |card| [&card.slots[slot]; 2]), &self.carries)
    }

    fn stations(&self) -> impl Iterator<Item = &Station> {
        self.cards.iter().map(|card| &card.station)
    }
}

/// The cards with the buffers that each moves from and to.
fn parties<'a>(
    cards: &'a [Card],
    ends: impl Fn(&'a Card) -> [&'a Buffer<i64>; 2],
) -> Vec<Party<'a>> {
    let party = |card: &'a Card| {
        let [from, to] = ends(card);
        Party { queue: &card.station.queue, from, to }
    };
    cards.iter().map(party).collect()
}

impl Backend for JoinedBackend {
    fn add_slot(&mut self) -> Result<(), Error> {
        let slots = self.stations().map(Station::new_slot).collect::<Result<Vec<_>, _>>()?;
        self.cards.iter_mut().zip(slots).for_each(|(card, slot)| card.slots.push(slot));
        Ok(())
    }

    fn write(&mut self, slot: usize, _member: usize, limbs: &[u64]) -> Result<(), Error> {
        self.cards.iter().try_for_each(|card| card.station.write_slab(&card.slots[slot], limbs))
    }

    fn read(&mut self, slot: usize, _member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let Station { encoding, geometry, .. } = &self.cards[0].station;
        let starts: Vec<_> = self.stations().map(|station| station.first_column).collect();
        let mut assembly = Assembly::new(encoding, geometry, &starts, limbs);
        for (card, segments) in self.cards.iter().zip(assembly.slabs()) {
            card.station.read_slab(&card.slots[slot], segments)?;
        }
        assembly.close();
        Ok(())
    }

    fn copy(&mut self, to: usize, from: usize) -> Result<(), Error> {
        let copy = |card: &Card| card.station.queue.copy(&card.slots[to], &card.slots[from]);
        Ok(self.cards.iter().try_for_each(copy)?)
    }

    fn square(
        &mut self,
        to: usize,
        from: usize,
        steps: &[Option<Subtrahend>],
    ) -> Result<Outcome, Error> {
        self.stations().try_for_each(|station| station.start_batch(steps))?;
        for step in 0..steps.len() {
            self.begin(0, if step == 0 { from } else { to })?;
            self.finish(RowPass::Square, to, step)?;
        }
        Station::end_batch(self.stations())
    }

    fn multiply(&mut self, to: usize, factors: [usize; 2]) -> Result<Outcome, Error> {
        self.stations().try_for_each(|station| station.start_batch(&[None]))?;
        self.begin(0, factors[0])?;
        // The second operand overwrites the column slabs that the first is being fetched from.
        self.route.exchange(&parties(&self.cards, |card| [&card.column_slab; 2]), &[])?;
        self.begin(1, factors[1])?;
        self.finish(RowPass::Multiply, to, 0)?;
        Station::end_batch(self.stations())
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        self.cards[0].station.kernels()
    }
}
