//! A plan that one card holds whole: the order of a list's launches, and the matrices they use.
//!
//! A product is a row pass and then a column pass. If later products are all that want its result,
//! the column pass is the fused one, and the result stays a matrix that their row passes read. So
//! digits are stored only where a list ends, or where a copy or a carried sum needs them.

use std::iter::repeat_n;

use residuum_device::{Buffer, Classify, ErrorClass, GpuInfo, Launch, Sequence};

use super::device_plan::{DevicePlan, LIMBS};
use super::liveness::{Repeated, analyse};
use super::montgomery::STEPS;
use super::table::TableBuffers;
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, DigitBackend, Instruction, MAX_LIST, Operand, Outcome, Product};
use crate::error::Error;
use crate::gpu::kernels::carry::{STEP_WORDS, step_words};
use crate::gpu::kernels::columns::ColumnPass;
use crate::gpu::kernels::rows::RowPass;
use crate::gpu::kernels::{Pass, limbs};
use crate::gpu::layout::matrix::GpuLayout;
use crate::gpu::layout::tables::Tables;
use crate::method::montgomery::{CYCLIC, EXPANSION, INVERSE, MODULUS, NEGACYCLIC};
use crate::table::{Access, Convolution, Table};

/// The words that one prepared sequence multiplies, so that it lasts a few milliseconds at most.
const SEQUENCE_WORDS: usize = 1 << 27;
const MAX_SEQUENCE_STEPS: usize = 64;

const KEPT_SEQUENCES: usize = 2;

const FIRST_STALL_PENALTY: u64 = 32;

pub struct GpuBackend {
    pub plan: DevicePlan,
    mailbox: Buffer<i64>,
    /// The subtrahend and the multiplier of each fused column pass in the list.
    steps: Buffer<u32>,
    /// By slot, then side: the matrix that has its value ready for the row pass, while the list has a
    /// use for it.
    pub(super) ready: Vec<[Option<usize>; 2]>,
    /// By slot: the matrix that keeps its leaves. If the plan is paired, they are the cyclic ones.
    pub(super) kept: Vec<Option<usize>>,
    /// The lists still to be run with the column kernels that never wait, and how many the next
    /// stall will cost. One stall may be chance, but a card that keeps stalling soon stays unfused.
    unfused_lists: u64,
    stall_penalty: u64,
    /// The last products that were repeated often, with their launches prepared. A test's lists take
    /// turns at two: with multipliers and without.
    sequences: Vec<(Vec<Step>, Sequence)>,
    table: Option<TableBuffers>,
    /// The entry that the list loaded last, and the matrix in which it still waits for a column pass.
    loaded: Option<(usize, usize)>,
}

/// A row pass and the passes after it, by the matrices that they use.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Step {
    pub side: usize,
    pub pass: RowPass,
    pub factors: Vec<Operand>,
    /// Where the row pass writes, and the inverse middle pass.
    pub targets: [usize; 2],
    /// The fused column pass, if one follows, and the matrices that it writes.
    pub fused: Option<(ColumnPass, Vec<usize>)>,
    /// The most blocks of a launch.
    pub launch_blocks: u32,
}

impl GpuBackend {
    pub fn open(
        encoding: &Encoding,
        layout: &GpuLayout,
        gpu: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        let tables = Tables::build(encoding, layout);
        Self::on(DevicePlan::open(encoding, layout, gpu, &tables, roundoff_floor)?)
    }

    pub(super) fn on(plan: DevicePlan) -> Result<Self, Error> {
        let (queue, layout) = (&plan.queue, &plan.layout);
        let steps = MAX_LIST * if plan.is_paired() { EXPANSION * STEPS } else { 1 };
        // A list's tickets are counted in 32 bits.
        let tickets = layout.batched(layout.tiles() as usize + 1) as u64 * steps as u64;
        let fuses = layout.tuning.spin_limit > 0 && tickets <= u32::MAX.into();
        Ok(Self {
            mailbox: queue.allocate(layout.batched(layout.mailbox_len()))?,
            steps: queue.allocate(STEP_WORDS * steps)?,
            ready: Vec::new(),
            kept: Vec::new(),
            unfused_lists: if fuses { 0 } else { u64::MAX },
            stall_penalty: FIRST_STALL_PENALTY,
            sequences: Vec::new(),
            table: None,
            loaded: None,
            plan,
        })
    }

