//! Moving regions among cards: straight where the driver allows, and otherwise through the host.

use residuum_device::{Buffer, Queue, Region};

use super::slabs::side_by_side;
use crate::error::Error;

/// Below this many 64-bit words in all, threads cost more than they save.
const THREADED_WORDS: usize = 1 << 16;

/// A region on its way, with the numbers of the cards that it leaves and reaches.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub from: (usize, Region),
    pub to: (usize, Region),
}

impl Transfer {
    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }

    fn stays(&self) -> bool {
        self.from.0 == self.to.0
    }
}

/// One card's part in an exchange.
pub struct Endpoint<'a> {
    pub queue: &'a Queue,
    pub from: &'a Buffer<i64>,
    pub to: &'a Buffer<i64>,
}

pub enum Route {
    /// Each card fetches what it needs, and the host waits for nothing.
    Direct,
    /// With room for what each transfer carries.
    ThroughHost(Vec<Vec<i64>>),
}

impl Route {
    pub fn among(queues: &[&Queue]) -> Self {
        let direct = queues.iter().all(|own| queues.iter().all(|other| own.connect(other)));
        if direct { Self::Direct } else { Self::ThroughHost(Vec::new()) }
    }

    /// Makes the transfers, after each card's work so far. A source may be overwritten once another
    /// exchange has begun, even one of no transfers, or every queue has been waited for.
    pub fn exchange(
        &mut self,
        endpoints: &[Endpoint],
        transfers: &[Transfer],
    ) -> Result<(), Error> {
        let copy = |&Transfer { from, to }: &Transfer| {
            let endpoint = &endpoints[to.0];
            endpoint.queue.copy_region((endpoint.to, to.1), (endpoints[from.0].from, from.1))
        };
        match self {
            Self::Direct => {
                // Meeting at one card takes two waits a card, and not one for every pair.
                let (hub, others) = endpoints.split_first().expect("there are several cards");
                others.iter().try_for_each(|other| hub.queue.follow(other.queue))?;
                others.iter().try_for_each(|other| other.queue.follow(hub.queue))?;
                Ok(transfers.iter().try_for_each(copy)?)
            }
            Self::ThroughHost(buffers) => {
                let (own, others): (Vec<_>, Vec<_>) =
                    transfers.iter().copied().partition(Transfer::stays);
                own.iter().try_for_each(copy)?;
                relay(endpoints, &others, buffers)
            }
        }
    }
}

fn relay(
    endpoints: &[Endpoint],
    transfers: &[Transfer],
    buffers: &mut Vec<Vec<i64>>,
) -> Result<(), Error> {
    buffers.resize_with(buffers.len().max(transfers.len()), Vec::new);
    let threaded = transfers.iter().map(|each| each.from.1.len()).sum::<usize>() >= THREADED_WORDS;

    let mut outgoing: Vec<_> = endpoints.iter().map(|endpoint| (endpoint, Vec::new())).collect();
    for (&Transfer { from: (card, region), .. }, buffer) in transfers.iter().zip(buffers.iter_mut())
    {
        buffer.resize(buffer.len().max(region.len()), 0);
        outgoing[card].1.push((region, &mut buffer[..region.len()]));
    }
    for_each(threaded, outgoing, |(endpoint, parts)| {
        Ok(endpoint.queue.read_regions(endpoint.from, parts)?)
    })?;

    let mut incoming: Vec<_> = endpoints.iter().map(|endpoint| (endpoint, Vec::new())).collect();
    for (&Transfer { to: (card, region), .. }, buffer) in transfers.iter().zip(buffers.iter()) {
        incoming[card].1.push((region, &buffer[..region.len()]));
    }
    for_each(threaded, incoming, |(endpoint, parts)| {
        Ok(endpoint.queue.write_regions(endpoint.to, parts)?)
    })
}

fn for_each<T: Send>(
    threaded: bool,
    items: Vec<T>,
    work: impl Fn(T) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    if threaded { side_by_side(items, work) } else { items.into_iter().try_for_each(work) }
}
