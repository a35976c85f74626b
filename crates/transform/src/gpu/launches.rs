//! The host's side of a GPU plan: its buffers, and the order of its launches.

use residuum_device::{Arg, Buffer, GpuInfo, Launch, Program, Queue, Sequence};
use residuum_lanes::record::Kernel;

use super::columns::ColumnPass;
use super::handoff::Control;
use super::limbs::{self, LimbPass};
use super::rows::RowPass;
use super::runs::NO_SUBTRAHEND;
use super::tables::Tables;
use super::{Design, Geometry};
use crate::backend::{Backend, MAX_BATCH, Outcome, Subtrahend};
use crate::carry::{risk_fraction, risk_word};
use crate::digits::limb_before;
use crate::encoding::Encoding;
use crate::error::Error;

/// The blocks that one launch gives each compute unit. The slowest block that a plan can have, a
/// full tile of floats at 1/64 rate, takes under a millisecond, so no launch lasts 50.
const BLOCKS_PER_UNIT: u32 = 40;

/// The words that one prepared sequence squares, so that it lasts a few milliseconds at most.
const SEQUENCE_WORDS: u32 = 1 << 27;
const MAX_SEQUENCE_STEPS: u32 = 64;

const FIRST_STALL_PENALTY: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pass {
    Columns(ColumnPass),
    Rows(RowPass),
    Limbs(LimbPass),
}

pub(crate) struct GpuBackend {
    queue: Queue,
    encoding: Encoding,
    geometry: Geometry,
    /// Each kernel with its blocks.
    programs: Vec<(Pass, Program, u32)>,
    tables: Buffer<u32>,
    /// Transformed operands. Squaring uses only the first, and limbs pass through the second.
    work: [Buffer<i64>; 2],
    mailbox: Buffer<i64>,
    control: Buffer<u32>,
    steps: Buffer<u32>,
    slots: Vec<Buffer<i64>>,

    risk_floor: u32,
    /// The batches still to be squared with the column kernels that never wait, and how many the
    /// next stall will cost. One stall may be chance, but a card that keeps stalling is soon left be.
    split_batches: u64,
    stall_penalty: u64,
    /// A run of fused steps, and their number.
    sequence: Option<(Sequence, usize)>,
}

impl Design<'_> {
    fn kernels(&self) -> Vec<(Pass, Kernel, u32)> {
        let fused = (self.geometry.tuning.patience > 0).then_some(ColumnPass::Fused);
        let columns = fused.into_iter().chain([ColumnPass::Begin, ColumnPass::Finish]);
        let middle = [RowPass::MiddleDescend, RowPass::MiddleClimb]
            .into_iter()
            .filter(|_| self.geometry.has_middle());
        let rows = [RowPass::Multiply, RowPass::Square].into_iter().chain(middle);
        columns
            .map(|pass| (Pass::Columns(pass), self.column_kernel(pass), self.column_blocks(pass)))
            .chain(rows.flat_map(|pass| {
                self.row_kernels(pass)
                    .map(move |(kernel, blocks)| (Pass::Rows(pass), kernel, blocks))
            }))
            .chain(
                [LimbPass::Unpack, LimbPass::Pack]
                    .map(|pass| (Pass::Limbs(pass), pass.kernel(), pass.blocks(self.geometry))),
            )
            .collect()
    }
}

impl Geometry {
    /// The kernels of a plan, for tools that look at them without a device.
    #[cfg(test)]
    pub fn kernels(&self, encoding: &Encoding) -> Vec<Kernel> {
        let (tables, _) = Tables::build(encoding, self);
        let kernels = Design { encoding, geometry: self, tables: &tables }.kernels();
        kernels.into_iter().map(|(_, kernel, _)| kernel).collect()
    }
}