    /// Enqueues a list. Unless it is `fused`, every result becomes digits, no block waits for
    /// another, and no matrix outlasts its product.
    pub fn enqueue(
        &mut self,
        list: &[Instruction],
        outputs: &[usize],
        fused: bool,
    ) -> Result<(), Error> {
        let analysed = analyse(list, outputs, self.plan.slots.len());
        self.ready.fill([None; 2]);
        self.loaded = None;
        if fused {
            self.start_fused(&analysed)?;
        }
        for Repeated { earlier, last, stays_transformed, last_uses } in analysed {
            match last {
                Instruction::Product(product) if fused => {
                    let mut multipliers =
                        earlier.iter().filter_map(as_product).map(|it| it.multiplier);
                    let multiplier = multipliers.find(|&it| it != 1).unwrap_or(1);
                    self.repeat(&Product { multiplier, ..product }, earlier.len())?;
                    let steps = self.place_fused(&product, &last_uses, stays_transformed)?;
                    self.launch(&steps, &product)?;
                    continue;
                }
                Instruction::Product(_) => {
                    for product in earlier.iter().chain([&last]).filter_map(as_product) {
                        match self.plan.is_paired() {
                            true => self.multiply_paired(product)?,
                            false => self.multiply(product)?,
                        }
                    }
                }
                Instruction::Table(access) => {
                    let last_uses = if fused { last_uses } else { Vec::from_iter(access.source()) };
                    self.access(access, &last_uses, fused && stays_transformed)?;
                    continue;
                }
                Instruction::Sum { to, a, sign, b } => {
                    self.plan.side = NEGACYCLIC;
                    self.plan.sum(to, a, sign, b)?;
                }
                Instruction::Copy { to, from } => {
                    self.plan.queue.copy(&self.plan.slots[to], &self.plan.slots[from])?;
                }
                Instruction::Transform { slot } => {
                    self.keep(slot, if self.plan.is_paired() { CYCLIC } else { 0 })?;
                    if !fused || last_uses.contains(&slot) {
                        self.ready[slot] = [None; 2];
                    }
                }
            }
            last.target().into_iter().for_each(|to| self.forget(to));
        }
        self.loaded = None;
        Ok(())
    }

    /// Readies the mailbox and the steps for a list's fused column passes. Each pass learns its place
    /// in the list from its tickets, so they all launch alike.
    fn start_fused(&self, analysed: &[Repeated]) -> Result<(), Error> {
        let (plain, mut words) = (Product::square(0, 0), Vec::new());
        let inner_steps = if self.plan.is_paired() { STEPS - 1 } else { 0 };
        for Repeated { earlier, last, stays_transformed, .. } in analysed {
            let each = earlier.iter().map(|it| (it, true)).chain([(last, *stays_transformed)]);
            for (instruction, is_fused) in each {
                let product = match instruction {
                    Instruction::Product(product) => product,
                    Instruction::Table(_) => &plain,
                    _ => continue,
                };
                let steps = repeat_n(&plain, inner_steps).chain(is_fused.then_some(product));
                words.extend(steps.flat_map(|it| step_words(&self.plan.layout, it)));
            }
        }
        if !words.is_empty() {
            self.plan.queue.write(&self.steps, 0, &words)?;
            self.plan.queue.clear(&self.mailbox)?;
        }
        Ok(())
    }

    /// Enqueues a product from digits to digits.
    pub(super) fn multiply(&mut self, product: &Product) -> Result<(), Error> {
        let step = self.place(product, &Vec::from_iter(terms(product)), false)?;
        self.launch(&[step], product)
    }

    /// Enqueues the `steps` of a product, and stores its digits unless the last is fused.
    pub(super) fn launch(&mut self, steps: &[Step], product: &Product) -> Result<(), Error> {
        let launches = self.launches(steps);
        self.plan.run(&launches)?;
        let unfused = steps.last().filter(|step| step.fused.is_none());
        unfused.map_or(Ok(()), |step| self.plan.inverse(step.targets[1], product))
    }

