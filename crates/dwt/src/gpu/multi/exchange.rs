//! Moving regions among cards: straight where the driver allows, and otherwise through the host.

use residuum_device::{Buffer, Queue, Region};

use super::split::side_by_side;
use crate::error::Error;

/// Below this many 64-bit words in all, threads cost more than they save.
const THREADED_WORDS: usize = 1 << 16;

/// A region on its way, with the numbers of the cards that it leaves and reaches.
#[derive(Clone, Copy)]
pub struct Move {
    pub from: (usize, Region),
    pub to: (usize, Region),
}

impl Move {
    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }

    fn stays(&self) -> bool {
        self.from.0 == self.to.0
    }
}

/// One card's part in an exchange.
pub struct Party<'a> {
    pub queue: &'a Queue,
    pub from: &'a Buffer<i64>,
    pub to: &'a Buffer<i64>,
}

pub enum Route {
    /// Each card fetches what it needs, and the host waits for nothing.
    Direct,
    /// With room for what each move carries.
    ThroughHost(Vec<Vec<i64>>),
}

impl Route {
    pub fn among(queues: &[&Queue]) -> Self {
        let direct = queues.iter().all(|own| queues.iter().all(|other| own.connect(other)));
        if direct { Self::Direct } else { Self::ThroughHost(Vec::new()) }
    }

    /// Makes the moves, after each card's work so far. A source may be overwritten once another
    /// exchange has begun, even one of no moves, or every queue has been waited for.
    pub fn exchange(&mut self, parties: &[Party], moves: &[Move]) -> Result<(), Error> {
        let copy = |&Move { from, to }: &Move| {
            let party = &parties[to.0];
            party.queue.copy_region((party.to, to.1), (parties[from.0].from, from.1))
        };
        match self {
            Self::Direct => {
                // Meeting at one card takes two waits a card, and not one for every pair.
                let (hub, others) = parties.split_first().expect("there are several cards");
                others.iter().try_for_each(|other| hub.queue.follow(other.queue))?;
                others.iter().try_for_each(|other| other.queue.follow(hub.queue))?;
                Ok(moves.iter().try_for_each(copy)?)
            }
            Self::ThroughHost(parcels) => {
                let (own, others): (Vec<_>, Vec<_>) = moves.iter().copied().partition(Move::stays);
                own.iter().try_for_each(copy)?;
                relay(parties, &others, parcels)
            }
        }
    }
}

fn relay(parties: &[Party], moves: &[Move], parcels: &mut Vec<Vec<i64>>) -> Result<(), Error> {
    parcels.resize_with(parcels.len().max(moves.len()), Vec::new);
    let threaded = moves.iter().map(|each| each.from.1.len()).sum::<usize>() >= THREADED_WORDS;

    let mut outgoing: Vec<_> = parties.iter().map(|party| (party, Vec::new())).collect();
    for (&Move { from: (card, region), .. }, parcel) in moves.iter().zip(parcels.iter_mut()) {
        parcel.resize(parcel.len().max(region.len()), 0);
        outgoing[card].1.push((region, &mut parcel[..region.len()]));
    }
    for_each(threaded, outgoing, |(party, parts)| {
        Ok(party.queue.read_regions(party.from, parts)?)
    })?;

    let mut incoming: Vec<_> = parties.iter().map(|party| (party, Vec::new())).collect();
    for (&Move { to: (card, region), .. }, parcel) in moves.iter().zip(parcels.iter()) {
        incoming[card].1.push((region, &parcel[..region.len()]));
    }
    for_each(threaded, incoming, |(party, parts)| Ok(party.queue.write_regions(party.to, parts)?))
}

fn for_each<T: Send>(
    threaded: bool,
    shares: Vec<T>,
    work: impl Fn(T) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    if threaded { side_by_side(shares, work) } else { shares.into_iter().try_for_each(work) }
}