impl GpuBackend {
    pub fn open(
        encoding: &Encoding,
        geometry: &Geometry,
        gpu: &GpuInfo,
        risk_floor: f64,
    ) -> Result<Self, Error> {
        let queue = Queue::open(gpu)?;
        let (tables, contents) = Tables::build(encoding, geometry);
        let (passes, kernels): (Vec<_>, Vec<_>) = Design { encoding, geometry, tables: &tables }
            .kernels()
            .into_iter()
            .map(|(pass, kernel, blocks)| ((pass, blocks), kernel))
            .unzip();
        let programs = passes.into_iter().zip(queue.compile(&kernels)?);
        Ok(Self {
            programs: programs.map(|((pass, blocks), program)| (pass, program, blocks)).collect(),
            tables: queue.upload(&contents)?,
            work: [queue.allocate(geometry.work_len())?, queue.allocate(geometry.work_len())?],
            mailbox: queue.allocate(geometry.mailbox_len())?,
            control: queue.allocate(Control::WORDS)?,
            steps: queue.allocate(MAX_BATCH * NO_SUBTRAHEND.len())?,
            slots: Vec::new(),
            encoding: encoding.clone(),
            risk_floor: risk_word(encoding.engine, risk_floor),
            split_batches: if geometry.tuning.patience > 0 { 0 } else { u64::MAX },
            stall_penalty: FIRST_STALL_PENALTY,
            sequence: None,
            geometry: geometry.clone(),
            queue,
        })
    }

    /// The launches of a pass, each taking `args` and then the number of its first block.
    fn launches(&self, pass: Pass, args: &[Arg]) -> Vec<Launch> {
        let most = BLOCKS_PER_UNIT * self.queue.info().compute_units;
        let programs = self.programs.iter().filter(|(compiled, ..)| *compiled == pass);
        programs
            .flat_map(|(_, program, blocks)| {
                let share = blocks.div_ceil(blocks.div_ceil(most));
                (0..*blocks).step_by(share as usize).map(move |first| {
                    Launch::new(
                        program,
                        share.min(blocks - first),
                        &[args, &[first.into()]].concat(),
                    )
                })
            })
            .collect()
    }

    fn columns(
        &self,
        pass: ColumnPass,
        operand: usize,
        words: &Buffer<i64>,
        step: usize,
    ) -> Vec<Launch> {
        let buffers = [
            (&self.tables).into(),
            (&self.work[operand]).into(),
            words.into(),
            (&self.control).into(),
            (&self.steps).into(),
        ];
        let [bits, long_words] = self.encoding.widths();
        let numbers = [bits, long_words, self.risk_floor, step as u32].map(Arg::from);
        self.launches(Pass::Columns(pass), &[&buffers[..], &numbers].concat())
    }

    /// All that happens between two column passes. A plan with no middle pass launches none.
    fn rows(&self, product: RowPass) -> Vec<Launch> {
        let operands = if product == RowPass::Multiply { &self.work[..] } else { &self.work[..1] };
        let launches = |pass, work: &[Buffer<i64>]| {
            let args: Vec<Arg> =
                std::iter::once((&self.tables).into()).chain(work.iter().map(Arg::from)).collect();
            self.launches(Pass::Rows(pass), &args)
        };
        let descents = operands.chunks(1).flat_map(|work| launches(RowPass::MiddleDescend, work));
        descents
            .chain(launches(product, operands))
            .chain(launches(RowPass::MiddleClimb, &operands[..1]))
            .collect()
    }

    fn convert(&self, pass: LimbPass, slot: usize, count: usize) -> Result<(), Error> {
        let buffers = [(&self.work[1]).into(), (&self.slots[slot]).into()];
        let args = [&buffers[..], &pass.numbers(&self.encoding, &self.geometry, count)].concat();
        Ok(self.queue.run(&self.launches(Pass::Limbs(pass), &args))?)
    }

    fn fused_step(&self) -> Vec<Launch> {
        [self.rows(RowPass::Square), self.columns(ColumnPass::Fused, 0, &self.mailbox, 0)].concat()
    }

    /// Runs `count` fused steps. They all launch alike, since the tickets tell them apart.
    fn run_fused(&mut self, count: usize) -> Result<(), Error> {
        let step = self.fused_step();
        let length = (SEQUENCE_WORDS / self.geometry.words()).clamp(1, MAX_SEQUENCE_STEPS) as usize;
        if self.sequence.is_none() && count >= length {
            self.sequence =
                Some((self.queue.prepare(&vec![step.clone(); length].concat())?, length));
        }
        self.queue.clear(&self.mailbox)?;
        let mut left = count;
        while let Some((sequence, length)) =
            self.sequence.as_ref().filter(|(_, length)| left >= *length)
        {
            self.queue.replay(sequence)?;
            left -= length;
        }
        (0..left).try_for_each(|_| Ok(self.queue.run(&step)?))
    }