    /// Enqueues a product `count` times with the fused column pass. Once it leaves every value in
    /// the matrix where it found it, the launches are all alike, and are replayed.
    fn repeat(&mut self, product: &Product, count: usize) -> Result<(), Error> {
        let words = self.plan.layout.batched(self.plan.layout.words() as usize);
        for left in (1..=count).rev() {
            let before = (self.ready.clone(), self.kept[product.to]);
            let steps = self.place_fused(product, &[], true)?;
            let launches = self.launches(&steps);
            if before.0 != self.ready || before.1.is_some() {
                self.plan.run(&launches)?;
                continue;
            }
            let length = ((SEQUENCE_WORDS / words).min(MAX_SEQUENCE_STEPS) / steps.len()).max(1);
            let (queue, times) = (&self.plan.queue, |count| vec![launches.clone(); count].concat());
            if left >= length {
                match self.sequences.iter().position(|it| it.0 == steps) {
                    Some(at) => self.sequences[..=at].rotate_right(1),
                    None => self.sequences.insert(0, (steps, queue.prepare(&times(length))?)),
                }
                self.sequences.truncate(KEPT_SEQUENCES);
                (0..left / length).try_for_each(|_| queue.replay(&self.sequences[0].1))?;
            }
            return self.plan.run(&times(left % length));
        }
        Ok(())
    }

    /// The steps of a product in a fused list, whose result perhaps `stays` transformed.
    fn place_fused(
        &mut self,
        product: &Product,
        last_uses: &[usize],
        stays: bool,
    ) -> Result<Vec<Step>, Error> {
        match self.plan.is_paired() {
            true => self.place_paired(product, last_uses, stays),
            false => Ok(vec![self.place(product, last_uses, stays)?]),
        }
    }

    /// Chooses the matrices of a product, after which the `last_uses` are no longer wanted as factors.
    /// Enqueues the forward passes of factors that are only digits.
    pub(super) fn place(
        &mut self,
        product: &Product,
        last_uses: &[usize],
        fused: bool,
    ) -> Result<Step, Error> {
        let Product { to, left, right, multiplier, .. } = *product;
        let leaves = |it: Operand| self.kept[it.slot].filter(|_| it.other.is_none());
        let (mut pass, mut factors) = match right.map(|right| (right, leaves(left), leaves(right)))
        {
            Some((_, _, Some(leaves))) => (RowPass::MultiplyKept, [left, leaves.into()]),
            Some((right, Some(leaves), _)) => (RowPass::MultiplyKept, [right, leaves.into()]),
            Some((right, ..)) => (RowPass::Multiply, [left, right]),
            None => (RowPass::Square, [left; 2]),
        };
        for factor in &mut factors[..if pass == RowPass::MultiplyKept { 1 } else { 2 }] {
            *factor = self.ready_factor(*factor)?;
        }
        self.release(last_uses);
        self.forget(to);
        let target = self.place_rows(&mut factors, pass == RowPass::Multiply, &[])?;
        let keeps_factor = self.plan.layout.is_in_place() && target != factors[0].slot;
        if pass == RowPass::Square && (left.other.is_some() || keeps_factor) {
            pass = RowPass::SquareSum;
            self.plan.compile(&[Pass::Rows(pass)])?;
        }
        let targets = self.place_result(to, target, fused)?;
        let columns = if multiplier == 1 { ColumnPass::Fused } else { ColumnPass::FusedScaled };
        let (side, launch_blocks) = (self.plan.side, self.plan.launch_blocks());
        let fused = self.ready[to][side].map(|to| (columns, vec![to]));
        Ok(Step { side, pass, factors: factors.into(), targets, fused, launch_blocks })
    }

    /// Chooses where a row pass writes, which is not where it reads `others`. If it `transforms_both`
    /// factors, this may swap them.
    pub(super) fn place_rows(
        &mut self,
        factors: &mut [Operand; 2],
        transforms_both: bool,
        others: &[usize],
    ) -> Result<usize, Error> {
        // In place, the row pass overwrites a term of its first factor if nothing reads that later.
        let is_in_place = self.plan.layout.is_in_place();
        let spent = |[first, second]: [Operand; 2]| {
            let is_reread = |matrix| transforms_both && second.slots().any(|it| it == matrix);
            first.slots().find(|&matrix| is_in_place && self.is_free(matrix) && !is_reread(matrix))
        };
        // The factors are ordered to allow that, and else with a sum first, which is 3% faster.
        let swapped = [factors[1], factors[0]];
        let rank = |factors: [Operand; 2]| (spent(factors).is_some(), factors[0].other.is_some());
        if transforms_both && rank(swapped) > rank(*factors) {
            *factors = swapped;
        }
        let busy = factors.iter().flat_map(|factor| factor.slots()).chain(others.iter().copied());
        spent(*factors).map_or_else(|| self.free_matrix(&Vec::from_iter(busy)), Ok)
    }

