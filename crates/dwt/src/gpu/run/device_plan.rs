//! A plan's kernels and buffers on one queue. Every GPU back end runs its passes through one or
//! more of these, naming matrices and slots by number.

use std::ops::Range;
use std::sync::Arc;

use residuum_device::{Arg, Buffer, GpuInfo, Launch, Program, Queue};

use crate::arithmetic::carry::{decode_roundoff, encode_roundoff};
use crate::arithmetic::constants::on_host;
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Operand, Outcome, Product, Sign};
use crate::error::Error;
use crate::gpu::kernels::carry::subtrahend_words;
use crate::gpu::kernels::channel::sign_word;
use crate::gpu::kernels::columns::ColumnPass;
use crate::gpu::kernels::handoff::Control;
use crate::gpu::kernels::limbs::LimbPass;
use crate::gpu::kernels::rows::RowPass;
use crate::gpu::kernels::{KernelGenerator, Pass};
use crate::gpu::layout::matrix::GpuLayout;
use crate::gpu::layout::tables::Tables;

/// The most blocks that one launch gives each compute unit. The slowest block that a plan can have, a
/// full tile of floats at 1/64 rate, takes under a millisecond, so no launch lasts 50.
const BLOCKS_PER_UNIT: u32 = 40;

/// The matrix that limbs pass through.
pub const LIMBS: usize = 1;

pub struct DevicePlan {
    pub queue: Arc<Queue>,
    pub encoding: Encoding,
    pub layout: GpuLayout,
    /// Residues between two passes.
    pub matrices: Vec<Buffer<i64>>,
    /// Residues as digits, or their column slabs.
    pub slots: Vec<Buffer<i64>>,
    /// Where the slabs start that the next launches work on, if the matrix is split.
    pub first_row: u32,
    pub first_column: u32,
    /// A slot for a sum that replaces one of its terms, once there has been such a sum.
    spare: Option<Buffer<i64>>,
    /// One transform, or two if it is [paired](crate::backend::DigitBackend).
    sides: Vec<Side>,
    /// The side that the next launches are for.
    pub side: usize,
    control: Buffer<u32>,
    roundoff_floor: u32,
}

/// A side's encoding, its tables as [`Tables::build`] gives them, and its first passes.
pub type SideRecipe<'a> = (&'a Encoding, &'a (Tables, Vec<u32>), Vec<Pass>);

/// The kernels of one encoding, with their tables.
#[derive(Clone)]
struct Side {
    encoding: Encoding,
    /// Each kernel with its blocks.
    programs: Vec<(Pass, Program, u32)>,
    offsets: Tables,
    tables: Buffer<u32>,
    constants: Vec<Arg>,
}

impl Side {
    fn new(
        queue: &Queue,
        encoding: &Encoding,
        (offsets, contents): &(Tables, Vec<u32>),
    ) -> Result<Self, Error> {
        Ok(Self {
            encoding: encoding.clone(),
            programs: Vec::new(),
            offsets: offsets.clone(),
            tables: queue.upload(contents)?,
            constants: on_host(encoding).0.into_iter().map(Arg::from).collect(),
        })
    }
}

impl DevicePlan {
    /// Compiles the [plain passes](GpuLayout::plain_passes), and allocates their matrices.
    pub fn open(
        encoding: &Encoding,
        layout: &GpuLayout,
        gpu: &GpuInfo,
        tables: &(Tables, Vec<u32>),
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        Self::with_sides(&[(encoding, tables, layout.plain_passes())], layout, gpu, roundoff_floor)
    }

    /// A plan with a side for each encoding of the same words, and with these passes compiled for it.
    pub fn with_sides(
        sides: &[SideRecipe],
        layout: &GpuLayout,
        gpu: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        let (queue, encoding) = (Arc::new(Queue::open(gpu)?), sides[0].0);
        let each = sides.iter().map(|(encoding, tables, _)| Side::new(&queue, encoding, tables));
        let mut plan = Self {
            encoding: encoding.clone(),
            layout: layout.clone(),
            matrices: Vec::new(),
            slots: Vec::new(),
            first_row: 0,
            first_column: 0,
            spare: None,
            sides: each.collect::<Result<_, _>>()?,
            side: 0,
            control: queue.allocate(Control::WORDS)?,
            roundoff_floor: encode_roundoff(encoding.engine, roundoff_floor),
            queue,
        };
        plan.compile_on(sides.iter().map(|it| &it.2[..]).enumerate())?;
        plan.reserve_matrices(layout.least_matrices())?;
        Ok(plan)
    }

