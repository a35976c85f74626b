//! The memory of a ring on the CPU, and the order of its passes.
//!
//! The members of a batch are divided among *shards*, which run side by side and never meet. A shard
//! takes one member through a whole list before the next, so that the member stays in its caches.

use std::sync::Arc;

use residuum_device::Team;
use residuum_lanes::simd::Pages;

use super::layout::CpuLayout;
use super::passes::{Digits, Finish, KeptTerms, RowPass, SecondFactor};
use super::table::Pieces;
use super::threads::{Threads, Transform, allocate, transforms};
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, DigitBackend, Instruction, Operand, Outcome, Product};
use crate::error::Error;
use crate::method::montgomery::{CYCLIC, INVERSE, MODULUS, NEGACYCLIC};
use crate::table::{Access, Convolution, Table};

pub struct CpuBackend {
    layout: CpuLayout,
    /// One, or two if it is paired.
    transforms: Vec<Arc<dyn Transform>>,
    team: Team,
    shards: Vec<Shard>,
    longest_convolution: usize,
}

struct Shard {
    /// The slots of each member.
    members: Vec<Vec<Slot>>,
    workspace: Workspace,
    /// The greatest in the last list.
    roundoff: f64,
}

struct Slot {
    /// Absent while it serves as the first channel of the product that it will hold.
    digits: Option<Pages>,
    /// Every channel of its kept transform, or none. If there are two, the cyclic one comes first.
    kept: Vec<Pages>,
}

impl Slot {
    fn digits(&mut self) -> &mut Pages {
        self.digits.as_mut().expect("digits are lent for one instruction only")
    }
}

/// What a shard needs to run a list.
struct Workspace {
    threads: Threads,
    /// The channels of a product after the first, and every channel of a second factor.
    work: Vec<Pages>,
    second: Vec<Pages>,
    /// If it is paired, every channel of both factors in the negacyclic transform.
    negacyclic: [Vec<Pages>; 2],
    /// The buffers of transforms that are no longer kept.
    unused: Vec<Pages>,
    table: Option<Pieces>,
}

fn buffers(layout: &CpuLayout, count: usize) -> Result<Vec<Pages>, Error> {
    (0..count).map(|_| allocate(layout.tiling.bytes())).collect()
}

impl CpuBackend {
    pub fn open(encoding: &Encoding, layout: &CpuLayout) -> Result<Self, Error> {
        Self::with_sides(&[encoding], layout)
    }

    /// Opens a [paired](DigitBackend) back end on its two `encodings`.
    pub fn paired(encodings: [&Encoding; 2], layout: &CpuLayout) -> Result<Self, Error> {
        Self::with_sides(&encodings, layout)
    }

    fn with_sides(encodings: &[&Encoding], layout: &CpuLayout) -> Result<Self, Error> {
        let shard = |first| {
            let (channels, mut threads) = (layout.engine.channels(), Threads::default());
            threads.prepare(layout)?;
            let (work, second) = (buffers(layout, channels - 1)?, buffers(layout, channels)?);
            let factor = || buffers(layout, channels * (encodings.len() - 1));
            let negacyclic = [factor()?, factor()?];
            let (unused, table) = Default::default();
            let workspace = Workspace { threads, work, second, negacyclic, unused, table };
            let members =
                (first..layout.batch).step_by(layout.shards).map(|_| Vec::new()).collect();
            Ok(Shard { members, workspace, roundoff: 0.0 })
        };
        Ok(Self {
            layout: layout.clone(),
            transforms: transforms(encodings, layout)?,
            team: Team::new(layout.shards),
            shards: (0..layout.shards).map(shard).collect::<Result<_, Error>>()?,
            longest_convolution: encodings[0].headroom.convolution as usize,
        })
    }

    fn locate(
        &mut self,
        slot: usize,
        member: usize,
    ) -> (&dyn Transform, &mut Workspace, &mut Slot) {
        let shard = &mut self.shards[member % self.layout.shards];
        (
            &*self.transforms[0],
            &mut shard.workspace,
            &mut shard.members[member / self.layout.shards][slot],
        )
    }
}

impl Backend for CpuBackend {
    fn add_slot(&mut self) -> Result<(), Error> {
        let members = self.shards.iter_mut().flat_map(|shard| &mut shard.members);
        for (slots, digits) in members.zip(buffers(&self.layout, self.layout.batch)?) {
            slots.push(Slot { digits: Some(digits), kept: Vec::new() });
        }
        Ok(())
    }