    /// Chooses the matrices after the row pass's `target`, and gives a step's targets.
    fn place_result(&mut self, to: usize, target: usize, fused: bool) -> Result<[usize; 2], Error> {
        let last = if self.plan.layout.has_middle() { self.matrix_after(target)? } else { target };
        if fused {
            self.ready[to][self.plan.side] = Some(self.matrix_after(last)?);
        }
        Ok([target, last])
    }

    /// Enqueues an access to the table, which only a plan with one side has.
    fn access(&mut self, access: Access, last_uses: &[usize], fused: bool) -> Result<(), Error> {
        let source = access.source().map(|slot| self.make_ready(slot)).transpose()?;
        self.release(last_uses);
        let rows = |backend: &Self, pass, target| {
            let matrices = [target, source.unwrap_or(target)];
            reserved(&backend.table).rows(&backend.plan, pass, matrices, access.entry())
        };
        let Some(to) = access.target() else {
            return self.plan.run(&rows(self, RowPass::Store, 0));
        };
        self.forget(to);
        // An entry that is loaded twice running needs only one row pass.
        let waiting = self.loaded.take().filter(|it| source.is_none() && it.0 == access.entry());
        let target = match (source, waiting) {
            (Some(spent), _) if self.plan.layout.is_in_place() && self.is_free(spent) => spent,
            (_, Some((_, matrix))) => matrix,
            _ => self.free_matrix(source.as_slice())?,
        };
        let targets = self.place_result(to, target, fused)?;
        let pass = if source.is_some() { RowPass::MultiplyStored } else { RowPass::Load };
        let mut launches = if waiting.is_some() { Vec::new() } else { rows(self, pass, target) };
        let columns = self.ready[to][0].map(|to| (ColumnPass::Fused, vec![to]));
        launches.extend(self.after_rows(targets, &columns));
        self.plan.run(&launches)?;
        let layout = &self.plan.layout;
        // A low-shared column pass parks values in the matrix that it reads.
        let is_spoilt =
            layout.is_in_place() || layout.has_middle() || layout.tuning.columns.low_shared;
        if fused && source.is_none() && !is_spoilt {
            self.loaded = Some((access.entry(), target));
        }
        if fused { Ok(()) } else { self.plan.inverse(targets[1], &Product::square(to, to)) }
    }

    /// The launches of `steps`. The plan is left on the last one's side, unless that is fused.
    fn launches(&mut self, steps: &[Step]) -> Vec<Launch> {
        let mut launches = Vec::new();
        for Step { side, pass, factors, targets, fused, .. } in steps {
            self.plan.side = *side;
            launches.extend(self.plan.rows(*pass, targets[0], factors));
            launches.extend(self.after_rows(*targets, fused));
        }
        launches
    }

    /// The launches of a [`Step`] that follow its row pass.
    fn after_rows(
        &mut self,
        [first, second]: [usize; 2],
        fused: &Option<(ColumnPass, Vec<usize>)>,
    ) -> Vec<Launch> {
        let plan = &mut self.plan;
        let mut launches = plan.middle(RowPass::MiddleInverse, first, second);
        if let Some((pass, targets)) = fused {
            let matrices = [&[second], &targets[..]].concat();
            launches.extend(plan.fused(*pass, &matrices, &self.mailbox, &self.steps));
            let own = plan.side ^ usize::from(*pass == ColumnPass::Crossing);
            for (side, &to) in [own, own ^ 1].into_iter().zip(targets) {
                plan.side = side;
                launches.extend(plan.middle(RowPass::MiddleForward, to, to));
            }
        }
        launches
    }

