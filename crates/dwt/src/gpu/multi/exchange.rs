//! Moving regions among cards: straight where the driver allows, and otherwise through the host.

use residuum_device::{Buffer, Region, parallel_map};

use crate::error::Error;
use crate::gpu::run::device_plan::DevicePlan;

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
}

pub enum Route {
    /// Each card fetches what it needs, and the host waits for nothing.
    Direct,
    /// With room for what each transfer carries.
    ThroughHost(Vec<Vec<i64>>),
}

impl Route {
    pub fn among(cards: &[DevicePlan]) -> Self {
        let direct = cards.iter().all(|own| cards.iter().all(|it| own.queue.connect(&it.queue)));
        if direct { Self::Direct } else { Self::ThroughHost(Vec::new()) }
    }

    /// Makes each card's later work follow every card's work so far, as far as transfers need it.
    pub fn meet(&self, cards: &[DevicePlan]) -> Result<(), Error> {
        if let (Self::Direct, [hub, others @ ..]) = (self, cards) {
            // Meeting at one card takes two waits a card, and not one for every pair.
            others.iter().try_for_each(|other| hub.queue.follow(&other.queue))?;
            others.iter().try_for_each(|other| other.queue.follow(&hub.queue))?;
        }
        Ok(())
    }

    /// Makes the transfers after each card's work so far. `ends` gives the buffers that a card sends
    /// from and receives in. A source may be overwritten once the cards have [met](Self::meet), as
    /// they do before each exchange, or every queue has been waited for.
    pub fn exchange(
        &mut self,
        cards: &[DevicePlan],
        transfers: &[Transfer],
        ends: impl Fn(&DevicePlan) -> [&Buffer<i64>; 2] + Sync,
    ) -> Result<(), Error> {
        self.meet(cards)?;
        let (copied, relayed): (Vec<Transfer>, Vec<_>) =
            transfers.iter().partition(|it| matches!(self, Self::Direct) || it.from.0 == it.to.0);
        for Transfer { from: (sender, from), to: (receiver, to) } in copied {
            let [sender, receiver] = [&cards[sender], &cards[receiver]];
            receiver.queue.copy_region((ends(receiver)[1], to), (ends(sender)[0], from))?;
        }
        let Self::ThroughHost(buffers) = self else { return Ok(()) };
        buffers.resize_with(buffers.len().max(relayed.len()), Vec::new);
        let words: usize = relayed.iter().map(|it| it.from.1.len()).sum();
        let threads = if words >= THREADED_WORDS { cards.len() } else { 1 };

        let mut outgoing: Vec<_> = cards.iter().map(|card| (card, Vec::new())).collect();
        for (&Transfer { from: (card, region), .. }, buffer) in relayed.iter().zip(&mut *buffers) {
            buffer.resize(buffer.len().max(region.len()), 0);
            outgoing[card].1.push((region, &mut buffer[..region.len()]));
        }
        let read = parallel_map(outgoing, threads, None, |(card, parts)| {
            card.queue.read_regions(ends(card)[0], parts)
        });
        read.into_iter().collect::<Result<(), _>>()?;

        let mut incoming: Vec<_> = cards.iter().map(|card| (card, Vec::new())).collect();
        for (&Transfer { to: (card, region), .. }, buffer) in relayed.iter().zip(&*buffers) {
            incoming[card].1.push((region, &buffer[..region.len()]));
        }
        let written = parallel_map(incoming, threads, None, |(card, parts)| {
            card.queue.write_regions(ends(card)[1], parts)
        });
        Ok(written.into_iter().collect::<Result<(), _>>()?)
    }
}