    fn write(&mut self, slot: usize, member: usize, limbs: &[u64]) -> Result<(), Error> {
        let (transform, workspace, slot) = self.locate(slot, member);
        workspace.unused.append(&mut slot.kept);
        transform.unpack(&mut workspace.threads, slot.digits(), limbs);
        Ok(())
    }

    fn read(&mut self, slot: usize, member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let (transform, workspace, slot) = self.locate(slot, member);
        transform.pack(&mut workspace.threads, slot.digits(), limbs);
        Ok(())
    }

    fn run(&mut self, list: &[Instruction], _: &[usize]) -> Result<Outcome, Error> {
        let Self { layout, transforms, team, shards, .. } = self;
        team.run(shards, |Shard { members, workspace, roundoff }| {
            let each =
                members.iter_mut().map(|slots| workspace.run(layout, transforms, slots, list));
            *roundoff = each.fold(0.0, f64::max);
        });
        let outcome = Outcome::Done {
            roundoff: shards.iter().map(|shard| shard.roundoff).fold(0.0, f64::max),
        };
        if outcome.passed() {
            shards.iter_mut().for_each(|shard| shard.workspace.threads.forget_runs());
            return Ok(outcome);
        }
        for Shard { members, workspace, .. } in shards {
            workspace.threads.repeat_runs();
            // The error may lie in a transform that the list kept, which a repeat must make afresh.
            for instruction in list {
                if let &Instruction::Transform { slot } = instruction {
                    members.iter_mut().for_each(|it| workspace.unused.append(&mut it[slot].kept));
                }
            }
        }
        Ok(outcome)
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        let name = |pass| format!("{} {} {pass}", self.layout.level, self.layout.engine);
        [vec![name("columns"), name("square rows")], vec![name("multiply rows")]]
    }

    fn table(&mut self) -> Option<&mut dyn Table> {
        Some(self)
    }
}

/// Only a ring without a batch has a table.
impl Table for CpuBackend {
    fn reserve(&mut self, entries: usize) -> Result<(), Error> {
        let table = &mut self.shards[0].workspace.table;
        *table = None;
        *table = Some(Pieces::new(&self.layout, entries, self.longest_convolution)?);
        Ok(())
    }

    fn convolve(
        &mut self,
        sums: &Convolution,
        length: usize,
        part: [usize; 2],
    ) -> Result<(), Error> {
        let table = reserved(&mut self.shards[0].workspace.table);
        table.convolve(&*self.transforms[0], sums, length, part);
        Ok(())
    }

    fn damage(&mut self, seed: u64) -> Result<(), Error> {
        reserved(&mut self.shards[0].workspace.table).damage(seed);
        Ok(())
    }
}

impl DigitBackend for CpuBackend {
    fn keep_constants(&mut self) -> Result<(), Error> {
        for Shard { members, workspace, .. } in &mut self.shards {
            for slots in members {
                for (slot, side) in [(MODULUS, NEGACYCLIC), (INVERSE, CYCLIC)] {
                    workspace.keep(
                        &self.layout,
                        &self.transforms[side..=side],
                        &mut slots[slot],
                    )?;
                }
            }
        }
        Ok(())
    }

    fn write_digits(&mut self, slot: usize, member: usize, digits: &[i64]) -> Result<(), Error> {
        let (places, (_, workspace, slot)) =
            (self.layout.tiling.places(), self.locate(slot, member));
        workspace.unused.append(&mut slot.kept);
        let stored = slot.digits().view_mut();
        places.for_each(|(word, place)| stored[place] = digits[word]);
        Ok(())
    }

    fn read_digits(&mut self, slot: usize, member: usize) -> Result<Vec<i64>, Error> {
        let (tiling, (_, _, slot)) = (self.layout.tiling, self.locate(slot, member));
        let (stored, mut digits) = (slot.digits().view(), vec![0; tiling.words()]);
        tiling.places().for_each(|(word, place)| digits[word] = stored[place]);
        Ok(digits)
    }
}