    /// The matrix that has a slot's value ready for the row pass. Its digits are taken there if none has.
    pub(super) fn make_ready(&mut self, slot: usize) -> Result<usize, Error> {
        if let Some(matrix) = self.ready[slot][self.plan.side] {
            return Ok(matrix);
        }
        let to = self.free_matrix(&[])?;
        let scratch = self.matrix_after(to)?;
        self.plan.forward(slot, scratch, to)?;
        self.plan.run(&self.plan.middle(RowPass::MiddleForward, to, to))?;
        Ok(*self.ready[slot][self.plan.side].insert(to))
    }

    /// A factor with the matrices that have its terms ready in place of their slots.
    pub(super) fn ready_factor(&mut self, factor: Operand) -> Result<Operand, Error> {
        let slot = self.make_ready(factor.slot)?;
        let other =
            factor.other.map(|(sign, other)| Ok::<_, Error>((sign, self.make_ready(other)?)));
        Ok(Operand { slot, other: other.transpose()? })
    }

    /// Keeps a slot's leaves on one `side`, in a matrix that plain products and limbs never need.
    fn keep(&mut self, slot: usize, side: usize) -> Result<(), Error> {
        if self.kept[slot].is_none() {
            self.plan.side = side;
            let from = self.make_ready(slot)?;
            let to = self.free_matrix(&Vec::from_iter(0..self.plan.layout.least_matrices()))?;
            self.plan.run(&self.plan.rows(RowPass::Transform, to, &[from.into()]))?;
            self.kept[slot] = Some(to);
        }
        Ok(())
    }

    /// Frees the matrices that have these `slots` ready on this side.
    pub(super) fn release(&mut self, slots: &[usize]) {
        slots.iter().for_each(|&slot| self.ready[slot][self.plan.side] = None);
    }

    /// Frees the matrices of a slot that is overwritten.
    pub(super) fn forget(&mut self, slot: usize) {
        (self.ready[slot], self.kept[slot]) = ([None; 2], None);
    }

    fn is_free(&self, matrix: usize) -> bool {
        self.loaded.is_none_or(|(_, waiting)| waiting != matrix)
            && !self.ready.as_flattened().contains(&Some(matrix))
            && !self.kept.contains(&Some(matrix))
    }

    /// The first matrix that holds no value and is not `busy`, allocated if need be.
    pub(super) fn free_matrix(&mut self, busy: &[usize]) -> Result<usize, Error> {
        let free =
            (0..).find(|it| self.is_free(*it) && !busy.contains(it)).expect("the range is endless");
        self.plan.reserve_matrices(free + 1)?;
        Ok(free)
    }

    /// Where a pass may write that changes the bands of the matrix `from`.
    fn matrix_after(&mut self, from: usize) -> Result<usize, Error> {
        if self.plan.layout.is_in_place() { Ok(from) } else { self.free_matrix(&[from]) }
    }

    /// Gives back the memory of the matrices that only lists with many live values have needed.
    fn shrink(&mut self) {
        let needed = self.kept.iter().flatten().map(|matrix| matrix + 1).max().unwrap_or(0);
        self.plan.matrices.truncate(needed.max(self.plan.layout.least_matrices()));
        self.sequences.clear();
    }
}

fn reserved(table: &Option<TableBuffers>) -> &TableBuffers {
    table.as_ref().expect("the table is reserved before its use")
}

fn as_product(instruction: &Instruction) -> Option<&Product> {
    if let Instruction::Product(product) = instruction { Some(product) } else { None }
}

/// The slots that a product reads.
pub(super) fn terms(product: &Product) -> impl Iterator<Item = usize> {
    product.left.slots().chain(product.right.into_iter().flat_map(Operand::slots))
}

/// Whether an instruction is of a kind that a primality test has.
fn is_plain(instruction: &Instruction) -> bool {
    match *instruction {
        Instruction::Product(product) => product.multiplier == 1,
        other => matches!(other, Instruction::Copy { .. }),
    }
}

