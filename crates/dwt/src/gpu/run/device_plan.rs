//! A plan's kernels on one queue, with the buffers that they all take. Every GPU back end runs its
//! passes through one or more of these.

use residuum_device::{Arg, Buffer, GpuInfo, Launch, Program, Queue};
use residuum_lanes::record::Kernel;

use crate::arithmetic::carry::{decode_roundoff, encode_roundoff};
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Outcome, Subtrahend};
use crate::error::Error;
use crate::gpu::kernels::KernelGenerator;
use crate::gpu::kernels::carry::NO_SUBTRAHEND;
use crate::gpu::kernels::columns::ColumnPass;
use crate::gpu::kernels::handoff::Control;
use crate::gpu::kernels::limbs::{LimbPass, packed_spills, segment_pitch};
use crate::gpu::kernels::rows::RowPass;
use crate::gpu::layout::matrix::GpuLayout;
use crate::gpu::layout::tables::Tables;
use crate::gpu::multi::assembly::{self, Segment};

/// The blocks that one launch gives each compute unit. The slowest block that a plan can have, a
/// full tile of floats at 1/64 rate, takes under a millisecond, so no launch lasts 50.
const BLOCKS_PER_UNIT: u32 = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pass {
    Columns(ColumnPass),
    Rows(RowPass),
    Limbs(LimbPass),
}

pub struct DevicePlan {
    pub queue: Queue,
    pub encoding: Encoding,
    pub layout: GpuLayout,
    /// Transformed operands. Squaring uses only the first, and limbs pass through the second.
    pub work: [Buffer<i64>; 2],
    /// Where the slabs start that the next launches work on, if the matrix is split.
    pub first_row: u32,
    pub first_column: u32,
    /// Each kernel with its blocks.
    programs: Vec<(Pass, Program, u32)>,
    tables: Buffer<u32>,
    control: Buffer<u32>,
    steps: Buffer<u32>,
    roundoff_floor: u32,
}

impl KernelGenerator<'_> {
    fn kernels(&self) -> Vec<(Pass, Kernel, u32)> {
        let fused = (self.layout.tuning.spin_limit > 0).then_some(ColumnPass::Fused);
        let columns = fused.into_iter().chain([ColumnPass::Forward, ColumnPass::Inverse]);
        let middle = [RowPass::MiddleForward, RowPass::MiddleInverse]
            .into_iter()
            .filter(|_| self.layout.has_middle());
        let rows = [RowPass::Multiply, RowPass::Square].into_iter().chain(middle);
        columns
            .map(|pass| (Pass::Columns(pass), self.column_kernel(pass), self.column_blocks(pass)))
            .chain(rows.flat_map(|pass| {
                self.row_kernels(pass)
                    .map(move |(kernel, blocks)| (Pass::Rows(pass), kernel, blocks))
            }))
            .chain(
                [LimbPass::Unpack, LimbPass::Pack]
                    .map(|pass| (Pass::Limbs(pass), pass.kernel(), pass.blocks(self.layout))),
            )
            .collect()
    }
}

impl GpuLayout {
    /// The kernels of a plan, for tools that look at them without a device.
    pub fn kernels(&self, encoding: &Encoding) -> Vec<Kernel> {
        let (tables, _) = Tables::build(encoding, self);
        let kernels = KernelGenerator { encoding, layout: self, tables: &tables }.kernels();
        kernels.into_iter().map(|(_, kernel, _)| kernel).collect()
    }
}

impl DevicePlan {
    /// The 64-bit words of the small buffers, for batches of one step.
    pub const OTHER_WORDS: usize = (Control::WORDS + NO_SUBTRAHEND.len()) / 2;

    /// For batches of at most `batch` steps.
    pub fn open(
        encoding: &Encoding,
        layout: &GpuLayout,
        gpu: &GpuInfo,
        (tables, contents): &(Tables, Vec<u32>),
        roundoff_floor: f64,
        batch: usize,
    ) -> Result<Self, Error> {
        let queue = Queue::open(gpu)?;
        let (passes, kernels): (Vec<_>, Vec<_>) = KernelGenerator { encoding, layout, tables }
            .kernels()
            .into_iter()
            .map(|(pass, kernel, blocks)| ((pass, blocks), kernel))
            .unzip();
        let programs = passes.into_iter().zip(queue.compile(&kernels)?);
        Ok(Self {
            programs: programs.map(|((pass, blocks), program)| (pass, program, blocks)).collect(),
            tables: queue.upload(contents)?,
            work: [queue.allocate(layout.work_len())?, queue.allocate(layout.work_len())?],
            control: queue.allocate(Control::WORDS)?,
            steps: queue.allocate(batch * NO_SUBTRAHEND.len())?,
            roundoff_floor: encode_roundoff(encoding.engine, roundoff_floor),
            first_row: 0,
            first_column: 0,
            encoding: encoding.clone(),
            layout: layout.clone(),
            queue,
        })
    }

    /// Another plan on the same card, which shares the kernels and the tables.
    pub fn twin(&self) -> Result<Self, Error> {
        self.queue.finish()?;
        let queue = Queue::open(self.queue.info())?;
        Ok(Self {
            programs: self.programs.clone(),
            tables: self.tables.clone(),
            work: [queue.allocate(self.work[0].len())?, queue.allocate(self.work[1].len())?],
            control: queue.allocate(self.control.len())?,
            steps: queue.allocate(self.steps.len())?,
            encoding: self.encoding.clone(),
            layout: self.layout.clone(),
            queue,
            ..*self
        })
    }

    /// Room for a slot, or for its column slab. It holds zero.
    pub fn new_slot(&self) -> Result<Buffer<i64>, Error> {
        Ok(self.queue.allocate(self.layout.slot_len())?)
    }