    /// Another plan on the same card, which shares the kernels and the tables.
    pub fn twin(&self) -> Result<Self, Error> {
        self.queue.finish()?;
        let queue = Arc::new(Queue::open(self.queue.info())?);
        let mut twin = Self {
            encoding: self.encoding.clone(),
            layout: self.layout.clone(),
            matrices: Vec::new(),
            slots: Vec::new(),
            spare: None,
            sides: self.sides.clone(),
            control: queue.allocate(Control::WORDS)?,
            queue,
            ..*self
        };
        twin.reserve_matrices(self.matrices.len())?;
        Ok(twin)
    }

    pub fn is_paired(&self) -> bool {
        self.sides.len() > 1
    }

    pub fn generator(&self) -> KernelGenerator<'_> {
        self.generator_of(self.side)
    }

    fn generator_of(&self, side: usize) -> KernelGenerator<'_> {
        let Side { encoding, offsets, .. } = &self.sides[side];
        let paired = self.sides.get(side ^ 1).map(|other| (&other.encoding, &other.offsets));
        KernelGenerator { encoding, layout: &self.layout, tables: offsets, paired }
    }

    pub fn tables(&self) -> &Buffer<u32> {
        &self.sides[self.side].tables
    }

    /// Compiles those of the `passes` that are new, side by side.
    pub fn compile(&mut self, passes: &[Pass]) -> Result<(), Error> {
        self.compile_on([(self.side, passes)].into_iter())
    }

    fn compile_on<'a>(
        &mut self,
        sides: impl Iterator<Item = (usize, &'a [Pass])>,
    ) -> Result<(), Error> {
        let (mut kernels, mut uses) = (Vec::new(), Vec::new());
        for (side, passes) in sides {
            let (generator, programs) = (self.generator_of(side), &self.sides[side].programs);
            for &pass in passes.iter().filter(|&&pass| programs.iter().all(|it| it.0 != pass)) {
                for (kernel, blocks) in generator.kernels(pass) {
                    kernels.push(kernel);
                    uses.push((side, pass, blocks));
                }
            }
        }
        if !kernels.is_empty() {
            for ((side, pass, blocks), program) in
                uses.into_iter().zip(self.queue.compile(&kernels)?)
            {
                self.sides[side].programs.push((pass, program, blocks));
            }
        }
        Ok(())
    }

    /// Adds matrices until there are `count`.
    pub fn reserve_matrices(&mut self, count: usize) -> Result<(), Error> {
        while self.matrices.len() < count {
            self.matrices.push(self.queue.allocate(self.layout.batched(self.layout.matrix_len()))?);
        }
        Ok(())
    }

    /// A buffer for a slot. It holds zero.
    pub fn new_slot(&self) -> Result<Buffer<i64>, Error> {
        Ok(self.queue.allocate(self.layout.batched(self.layout.slot_len()))?)
    }

    pub fn run(&self, launches: &[Launch]) -> Result<(), Error> {
        Ok(self.queue.run(launches)?)
    }

    /// The most blocks of a launch, which changes with the card's measured speed.
    pub fn launch_blocks(&self) -> u32 {
        self.queue.launch_blocks(BLOCKS_PER_UNIT)
    }

    /// The launches of a pass, each taking `args` and then the number of its first block. A pass
    /// that the layout lacks has none.
    pub fn launches(&self, pass: Pass, args: &[Arg]) -> Vec<Launch> {
        let most = self.launch_blocks();
        let each = |(program, blocks)| Self::split(program, 0..blocks, most, args);
        self.programs(pass).flat_map(each).collect()
    }

    /// The kernels of a pass that have been compiled, each with its blocks.
    pub fn programs(&self, pass: Pass) -> impl Iterator<Item = (&Program, u32)> {
        self.sides[self.side].programs.iter().filter(move |it| it.0 == pass).map(|it| (&it.1, it.2))
    }

    /// Even launches of up to `most` of the `blocks`, each taking `args` and its first block.
    pub fn split(
        program: &Program,
        blocks: Range<u32>,
        most: u32,
        args: &[Arg],
    ) -> impl Iterator<Item = Launch> {
        let (count, end) = ((blocks.len() as u32).max(1), blocks.end);
        let each = count.div_ceil(count.div_ceil(most));
        blocks.step_by(each as usize).map(move |first| {
            Launch::new(program, each.min(end - first), &[args, &[first.into()]].concat())
        })
    }

    /// The launches of a pass that takes the tables before `args`, and its slab's `start` after them.
    fn on_slab(&self, pass: Pass, args: impl IntoIterator<Item = Arg>, start: u32) -> Vec<Launch> {
        let start = self.layout.is_split().then(|| start.into());
        self.launches(
            pass,
            &Vec::from_iter(
                [(&self.sides[self.side].tables).into()].into_iter().chain(args).chain(start),
            ),
        )
    }

    fn columns(&self, pass: ColumnPass, buffers: [&Buffer<i64>; 3], args: &[Arg]) -> Vec<Launch> {
        let args = buffers
            .map(Arg::from)
            .into_iter()
            .chain(args.iter().chain(&self.sides[self.side].constants).cloned());
        self.on_slab(Pass::Columns(pass), args, self.first_column / self.layout.width())
    }

    /// Takes a slot through the forward column pass, to the matrix `to`. `scratch` is another
    /// matrix, or the same if the layout works in place.
    pub fn forward(&self, slot: usize, scratch: usize, to: usize) -> Result<(), Error> {
        let buffers = [&self.matrices[scratch], &self.matrices[to], &self.slots[slot]];
        self.run(&self.columns(ColumnPass::Forward, buffers, &[]))
    }

    /// Takes the matrix `from` through the inverse column pass, to the slot of a product.
    pub fn inverse(&self, from: usize, product: &Product) -> Result<(), Error> {
        let mut args =
            vec![(&self.control).into(), self.roundoff_floor.into(), product.multiplier.into()];
        args.extend(subtrahend_words(&self.layout, product.subtrahend).map(Arg::from));
        let buffers = [&self.matrices[from], &self.matrices[from], &self.slots[product.to]];
        self.run(&self.columns(ColumnPass::Inverse, buffers, &args))
    }

    /// A fused column pass on its `matrices`: the source, the target, and any others that it takes.
    pub fn fused(
        &self,
        pass: ColumnPass,
        matrices: &[usize],
        mailbox: &Buffer<i64>,
        steps: &Buffer<u32>,
    ) -> Vec<Launch> {
        let mut args = vec![(&self.control).into(), self.roundoff_floor.into(), steps.into()];
        if matches!(pass, ColumnPass::Crossing | ColumnPass::Forking) {
            args.push((&self.sides[self.side ^ 1].tables).into());
        }
        args.extend(matrices[2..].iter().map(|&it| Arg::from(&self.matrices[it])));
        self.columns(
            pass,
            [&self.matrices[matrices[0]], &self.matrices[matrices[1]], mailbox],
            &args,
        )
    }

    /// Sets the slot `to` to `a` ± `b`, carried.
    pub fn sum(&mut self, to: usize, a: usize, sign: Sign, b: usize) -> Result<(), Error> {
        self.compile(&[Pass::Columns(ColumnPass::Sum)])?;
        // A tile reads the carries of the tile before, which must not have been replaced.
        let spare = match to == a || to == b {
            true => Some(self.spare.take().map_or_else(|| self.new_slot(), Ok)?),
            false => None,
        };
        let buffers = [spare.as_ref().unwrap_or(&self.slots[to]), &self.slots[a], &self.slots[b]];
        self.run(&self.columns(
            ColumnPass::Sum,
            buffers,
            &[u32::from(sign == Sign::Minus).into()],
        ))?;
        if let Some(spare) = spare {
            self.spare = Some(std::mem::replace(&mut self.slots[to], spare));
        }
        Ok(())
    }

    /// A pass between the column passes, on factors that name matrices.
    pub fn rows(&self, pass: RowPass, to: usize, factors: &[Operand]) -> Vec<Launch> {
        let matrix = |index: usize| Arg::from(&self.matrices[index]);
        let mut args = vec![matrix(to)];
        for (&Operand { slot, other }, &is_sum) in factors.iter().zip(pass.factors()) {
            let (sign, term) = other.unzip();
            args.push(matrix(slot));
            if is_sum {
                args.extend([matrix(term.unwrap_or(slot)), sign_word(sign).into()]);
            }
        }
        self.on_slab(Pass::Rows(pass), args, self.first_row)
    }

    /// A middle pass from one matrix to another, if the layout has such passes.
    pub fn middle(&self, pass: RowPass, from: usize, to: usize) -> Vec<Launch> {
        self.rows(pass, to, &[from.into()])
    }

    /// All the passes between two column passes, for a row slab: squares matrix 0, or multiplies it
    /// by matrix 1.
    pub fn multiply_rows(&self, squares: bool) -> Result<(), Error> {
        let (pass, factors) = if squares { (RowPass::Square, 1) } else { (RowPass::Multiply, 2) };
        (0..factors).try_for_each(|at| self.run(&self.middle(RowPass::MiddleForward, at, at)))?;
        self.run(&self.rows(pass, 0, &[0.into(), 1.into()]))?;
        self.run(&self.middle(RowPass::MiddleInverse, 0, 0))
    }

    /// Runs a kernel with the blocks of `like` on the matrix [`LIMBS`], which has `count` limbs.
    pub fn on_limbs(
        &self,
        pass: Pass,
        like: LimbPass,
        args: &[Arg],
        count: usize,
    ) -> Result<(), Error> {
        let numbers = like.numbers(&self.encoding, &self.layout, self.first_column, count);
        self.run(
            &self.launches(pass, &[&[(&self.matrices[LIMBS]).into()], args, &numbers].concat()),
        )
    }

    /// Sets a member of a slot to `count` limbs of the matrix [`LIMBS`]: those from `first` on, or
    /// else those after the first, which is the limb that comes before them.
    pub fn unpack(
        &self,
        slot: usize,
        member: usize,
        first: Option<usize>,
        count: usize,
    ) -> Result<(), Error> {
        let len = self.layout.slot_len();
        let numbers =
            [member * len, (member + 1) * len, first.unwrap_or(0), first.is_some().into()];
        let args =
            [(&self.slots[slot]).into()].into_iter().chain(numbers.map(|it| (it as u32).into()));
        self.on_limbs(Pass::Limbs(LimbPass::Unpack), LimbPass::Unpack, &Vec::from_iter(args), count)
    }

    /// Packs a member of a slot into `count` limbs of the matrix [`LIMBS`], and their spills.
    pub fn pack(&self, slot: usize, member: usize, count: usize) -> Result<(), Error> {
        let args = [(&self.slots[slot]).into(), ((member * self.layout.slot_len()) as u32).into()];
        self.on_limbs(Pass::Limbs(LimbPass::Pack), LimbPass::Pack, &args, count)
    }

    /// Waits, and fills `limbs` from the matrix [`LIMBS`].
    pub fn read_limbs(&self, limbs: &mut [u64]) -> Result<(), Error> {
        Ok(self.queue.read(&self.matrices[LIMBS], 0, bytemuck::cast_slice_mut(limbs))?)
    }

    pub fn start_list(&self) -> Result<(), Error> {
        Ok(self.queue.clear(&self.control)?)
    }

    /// Waits for the plans that shared a list, and tells how it went.
    pub fn end_list<'a>(plans: impl IntoIterator<Item = &'a Self>) -> Result<Outcome, Error> {
        let mut roundoff = 0.0_f64;
        for plan in plans {
            let mut control = [0; Control::WORDS];
            plan.queue.read(&plan.control, 0, &mut control)?;
            if control[Control::STALLED as usize] != 0 {
                return Ok(Outcome::Stalled);
            }
            let worst = control[Control::ROUNDOFF as usize];
            roundoff = roundoff.max(decode_roundoff(plan.encoding.engine, worst));
        }
        Ok(Outcome::Done { roundoff })
    }

    /// The names of the kernels that plain squarings run, and of the others that are compiled.
    pub fn kernels(&self) -> [Vec<String>; 2] {
        let plain = self.layout.plain_passes();
        let squares = |pass| plain.contains(&pass) && pass != Pass::Rows(RowPass::Multiply);
        [true, false].map(|wanted| {
            let programs = self.sides.iter().flat_map(|side| &side.programs);
            let programs = programs.filter(|it| squares(it.0) == wanted);
            programs.map(|(_, program, _)| program.name().to_owned()).collect()
        })
    }
}