impl Backend for GpuBackend {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.shrink();
        self.plan.slots.push(self.plan.new_slot()?);
        self.ready.push([None; 2]);
        self.kept.push(None);
        Ok(())
    }

    fn write(&mut self, slot: usize, member: usize, limbs: &[u64]) -> Result<(), Error> {
        self.forget(slot);
        let DevicePlan { queue, encoding, matrices, .. } = &self.plan;
        let before = [encoding.modulus.limb_before(limbs)];
        let parts = [((0..1).into(), &before[..]), ((1..1 + limbs.len()).into(), limbs)];
        queue.write_regions(
            &matrices[LIMBS],
            parts.map(|(at, limbs)| (at, bytemuck::cast_slice(limbs))),
        )?;
        self.plan.unpack(slot, member, None, limbs.len())
    }

    fn read(&mut self, slot: usize, member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let [whole, packed] = limbs::packed_lengths(&self.plan.encoding);
        self.plan.pack(slot, member, whole)?;
        limbs.resize(packed, 0);
        self.plan.read_limbs(limbs)?;
        limbs::add_spills(&self.plan.encoding, limbs);
        Ok(())
    }

    fn run(&mut self, list: &[Instruction], outputs: &[usize]) -> Result<Outcome, Error> {
        if !self.plan.is_paired() && !list.iter().all(is_plain) {
            self.plan.compile(&self.plan.layout.ring_passes())?;
        }
        let fused = self.unfused_lists == 0;
        self.unfused_lists = self.unfused_lists.saturating_sub(1);
        self.plan.start_list()?;
        match self.enqueue(list, outputs, fused) {
            // A list leaves its inputs whole, and unfused it needs the fewest matrices.
            Err(error) if fused && error.class() == ErrorClass::OutOfMemory => {
                self.shrink();
                self.enqueue(list, outputs, false)?;
            }
            enqueued => enqueued?,
        }
        let outcome = DevicePlan::end_list([&self.plan])?;
        if outcome == Outcome::Stalled {
            self.unfused_lists = self.stall_penalty;
            self.stall_penalty = self.stall_penalty.saturating_mul(FIRST_STALL_PENALTY);
        }
        // A transform that a failed list has made may be wrong, and must be made again.
        for instruction in list.iter().filter(|_| !outcome.passed()) {
            if let Instruction::Transform { slot } = *instruction {
                self.kept[slot] = None;
            }
        }
        Ok(outcome)
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        self.plan.kernels()
    }

    fn table(&mut self) -> Option<&mut dyn Table> {
        Some(self)
    }
}

impl Table for GpuBackend {
    fn reserve(&mut self, entries: usize) -> Result<(), Error> {
        self.table = None;
        self.table = Some(TableBuffers::open(&mut self.plan, entries)?);
        Ok(())
    }

    fn convolve(
        &mut self,
        sums: &Convolution,
        length: usize,
        part: [usize; 2],
    ) -> Result<(), Error> {
        reserved(&self.table).convolve(&self.plan, sums, length, part)
    }

    fn damage(&mut self, seed: u64) -> Result<(), Error> {
        reserved(&self.table).damage(&self.plan, seed)
    }
}

impl DigitBackend for GpuBackend {
    fn keep_constants(&mut self) -> Result<(), Error> {
        for (slot, side) in [(MODULUS, NEGACYCLIC), (INVERSE, CYCLIC)] {
            self.keep(slot, side)?;
            self.release(&[slot]);
        }
        Ok(())
    }

    fn write_digits(&mut self, slot: usize, member: usize, digits: &[i64]) -> Result<(), Error> {
        self.forget(slot);
        let (len, mut stored) = (self.plan.layout.slot_len(), digits.to_vec());
        stored.resize(len, 0);
        Ok(self.plan.queue.write(&self.plan.slots[slot], member * len, &stored)?)
    }

    fn read_digits(&mut self, slot: usize, member: usize) -> Result<Vec<i64>, Error> {
        let DevicePlan { queue, layout, slots, .. } = &self.plan;
        let mut digits = vec![0; layout.slot_len()];
        queue.read(&slots[slot], member * layout.slot_len(), &mut digits)?;
        let carries = digits.split_off(layout.words() as usize);
        for (tile, runs) in (1..).zip(carries.chunks_exact(2 * layout.rows as usize)) {
            for (run, &carry) in (0..).zip(runs) {
                let word = (run * layout.columns + tile * layout.width()) % layout.words();
                digits[word as usize] = carry.wrapping_add(digits[word as usize]);
            }
        }
        Ok(digits)
    }
}
