//! The passes on a GPU: a plan's buffers, and the order of its launches.

mod blueprint;
mod geometry;
mod kernels;
mod recorded;
mod track;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Weak};

pub(crate) use blueprint::Blueprint;
use blueprint::{Call, Place, distinct};
pub(crate) use geometry::Geometry;
use geometry::PACKED_BYTES;
use kernels::Work;
use parking_lot::Mutex;
use residuum_device::{Arg, Buffer, GpuInfo, Launch, Program, Queue};

use crate::Error;
use crate::problem::{Job, Problem};

/// The blocks that one launch gives each compute unit. The slowest, a full tile of 96-bit values,
/// has under 10^7 operations, so no launch lasts 50 ms.
const BLOCKS_PER_UNIT: u32 = 64;
/// Every buffer has this room past its values, for the last block to run into.
const SLACK_WORDS: usize = PACKED_BYTES as usize / 4;
/// A batch on the host goes to the device in parts of this size, or of one transform.
const PART_WORDS: usize = 16 << 20;

pub(crate) struct GpuPlan {
    pub queue: Arc<Queue>,
    blueprint: Blueprint,
    tables: [Buffer<u32>; 2],
    /// Locked while a job is enqueued, so that no other comes between its launches.
    state: Mutex<State>,
    /// Where the operands of a call on host slices go.
    staged: Mutex<[Option<Buffer<u32>>; 2]>,
}

#[derive(Default)]
struct State {
    /// Each is compiled when a job first needs it.
    programs: HashMap<Work, Program>,
    scratch: Option<Buffer<u32>>,
}

/// All plans on a device share one queue, which orders their work on each other's values.
fn queue_of(gpu: &GpuInfo) -> Result<Arc<Queue>, Error> {
    static QUEUES: Mutex<Vec<Weak<Queue>>> = Mutex::new(Vec::new());
    let mut queues = QUEUES.lock();
    queues.retain(|queue| queue.strong_count() > 0);
    let mut open = queues.iter().filter_map(Weak::upgrade);
    if let Some(queue) = open.find(|queue| queue.info().identifier == gpu.identifier) {
        return Ok(queue);
    }
    let queue = Arc::new(Queue::open(gpu)?);
    queues.push(Arc::downgrade(&queue));
    Ok(queue)
}

/// Kernels count words in 32 bits.
fn check_fits(gpu: &GpuInfo, words: usize) -> Result<(), Error> {
    let needed = 4 * (words as u64 + SLACK_WORDS as u64);
    let available = gpu.max_buffer_bytes.min(4 * u64::from(u32::MAX));
    match needed <= available {
        true => Ok(()),
        false => Err(Error::TooLarge { device: gpu.label(), needed, available }),
    }
}

impl GpuPlan {
    pub fn new(problem: &Problem, gpu: &GpuInfo) -> Result<Self, Error> {
        check_fits(gpu, problem.words())?;
        let (queue, (blueprint, [down, up])) = (queue_of(gpu)?, Blueprint::new(problem, gpu));
        let tables = [queue.upload(&down)?, queue.upload(&up)?];
        Ok(Self { queue, blueprint, tables, state: Mutex::default(), staged: Mutex::default() })
    }

    /// A buffer for so many words of values.
    pub fn allocate(&self, words: usize) -> Result<Buffer<u32>, Error> {
        check_fits(self.queue.info(), words)?;
        Ok(self.queue.allocate(words + SLACK_WORDS)?)
    }

    /// The buffer that `slot` keeps, made anew if it is too small.
    fn kept(&self, slot: &mut Option<Buffer<u32>>, words: usize) -> Result<Buffer<u32>, Error> {
        let old = slot.take().filter(|buffer| buffer.len() >= words + SLACK_WORDS);
        Ok(slot.insert(old.map_or_else(|| self.allocate(words), Ok)?).clone())
    }

    /// Enqueues a job on the first `words` of `data`. `other` is any buffer if the job takes none.
    pub fn run(
        &self,
        job: Job,
        [data, other]: [&Buffer<u32>; 2],
        words: usize,
    ) -> Result<(), Error> {
        let Blueprint { problem, geometry, .. } = &self.blueprint;
        let (calls, mut state) = (self.blueprint.calls(job), self.state.lock());
        self.compile(&mut state, &calls)?;
        let scratch = match calls.iter().any(|call| call.2 == Place::Scratch) {
            true => self.kept(&mut state.scratch, words)?,
            false => data.clone(),
        };
        let (values, most) =
            (words / problem.modulus.size, BLOCKS_PER_UNIT * self.queue.info().compute_units);
        let mut launches = Vec::new();
        for (work, source, target) in calls {
            let operand = if work == Work::Convolve { Place::Scratch } else { Place::Other };
            let places =
                [source, target, operand].map(|place| [data, other, &scratch][place as usize]);
            let factor = problem.scale(if work == Work::Multiply { Job::Multiply } else { job });
            let numbers = factor.into_iter().flat_map(|part| problem.modulus.words(part));
            let mut args: Vec<_> = self.tables.iter().chain(places).map(Arg::from).collect();
            args.extend([values as u32].into_iter().chain(numbers).map(Arg::from));
            let blocks = work.blocks(problem, geometry, values);
            for first in (0..blocks).step_by(most as usize) {
                let args = [&args[..], &[first.into()]].concat();
                launches.push(Launch::new(&state.programs[&work], most.min(blocks - first), &args));
            }
        }
        Ok(self.queue.run(&launches)?)
    }

    fn compile(&self, state: &mut State, calls: &[Call]) -> Result<(), Error> {
        let works = calls.iter().map(|call| call.0);
        let works = distinct(works.filter(|work| !state.programs.contains_key(work)));
        if !works.is_empty() {
            let programs = self.queue.compile(&self.blueprint.kernels(&works))?;
            state.programs.extend(works.into_iter().zip(programs));
        }
        Ok(())
    }

    /// Does a job on a batch of the host's. `other` is empty unless the job takes one.
    pub fn run_on_host(&self, job: Job, data: &mut [u32], other: &[u32]) -> Result<(), Error> {
        let words = self.blueprint.problem.words();
        let (part, mut staged) = ((PART_WORDS / words).max(1) * words, self.staged.lock());
        let mut others = other.chunks(part);
        for data in data.chunks_mut(part) {
            let first = self.kept(&mut staged[0], data.len())?;
            self.queue.write(&first, 0, data)?;
            let mut second = first.clone();
            if let Some(other) = others.next() {
                second = self.kept(&mut staged[1], other.len())?;
                self.queue.write(&second, 0, other)?;
            }
            self.run(job, [&first, &second], data.len())?;
            self.queue.read(&first, 0, data)?;
        }
        Ok(())
    }
}

impl fmt::Display for GpuPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.blueprint.geometry.fmt(formatter)
    }
}