impl Workspace {
    /// Takes one member through a list, and gives the greatest round-off.
    fn run(
        &mut self,
        layout: &CpuLayout,
        transforms: &[Arc<dyn Transform>],
        slots: &mut [Slot],
        list: &[Instruction],
    ) -> f64 {
        let (mut roundoff, mut onward, transform) = (0.0_f64, false, &*transforms[0]);
        for (index, &instruction) in list.iter().enumerate() {
            // What is left to do for a result that is in `work`.
            let mut finish = None;
            match instruction {
                Instruction::Product(product @ Product { multiplier, subtrahend, .. }) => {
                    let product = ordered(slots, product);
                    if transforms.len() == 1 {
                        self.multiply(transform, slots, product, onward);
                    } else {
                        roundoff = roundoff.max(self.reduce(transforms, slots, product, onward));
                    }
                    finish = Some(Finish { multiplier, subtrahend, onward: false });
                }
                Instruction::Table(access) => {
                    self.access(transform, slots, access);
                    finish = access.target().map(|_| Finish::PLAIN);
                }
                Instruction::Sum { to, a, sign, b } => {
                    let mut target = slots[to].digits.take();
                    let terms = digits(slots, Operand { slot: a, other: Some((sign, b)) });
                    transform.sum(&mut self.threads, target.as_mut_slice(), terms);
                    slots[to].digits = target;
                }
                Instruction::Copy { to, from } => {
                    let [to, from] = slots.get_disjoint_mut([to, from]).expect("the slots differ");
                    to.digits().view_mut::<i64>().copy_from_slice(from.digits().view());
                }
                // It is only a hint, so a lack of memory is no error.
                Instruction::Transform { slot } => {
                    drop(self.keep(layout, transforms, &mut slots[slot]))
                }
            }
            let Some(to) = instruction.target() else { continue };
            if let Some(finish) = finish {
                onward = matches!(list.get(index + 1), Some(Instruction::Product(next)) if continues(next, to));
                let finish = Finish { onward, ..finish };
                let Self { threads, work, negacyclic: [copy, _], .. } = self;
                roundoff = roundoff.max(match onward && transforms.len() > 1 {
                    true => transform.cross(threads, [work, copy], finish.multiplier),
                    false => transform.finish(threads, work, finish),
                });
                slots[to].digits = Some(self.work.remove(0));
            }
            self.unused.append(&mut slots[to].kept);
        }
        roundoff
    }

    /// Takes a product as far as the end of its row pass, in `work` with the buffer of its result.
    /// If it `has_begun`, that buffer and `work` hold a factor that has been through the column
    /// pass.
    fn multiply(
        &mut self,
        transform: &dyn Transform,
        slots: &mut [Slot],
        product: Product,
        has_begun: bool,
    ) {
        let Product { to, left, right, .. } = product;
        let Self { threads, work, second, .. } = self;
        if let Some(right) = right.filter(|&right| kept(slots, right).is_none()) {
            transform.begin(threads, second, digits(slots, right));
        }
        work.splice(..0, slots[to].digits.take());
        let first = kept(slots, left);
        if first.is_none() && !has_begun {
            transform.begin(threads, work, digits(slots, left));
        }
        let (buffers, factor) = match right {
            None => (&mut [][..], SecondFactor::Same),
            Some(right) => (
                &mut second[..],
                kept(slots, right).map_or(SecondFactor::AfterColumns, SecondFactor::Kept),
            ),
        };
        transform.rows(threads, work, buffers, RowPass::Multiply(first, factor));
    }

    /// [`multiply`](Self::multiply) for [Montgomery's product](crate::method::montgomery). Gives the
    /// round-off so far. A factor that `has_begun` is in both transforms.
    fn reduce(
        &mut self,
        transforms: &[Arc<dyn Transform>],
        slots: &mut [Slot],
        product: Product,
        has_begun: bool,
    ) -> f64 {
        let (negacyclic, cyclic) = (&*transforms[NEGACYCLIC], &*transforms[CYCLIC]);
        let factors = [Some(product.left).filter(|_| !has_begun), product.right];
        for (factor, buffers) in factors.into_iter().zip(&mut self.negacyclic) {
            if let Some(factor) = factor.filter(|&it| kept(slots, it).is_none()) {
                negacyclic.begin(&mut self.threads, buffers, digits(slots, factor));
            }
        }
        self.multiply(cyclic, slots, product, has_begun);
        let Self { threads, work, negacyclic: [left, right], .. } = self;
        let channels = work.len();
        let first = cyclic.finish(threads, work, Finish { onward: true, ..Finish::PLAIN });
        let inverse = SecondFactor::Kept((&slots[INVERSE].kept[..]).into());
        cyclic.rows(threads, work, &mut [], RowPass::Multiply(None, inverse));
        let second = cyclic.cross(threads, [work, &mut []], 1);

        // The sum replaces the left factor, whose buffers then change places with m's.
        let kept = |factor| kept(slots, factor).map(|terms| terms.map(|it| &it[channels..]));
        let other = |right| kept(right).map_or(SecondFactor::AfterColumns, SecondFactor::Kept);
        let other = product.right.map_or(SecondFactor::Same, other);
        right.append(work);
        let pass = RowPass::MultiplyAndAdd(kept(product.left), other, &slots[MODULUS].kept);
        negacyclic.rows(threads, left, right, pass);
        work.append(left);
        left.extend(right.drain(channels..));
        first.max(second)
    }

