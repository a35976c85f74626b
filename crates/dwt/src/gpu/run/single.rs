//! A plan that one card holds whole: the order of a list's launches, and the matrices they use.
//!
//! A product is a row pass and then a column pass. If later products are all that want its result,
//! the column pass is the fused one, and the result stays a matrix that their row passes read. So
//! digits are stored only where a list ends, or where a copy or a carried sum needs them.

use residuum_device::{Buffer, Classify, ErrorClass, GpuInfo, Launch, Sequence};

use super::device_plan::{DevicePlan, LIMBS};
use super::liveness::{Repeated, analyse};
use super::table::TableBuffers;
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, DigitBackend, Instruction, MAX_LIST, Operand, Outcome, Product};
use crate::error::Error;
use crate::gpu::kernels::carry::subtrahend_words;
use crate::gpu::kernels::rows::RowPass;
use crate::gpu::kernels::{Pass, limbs};
use crate::gpu::layout::matrix::GpuLayout;
use crate::gpu::layout::tables::Tables;
use crate::table::{Access, Convolution, Table};

/// The words that one prepared sequence multiplies, so that it lasts a few milliseconds at most.
const SEQUENCE_WORDS: usize = 1 << 27;
const MAX_SEQUENCE_STEPS: usize = 64;

const FIRST_STALL_PENALTY: u64 = 32;

pub struct GpuBackend {
    pub plan: DevicePlan,
    mailbox: Buffer<i64>,
    /// The subtrahend of each fused column pass in the list.
    subtrahends: Buffer<u32>,
    /// By slot: the matrix that has its value ready for the row pass, while the list has a use for it.
    ready: Vec<Option<usize>>,
    /// By slot: the matrix that keeps its leaves.
    kept: Vec<Option<usize>>,
    /// The lists still to be run with the column kernels that never wait, and how many the next
    /// stall will cost. One stall may be chance, but a card that keeps stalling soon stays unfused.
    unfused_lists: u64,
    stall_penalty: u64,
    /// The last step that was repeated often, with its launches prepared.
    sequence: Option<(Step, Sequence)>,
    table: Option<TableBuffers>,
    /// The entry that the list loaded last, and the matrix in which it still waits for a column pass.
    loaded: Option<(usize, usize)>,
}

/// The passes of one product, by the matrices that they use.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Step {
    pass: RowPass,
    factors: [Operand; 2],
    /// Where the row pass writes, and the inverse middle pass.
    targets: [usize; 2],
    /// Where the fused column pass writes, if that follows, and its multiplier.
    fused: Option<(usize, u32)>,
    /// The most blocks of a launch.
    launch_blocks: u32,
}