    fn start_batch(&self, steps: &[Option<Subtrahend>]) -> Result<(), Error> {
        let Geometry { rows, columns, .. } = self.geometry;
        let width = self.geometry.width();
        let words = steps.iter().flat_map(|step| {
            step.map_or(NO_SUBTRAHEND, |Subtrahend { word, value }| {
                let (row, column) = (word / columns, word % columns);
                [column / width, row % rows, column % width * 2 + row / rows, value.ilog2()]
            })
        });
        self.queue.write(&self.steps, 0, &words.collect::<Vec<_>>())?;
        Ok(self.queue.clear(&self.control)?)
    }

    fn end_batch(&mut self) -> Result<Outcome, Error> {
        let mut control = [0; Control::WORDS];
        self.queue.read(&self.control, 0, &mut control)?;
        if control[Control::STALLED as usize] != 0 {
            self.split_batches = self.stall_penalty;
            self.stall_penalty = self.stall_penalty.saturating_mul(FIRST_STALL_PENALTY);
            return Ok(Outcome::Stalled);
        }
        Ok(Outcome::Done {
            risk: risk_fraction(self.geometry.engine, control[Control::RISK as usize]),
        })
    }
}

impl Backend for GpuBackend {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.slots.push(self.queue.allocate(self.geometry.slot_len())?);
        Ok(())
    }

    fn write(&mut self, slot: usize, limbs: &[u64]) -> Result<(), Error> {
        let before = limb_before(limbs, self.encoding.exponent);
        self.queue.write(&self.work[1], 0, &[before.cast_signed()])?;
        self.queue.write(&self.work[1], 1, bytemuck::cast_slice(limbs))?;
        self.queue.clear(&self.slots[slot])?;
        self.convert(LimbPass::Unpack, slot, limbs.len())
    }

    fn read(&mut self, slot: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let [whole, packed] = limbs::packed_lengths(&self.encoding);
        self.convert(LimbPass::Pack, slot, whole)?;
        limbs.resize(packed, 0);
        self.queue.read(&self.work[1], 0, bytemuck::cast_slice_mut(limbs))?;
        limbs::settle(&self.encoding, limbs);
        Ok(())
    }

    fn copy(&mut self, to: usize, from: usize) -> Result<(), Error> {
        Ok(self.queue.copy(&self.slots[to], &self.slots[from])?)
    }

    fn square(
        &mut self,
        to: usize,
        from: usize,
        steps: &[Option<Subtrahend>],
    ) -> Result<Outcome, Error> {
        self.start_batch(steps)?;
        let (rows, last) = (self.rows(RowPass::Square), steps.len() - 1);
        let first_split = if self.split_batches == 0 { last } else { 0 };
        self.split_batches = self.split_batches.saturating_sub(1);
        for step in first_split..=last {
            let source = if step == first_split { from } else { to };
            self.queue.run(&self.columns(ColumnPass::Begin, 0, &self.slots[source], step))?;
            if first_split > 0 {
                self.run_fused(first_split)?;
            }
            self.queue.run(&rows)?;
            self.queue.run(&self.columns(ColumnPass::Finish, 0, &self.slots[to], step))?;
        }
        self.end_batch()
    }

    fn multiply(&mut self, to: usize, factors: [usize; 2]) -> Result<Outcome, Error> {
        self.start_batch(&[None])?;
        for (operand, slot) in factors.into_iter().enumerate() {
            self.queue.run(&self.columns(ColumnPass::Begin, operand, &self.slots[slot], 0))?;
        }
        self.queue.run(&self.rows(RowPass::Multiply))?;
        self.queue.run(&self.columns(ColumnPass::Finish, 0, &self.slots[to], 0))?;
        self.end_batch()
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        [false, true].map(|multiplies| {
            let programs = self
                .programs
                .iter()
                .filter(|(pass, ..)| (*pass == Pass::Rows(RowPass::Multiply)) == multiplies);
            programs.map(|(_, program, _)| program.name().to_owned()).collect()
        })
    }
}
