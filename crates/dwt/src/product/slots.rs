//! Integer products through the slots of any [`Backend`], which is how a GPU does them.

use std::panic::resume_unwind;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use residuum_device::{CopyThreads, Device};

use super::device::{Chain, Kept, Products, Second};
use super::shape::{SLOTS, device_bytes};
use crate::backend::{Backend, Instruction, Outcome, Product};
use crate::error::Error;
use crate::gpu::IntegerBackend;
use crate::plan::{Layout, Plan};

/// Keeps plans open while they fit the device, since opening one takes longer than its products.
pub struct SlotProducts {
    memory_bytes: u64,
    /// The part of that memory which is set aside for numbers that stay on the card.
    pub(super) number_bytes: u64,
    copy_threads: CopyThreads,
    /// The one used last comes last.
    open: Vec<Open>,
    opening: Vec<Opening>,
}

/// A plan that a thread of its own opens.
struct Opening {
    plan: Plan,
    cards: JoinHandle<Result<Cards, Error>>,
}

struct Open {
    plan: Plan,
    cards: Cards,
    /// The holder of each slot after the first [`SLOTS`].
    kept: Vec<Weak<()>>,
}

enum Cards {
    Whole(Box<IntegerBackend>),
    /// Streamed, or split among several cards.
    Slabs(Box<dyn Backend>),
}

impl Cards {
    fn open(plan: &Plan, copy_threads: &CopyThreads) -> Result<Self, Error> {
        let (Layout::Gpu(geometry), Device::Gpu(gpu)) = (&plan.layout, &plan.device) else {
            return plan.open_with_slots(SLOTS).map(Self::Slabs);
        };
        let mut card = IntegerBackend::open(&plan.encoding, geometry, gpu, copy_threads)?;
        (0..SLOTS).try_for_each(|_| card.slots.add_slot())?;
        Ok(Self::Whole(Box::new(card)))
    }

    fn slots(&mut self) -> &mut dyn Backend {
        match self {
            Self::Whole(card) => &mut card.slots,
            Self::Slabs(backend) => backend.as_mut(),
        }
    }
}

impl Open {
    fn bytes(&self) -> u64 {
        self.plan.memory_bytes(SLOTS - 1 + self.kept.len())
    }

    /// The slot that a factor was kept in, unless the plan has been closed since.
    fn slot_of(&self, kept: &Kept) -> Option<usize> {
        let Kept::Slot(holder) = kept else { return None };
        let holder = Arc::downgrade(holder);
        Some(SLOTS + self.kept.iter().position(|each| each.ptr_eq(&holder))?)
    }
}

impl Opening {
    /// An error is left for the first product to meet again.
    fn finish(self) -> Option<Open> {
        let cards = self.cards.join().unwrap_or_else(|panic| resume_unwind(panic));
        Some(Open { plan: self.plan, cards: cards.ok()?, kept: Vec::new() })
    }
}

fn is_same(a: &Plan, b: &Plan) -> bool {
    a.encoding == b.encoding && a.batch() == b.batch()
}

impl SlotProducts {
    pub(super) fn new(memory_bytes: u64, copy_threads: CopyThreads) -> Self {
        Self { memory_bytes, number_bytes: 0, copy_threads, open: Vec::new(), opening: Vec::new() }
    }

    /// Begins to open those of the `plans` that are not open, side by side. They must fit together.
    pub(super) fn open_ahead(&mut self, plans: &[Arc<Plan>]) {
        self.finish_opening();
        let is_wanted = |open: &Open| plans.iter().any(|plan| is_same(plan, &open.plan));
        self.open.sort_by_key(is_wanted);
        let is_new = |plan: &&Arc<Plan>| !self.open.iter().any(|open| is_same(plan, &open.plan));
        let new = Vec::from_iter(plans.iter().filter(is_new));
        self.make_room(new.iter().map(|plan| device_bytes(plan)).sum());
        for plan in new {
            let (own, copy_threads) = (Arc::clone(plan), self.copy_threads.clone());
            if let Ok(cards) =
                thread::Builder::new().spawn(move || Cards::open(&own, &copy_threads))
            {
                self.opening.push(Opening { plan: Plan::clone(plan), cards });
            }
        }
    }

    pub(super) fn finish_opening(&mut self) {
        self.open.extend(self.opening.drain(..).filter_map(Opening::finish));
    }

    /// The back end of a plan that one card holds whole.
    pub(super) fn whole(&mut self, plan: &Plan) -> Result<&mut IntegerBackend, Error> {
        let open = self.open(plan)?;
        self.open.push(open);
        match self.open.last_mut() {
            Some(Open { cards: Cards::Whole(card), .. }) => Ok(card),
            _ => unreachable!("the plan is for one card"),
        }
    }