impl GpuBackend {
    pub fn open(
        encoding: &Encoding,
        layout: &GpuLayout,
        gpu: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        let tables = Tables::build(encoding, layout);
        let plan = DevicePlan::open(encoding, layout, gpu, &tables, roundoff_floor)?;
        Ok(Self {
            mailbox: plan.queue.allocate(layout.batched(layout.mailbox_len()))?,
            subtrahends: plan.queue.allocate(4 * MAX_LIST)?,
            ready: Vec::new(),
            kept: Vec::new(),
            unfused_lists: if layout.tuning.spin_limit > 0 { 0 } else { u64::MAX },
            stall_penalty: FIRST_STALL_PENALTY,
            sequence: None,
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
        self.ready.fill(None);
        self.loaded = None;
        if fused {
            self.start_fused(&analysed)?;
        }
        for Repeated { earlier, last, stays_transformed, last_uses } in analysed {
            if self.plan.turn_to(last.side()) {
                self.sequence = None;
            }
            match last {
                Instruction::Product(product) if fused => {
                    self.repeat(&product, earlier.len())?;
                    self.multiply(&product, &last_uses, stays_transformed)?;
                    continue;
                }
                Instruction::Product(_) => {
                    for product in earlier.iter().chain([&last]).filter_map(as_product) {
                        self.multiply(product, &Vec::from_iter(terms(product)), false)?;
                    }
                }
                Instruction::Table(access) => {
                    let last_uses = if fused { last_uses } else { Vec::from_iter(access.source()) };
                    self.access(access, &last_uses, fused && stays_transformed)?;
                    continue;
                }
                Instruction::Sum { to, a, sign, b } => self.plan.sum(to, a, sign, b)?,
                Instruction::Copy { to, from } => {
                    self.plan.queue.copy(&self.plan.slots[to], &self.plan.slots[from])?;
                }
                Instruction::Transform { slot } => {
                    self.keep(slot)?;
                    if !fused || last_uses.contains(&slot) {
                        self.ready[slot] = None;
                    }
                }
            }
            last.target().into_iter().for_each(|to| self.forget(to));
        }
        self.loaded = None;
        Ok(())
    }

    /// Readies the mailbox and the subtrahends for a list's fused column passes. Each pass learns
    /// its place in the list from its tickets, so they all launch alike.
    fn start_fused(&self, analysed: &[Repeated]) -> Result<(), Error> {
        let fused = analysed
            .iter()
            .flat_map(|it| it.earlier.iter().chain(it.stays_transformed.then_some(&it.last)));
        let subtrahends = fused.filter_map(|instruction| match instruction {
            Instruction::Product(product) => Some(product.subtrahend),
            Instruction::Table(_) => Some(None),
            _ => None,
        });
        let words =
            Vec::from_iter(subtrahends.flat_map(|it| subtrahend_words(&self.plan.layout, it)));
        if !words.is_empty() {
            self.plan.queue.write(&self.subtrahends, 0, &words)?;
            self.plan.queue.clear(&self.mailbox)?;
        }
        Ok(())
    }

    /// Enqueues a product, after which the `last_uses` are no longer wanted as factors.
    fn multiply(
        &mut self,
        product: &Product,
        last_uses: &[usize],
        fused: bool,
    ) -> Result<(), Error> {
        let step = self.place(product, last_uses, fused)?;
        self.plan.run(&self.launches(step))?;
        if fused { Ok(()) } else { self.plan.inverse(step.targets[1], product) }
    }

    /// Enqueues a product `count` times with the fused column pass. Once it leaves every value in
    /// the matrix where it found it, the launches are all alike, and are replayed.
    fn repeat(&mut self, product: &Product, count: usize) -> Result<(), Error> {
        let layout = &self.plan.layout;
        let words = layout.batched(layout.words() as usize);
        let length = (SEQUENCE_WORDS / words).clamp(1, MAX_SEQUENCE_STEPS);
        for left in (1..=count).rev() {
            let before = (self.ready.clone(), self.kept[product.to]);
            let step = self.place(product, &[], true)?;
            let launches = self.launches(step);
            if before.0 != self.ready || before.1.is_some() {
                self.plan.run(&launches)?;
                continue;
            }
            let (queue, times) = (&self.plan.queue, |count| vec![launches.clone(); count].concat());
            if left >= length {
                let prepared = self.sequence.take().filter(|it| it.0 == step);
                let prepare = || queue.prepare(&times(length)).map(|sequence| (step, sequence));
                let (_, sequence) = self.sequence.insert(prepared.map_or_else(prepare, Ok)?);
                (0..left / length).try_for_each(|_| queue.replay(sequence))?;
            }
            return self.plan.run(&times(left % length));
        }
        Ok(())
    }

    /// Chooses the matrices of a product, and enqueues the forward passes of factors that are only digits.
    fn place(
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
            factor.slots().try_for_each(|slot| self.make_ready(slot))?;
            *factor = factor.map(|slot| self.ready[slot].expect("it was made ready"));
        }
        let busy: Vec<_> = factors.iter().flat_map(|factor| factor.slots()).collect();
        last_uses.iter().for_each(|&slot| self.ready[slot] = None);
        self.forget(to);

        // In place, the row pass overwrites a term of its first factor if nothing reads that later.
        let is_in_place = self.plan.layout.is_in_place();
        let spent = |[first, second]: [Operand; 2]| {
            let is_reread =
                |matrix| pass == RowPass::Multiply && second.slots().any(|it| it == matrix);
            first.slots().find(|&matrix| is_in_place && self.is_free(matrix) && !is_reread(matrix))
        };
        // The factors are ordered to allow that, and else with a sum first, which is 3% faster.
        let swapped = [factors[1], factors[0]];
        let rank = |factors: [Operand; 2]| (spent(factors).is_some(), factors[0].other.is_some());
        if pass == RowPass::Multiply && rank(swapped) > rank(factors) {
            factors = swapped;
        }
        let target = spent(factors).map_or_else(|| self.free_matrix(&busy), Ok)?;
        let keeps_factor = is_in_place && target != factors[0].slot;
        if pass == RowPass::Square && (left.other.is_some() || keeps_factor) {
            pass = RowPass::SquareSum;
            self.plan.compile(&[Pass::Rows(pass)])?;
        }
        let targets = self.place_result(to, target, fused)?;
        let fused = self.ready[to].map(|to| (to, multiplier));
        Ok(Step { pass, factors, targets, fused, launch_blocks: self.plan.launch_blocks() })
    }

    /// Chooses the matrices after the row pass's `target`, and gives a step's targets.
    fn place_result(&mut self, to: usize, target: usize, fused: bool) -> Result<[usize; 2], Error> {
        let last = if self.plan.layout.has_middle() { self.matrix_after(target)? } else { target };
        if fused {
            self.ready[to] = Some(self.matrix_after(last)?);
        }
        Ok([target, last])
    }

    /// Enqueues an access to the table, as [`multiply`](Self::multiply) does a product.
    fn access(&mut self, access: Access, last_uses: &[usize], fused: bool) -> Result<(), Error> {
        access.source().map_or(Ok(()), |slot| self.make_ready(slot))?;
        let source = access.source().and_then(|slot| self.ready[slot]);
        last_uses.iter().for_each(|&slot| self.ready[slot] = None);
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
        launches.extend(self.after_rows(targets, self.ready[to].map(|to| (to, 1))));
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

    fn launches(&self, Step { pass, factors, targets, fused, .. }: Step) -> Vec<Launch> {
        let mut launches = self.plan.rows(pass, targets[0], factors);
        launches.extend(self.after_rows(targets, fused));
        launches
    }

    /// The launches of a [`Step`] that follow its row pass.
    fn after_rows(&self, [first, second]: [usize; 2], fused: Option<(usize, u32)>) -> Vec<Launch> {
        let plan = &self.plan;
        let mut launches = plan.middle(RowPass::MiddleInverse, first, second);
        if let Some((to, multiplier)) = fused {
            launches.extend(plan.fused([second, to], multiplier, &self.mailbox, &self.subtrahends));
            launches.extend(plan.middle(RowPass::MiddleForward, to, to));
        }
        launches
    }

    /// Takes a slot's digits as far as the row pass, unless a matrix has them so.
    fn make_ready(&mut self, slot: usize) -> Result<(), Error> {
        if self.ready[slot].is_none() {
            let to = self.free_matrix(&[])?;
            let scratch = self.matrix_after(to)?;
            self.plan.forward(slot, scratch, to)?;
            self.plan.run(&self.plan.middle(RowPass::MiddleForward, to, to))?;
            self.ready[slot] = Some(to);
        }
        Ok(())
    }

    /// Keeps a slot's leaves, in a matrix that plain products and limbs never need.
    fn keep(&mut self, slot: usize) -> Result<(), Error> {
        if self.kept[slot].is_none() {
            self.make_ready(slot)?;
            let from = self.ready[slot].expect("it was made ready");
            let to = self.free_matrix(&Vec::from_iter(0..self.plan.layout.least_matrices()))?;
            self.plan.run(&self.plan.rows(RowPass::Transform, to, [from.into(); 2]))?;
            self.kept[slot] = Some(to);
        }
        Ok(())
    }

    /// Frees the matrices of a slot that is overwritten.
    fn forget(&mut self, slot: usize) {
        (self.ready[slot], self.kept[slot]) = (None, None);
    }

    fn is_free(&self, matrix: usize) -> bool {
        self.loaded.is_none_or(|(_, waiting)| waiting != matrix)
            && !self.ready.contains(&Some(matrix))
            && !self.kept.contains(&Some(matrix))
    }

    /// The first matrix that holds no value and is not `busy`, allocated if need be.
    fn free_matrix(&mut self, busy: &[usize]) -> Result<usize, Error> {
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
        self.sequence = None;
    }
}

fn reserved(table: &Option<TableBuffers>) -> &TableBuffers {
    table.as_ref().expect("the table is reserved before its use")
}

fn as_product(instruction: &Instruction) -> Option<&Product> {
    if let Instruction::Product(product) = instruction { Some(product) } else { None }
}

/// The slots that a product reads.
fn terms(product: &Product) -> impl Iterator<Item = usize> {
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
        self.ready.push(None);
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
        if !list.iter().all(is_plain) {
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
    fn slots(&self) -> usize {
        self.plan.slots.len()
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