    pub fn run(&self, launches: &[Launch]) -> Result<(), Error> {
        Ok(self.queue.run(launches)?)
    }

    fn launches(&self, pass: Pass, args: &[Arg]) -> Vec<Launch> {
        let programs = self.programs.iter().filter(|(compiled, ..)| *compiled == pass);
        programs.flat_map(|(_, program, blocks)| self.spread(program, *blocks, args)).collect()
    }

    /// The launches of a kernel, each taking `args` and then the number of its first block.
    pub fn spread(&self, program: &Program, blocks: u32, args: &[Arg]) -> Vec<Launch> {
        let most = BLOCKS_PER_UNIT * self.queue.info().compute_units;
        let each = blocks.div_ceil(blocks.div_ceil(most));
        let launch = |first: u32| {
            Launch::new(program, each.min(blocks - first), &[args, &[first.into()]].concat())
        };
        (0..blocks).step_by(each as usize).map(launch).collect()
    }

    /// The argument for [`KernelGenerator::slab_start`], if the kernels take one.
    fn slab_start(&self, start: u32) -> Option<Arg> {
        self.layout.is_split().then(|| start.into())
    }

    /// `words` is a slot, or for the fused pass the mailbox.
    pub fn columns(
        &self,
        pass: ColumnPass,
        work: &Buffer<i64>,
        words: &Buffer<i64>,
        step: usize,
    ) -> Vec<Launch> {
        let mut args = vec![(&self.tables).into(), work.into(), words.into()];
        args.extend([&self.control, &self.steps].map(Arg::from));
        args.extend([self.roundoff_floor, step as u32].map(Arg::from));
        args.extend(self.slab_start(self.first_column / self.layout.width()));
        self.launches(Pass::Columns(pass), &args)
    }

    /// All that happens between two column passes. A plan with no middle pass launches none.
    pub fn rows(&self, product: RowPass) -> Vec<Launch> {
        let operands = if product == RowPass::Multiply { &self.work[..] } else { &self.work[..1] };
        let launches = |pass, work: &[Buffer<i64>]| {
            let mut args = vec![Arg::from(&self.tables)];
            args.extend(work.iter().map(Arg::from).chain(self.slab_start(self.first_row)));
            self.launches(Pass::Rows(pass), &args)
        };
        let descents = operands.chunks(1).flat_map(|work| launches(RowPass::MiddleForward, work));
        descents
            .chain(launches(product, operands))
            .chain(launches(RowPass::MiddleInverse, &operands[..1]))
            .collect()
    }

    /// Converts between a slot and the limbs in the second work buffer.
    pub fn convert(&self, pass: LimbPass, slot: &Buffer<i64>, count: usize) -> Result<(), Error> {
        if pass == LimbPass::Unpack {
            self.queue.clear(slot)?;
        }
        let numbers = pass.numbers(&self.encoding, &self.layout, self.first_column, count);
        let args = [&[(&self.work[1]).into(), slot.into()][..], &numbers].concat();
        self.run(&self.launches(Pass::Limbs(pass), &args))
    }

    /// Sets a slot to this plan's column slab of a residue.
    pub fn write_slab(&self, slot: &Buffer<i64>, limbs: &[u64]) -> Result<(), Error> {
        let own = assembly::gather(&self.encoding, &self.layout, self.first_column, limbs);
        self.queue.write(&self.work[1], 0, bytemuck::cast_slice(&own))?;
        self.convert(LimbPass::Unpack, slot, own.len() - 1)
    }

    /// Fills this plan's segments of a residue from a slot.
    pub fn read_slab(&self, slot: &Buffer<i64>, segments: Vec<Segment>) -> Result<(), Error> {
        let count = segments.len() * segment_pitch(&self.encoding, &self.layout);
        self.convert(LimbPass::Pack, slot, count)?;
        let mut packed = vec![0; count + packed_spills(self.layout.held_words())];
        self.queue.read(&self.work[1], 0, bytemuck::cast_slice_mut(&mut packed))?;
        assembly::scatter(&self.encoding, &self.layout, &packed, segments);
        Ok(())
    }

    pub fn start_list(&self, steps: &[Option<Subtrahend>]) -> Result<(), Error> {
        let GpuLayout { rows, columns, .. } = self.layout;
        let width = self.layout.width();
        let words = steps.iter().flat_map(|step| {
            step.map_or(NO_SUBTRAHEND, |Subtrahend { word, value }| {
                let (row, column) = (word / columns, word % columns);
                [column / width, row % rows, column % width * 2 + row / rows, value.ilog2()]
            })
        });
        self.queue.write(&self.steps, 0, &words.collect::<Vec<_>>())?;
        Ok(self.queue.clear(&self.control)?)
    }

    /// Waits for the plans that shared a batch, and tells how it went.
    pub fn end_list<'a>(plans: impl IntoIterator<Item = &'a Self>) -> Result<Outcome, Error> {
        let mut roundoff = 0.0_f64;
        for plan in plans {
            let mut control = [0; Control::WORDS];
            plan.queue.read(&plan.control, 0, &mut control)?;
            if control[Control::STALLED as usize] != 0 {
                return Ok(Outcome::Stalled);
            }
            roundoff = roundoff
                .max(decode_roundoff(plan.encoding.engine, control[Control::ROUNDOFF as usize]));
        }
        Ok(Outcome::Done { roundoff })
    }

    /// As [`Backend::kernels`](crate::backend::Backend::kernels).
    pub fn kernels(&self) -> [Vec<String>; 2] {
        [false, true].map(|multiplies| {
            let programs = self
                .programs
                .iter()
                .filter(|(pass, ..)| (*pass == Pass::Rows(RowPass::Multiply)) == multiplies);
            programs.map(|(_, program, _)| program.name().to_owned()).collect()
        })
    }
}