    fn open(&mut self, plan: &Plan) -> Result<Open, Error> {
        if let Some(at) = self.opening.iter().position(|it| is_same(&it.plan, plan)) {
            self.open.extend(self.opening.remove(at).finish());
        }
        if let Some(at) = self.open.iter().position(|open| is_same(&open.plan, plan)) {
            return Ok(self.open.remove(at));
        }
        self.finish_opening();
        self.make_room(device_bytes(plan));
        // Other programs may hold memory that the sums here know nothing of.
        let cards = match Cards::open(plan, &self.copy_threads) {
            Err(_) if !self.open.is_empty() => {
                self.open.clear();
                Cards::open(plan, &self.copy_threads)
            }
            first => first,
        };
        Ok(Open { plan: plan.clone(), cards: cards?, kept: Vec::new() })
    }

    /// Closes the plans that were used longest ago, until `bytes` more fit.
    fn make_room(&mut self, bytes: u64) {
        let bytes = bytes + self.number_bytes;
        while !self.open.is_empty()
            && bytes + self.open.iter().map(Open::bytes).sum::<u64>() > self.memory_bytes
        {
            self.open.remove(0);
        }
    }
}

/// No thread may be left inside a driver when the process ends.
impl Drop for SlotProducts {
    fn drop(&mut self) {
        self.opening.drain(..).for_each(|opening| drop(opening.cards.join()));
    }
}

impl Products for SlotProducts {
    fn slots(&mut self) -> Option<&mut Self> {
        Some(self)
    }

    fn keep(&mut self, plan: &Plan, limbs: &[u64]) -> Result<Kept, Error> {
        let (mut open, holder) = (self.open(plan)?, Arc::new(()));
        let mut free = open.kept.iter().position(|holder| holder.strong_count() == 0);
        let grown = plan.memory_bytes(SLOTS + open.kept.len());
        // A factor that finds no room is sent again for each product, as all are when streaming.
        if free.is_none() && !plan.is_streamed() && grown + self.number_bytes <= self.memory_bytes {
            self.make_room(grown);
            open.cards.slots().add_slot()?;
            free = Some(open.kept.len());
            open.kept.push(Weak::new());
        }
        if let Some(free) = free {
            open.cards.slots().write(SLOTS + free, 0, limbs)?;
            open.kept[free] = Arc::downgrade(&holder);
        }
        self.open.push(open);
        Ok(Kept::Slot(holder))
    }

    fn multiply(
        &mut self,
        plan: &Plan,
        first: &[u64],
        second: Second,
        product: &mut Vec<u64>,
        meanwhile: &mut dyn FnMut(),
    ) -> Result<Outcome, Error> {
        let mut open = self.open(plan)?;
        if plan.is_streamed() {
            *product = Vec::new();
        }
        open.cards.slots().write(0, 0, first)?;
        let (slot, second) = match second {
            Second::Same => (0, first),
            Second::Other(limbs, kept) => match kept.and_then(|kept| open.slot_of(kept)) {
                Some(slot) => (slot, limbs),
                None => open.cards.slots().write(1, 0, limbs).map(|()| (1, limbs))?,
            },
        };
        let outcome = match &mut open.cards {
            Cards::Whole(card) => {
                card.multiply(2, [0, slot])?;
                card.settle(2)?;
                meanwhile();
                card.read(first.len() + second.len(), product)?;
                Outcome::Done { roundoff: 0.0 }
            }
            Cards::Slabs(backend) => {
                let right = (slot != 0).then(|| slot.into());
                let list = [Instruction::Product(Product { right, ..Product::square(2, 0) })];
                let outcome = backend.run(&list, &[2])?;
                backend.read(2, 0, product)?;
                // A streamed plan's slots are the host's memory, which the next product may need.
                if plan.is_streamed() {
                    (0..SLOTS).try_for_each(|slot| backend.write(slot, 0, &[]))?;
                }
                outcome
            }
        };
        self.open.push(open);
        Ok(outcome)
    }

    /// Barrett's reduction, as [`chain`](super::chain) describes it. Slot 0 holds the running
    /// product.
    fn chain(
        &mut self,
        plan: &Plan,
        x: &[u64],
        chain: &Chain,
        result: &mut Vec<u64>,
    ) -> Result<bool, Error> {
        let open = self.open.iter_mut().find(|open| is_same(&open.plan, plan));
        let Some(open) = open else { return Ok(false) };
        let steps =
            chain.factors.iter().map(|factor| factor.map_or(Some(0), |it| open.slot_of(it)));
        let (Some(steps), [Some(reciprocal), Some(negative)], Cards::Whole(card)) = (
            steps.collect::<Option<Vec<_>>>(),
            chain.constants.map(|it| open.slot_of(it)),
            &mut open.cards,
        ) else {
            return Ok(false);
        };
        card.slots.write(0, 0, x)?;
        let n = chain.limbs;
        for factor in steps {
            card.multiply(2, [0, factor])?;
            card.settle(2)?;
            card.take(0, n - 1, n + 3)?;
            card.multiply(1, [0, reciprocal])?;
            card.settle(1)?;
            card.take(0, n + 3, n + 3)?;
            card.multiply(1, [0, negative])?;
            card.add(0, [1, 2])?;
            card.settle(0)?;
            card.take(0, 0, n + 1)?;
        }
        card.read(n + 1, result).map(|()| true)
    }
}