    /// Does a store, or takes another access as far as [`multiply`](Self::multiply) takes a product.
    fn access(&mut self, transform: &dyn Transform, slots: &mut [Slot], access: Access) {
        let Self { threads, work, second, table, .. } = self;
        let table = reserved(table);
        work.splice(..0, access.target().and_then(|to| slots[to].digits.take()));
        match access {
            Access::Store { entry, from } if slots[from].kept.is_empty() => {
                transform.begin(threads, second, digits(slots, from.into()));
                transform.rows(threads, second, &mut [], RowPass::Forward);
                table.store(entry, second);
            }
            Access::Store { entry, from } => table.store(entry, &slots[from].kept),
            Access::Multiply { from, entry, .. } => {
                let first = kept(slots, from.into());
                if first.is_none() {
                    transform.begin(threads, work, digits(slots, from.into()));
                }
                table.fetch(entry, second);
                let factor = SecondFactor::Kept((&second[..]).into());
                transform.rows(threads, work, &mut [], RowPass::Multiply(first, factor));
            }
            Access::Load { entry, .. } => {
                table.fetch(entry, work);
                transform.rows(threads, work, &mut [], RowPass::Inverse);
            }
        }
    }

    /// Keeps a slot's `transforms`, the last one first.
    fn keep(
        &mut self,
        layout: &CpuLayout,
        transforms: &[Arc<dyn Transform>],
        slot: &mut Slot,
    ) -> Result<(), Error> {
        let channels = layout.engine.channels();
        if slot.kept.is_empty() {
            let count = channels * transforms.len();
            self.unused.append(&mut buffers(layout, count.saturating_sub(self.unused.len()))?);
            slot.kept = self.unused.split_off(self.unused.len() - count);
            for (transform, kept) in transforms.iter().rev().zip(slot.kept.chunks_mut(channels)) {
                transform.begin(&mut self.threads, kept, slot.digits.as_ref().into());
                transform.rows(&mut self.threads, kept, &mut [], RowPass::Forward);
            }
        }
        Ok(())
    }
}

/// A product with its factors in the best order: the left is worked in place, and the right only read.
fn ordered(slots: &[Slot], mut product: Product) -> Product {
    let Product { to, left, right, .. } = &mut product;
    if let Some(right) = right
        && kept(slots, *right).is_none()
        && (*right == (*to).into() || kept(slots, *left).is_some())
    {
        std::mem::swap(left, right);
    }
    product
}

/// Whether a product replaces `slot` and needs it only as one whole factor, and so never as digits.
fn continues(product: &Product, slot: usize) -> bool {
    let is_other = |factor: Operand| factor.slots().all(|term| term != slot);
    product.to == slot
        && match product.right {
            Some(right) if right == slot.into() => is_other(product.left),
            right => product.left == slot.into() && right.is_none_or(is_other),
        }
}

fn reserved(table: &mut Option<Pieces>) -> &mut Pieces {
    table.as_mut().expect("the table is reserved before its use")
}

fn digits(slots: &[Slot], operand: Operand) -> Digits<'_> {
    operand.map(|slot| slots[slot].digits.as_ref())
}

/// The transforms of an operand's terms, if all are kept.
fn kept(slots: &[Slot], operand: Operand) -> Option<KeptTerms<'_>> {
    let terms = operand.map(|slot| &slots[slot].kept[..]);
    terms.slots().all(|kept| !kept.is_empty()).then_some(terms)
}
