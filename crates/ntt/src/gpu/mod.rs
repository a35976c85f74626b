//! The passes on a GPU: a plan's buffers, and the order of its launches.

mod channel;
mod context;
mod kernels;
mod launches;
mod layout;
mod recorded;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use residuum_device::{Arg, Buffer, GpuInfo, Launch, Program, Queue, Region};

pub(crate) use self::context::Context;
pub(crate) use self::launches::calls;
use self::launches::{KernelKind, Place};
use self::layout::PACKED_BYTES;
pub(crate) use self::layout::PassLayout;
use crate::Error;
use crate::problem::{Operation, Problem};

/// The most blocks that one launch gives each compute unit. The slowest, a full tile of 96-bit values,
/// has under 10^7 operations, so no launch lasts 50 ms.
const BLOCKS_PER_UNIT: u32 = 64;
/// Every buffer has this room past its values, for the last block to run into.
const SLACK_WORDS: usize = PACKED_BYTES as usize / 4;
/// A batch on the host goes to the device in parts of this size, or of one transform.
const PART_WORDS: usize = 16 << 20;

pub(crate) struct GpuPlan {
    pub queue: Arc<Queue>,
    context: Context,
    tables: [Buffer<u32>; 2],
    /// Locked while an operation is enqueued, so that no other comes between its launches.
    state: Mutex<State>,
    /// Where the operands of a call on host slices go.
    staged: Mutex<[Option<Buffer<u32>>; 2]>,
}

#[derive(Default)]
struct State {
    /// A kernel is compiled when an operation first needs it.
    programs: HashMap<KernelKind, Program>,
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
    let too_large = || Error::TooLarge { device: gpu.label(), needed, available };
    (needed <= available).then_some(()).ok_or_else(too_large)
}

impl GpuPlan {
    pub fn new(problem: &Problem, gpu: &GpuInfo) -> Result<Self, Error> {
        check_fits(gpu, problem.words())?;
        let (queue, (context, [forward, inverse])) = (queue_of(gpu)?, Context::new(problem, gpu));
        let tables = [queue.upload(&forward)?, queue.upload(&inverse)?];
        Ok(Self { queue, context, tables, state: Mutex::default(), staged: Mutex::default() })
    }

    /// Whether one buffer can hold so many words of values.
    pub fn fits(gpu: &GpuInfo, words: usize) -> bool {
        check_fits(gpu, words).is_ok()
    }

    pub fn free_scratch(&self) {
        self.state.lock().scratch = None;
    }

    /// A buffer for so many words of values.
    pub fn allocate(&self, words: usize) -> Result<Buffer<u32>, Error> {
        check_fits(self.queue.info(), words)?;
        Ok(self.queue.allocate(words + SLACK_WORDS)?)
    }

    /// The buffer that `slot` keeps, made anew if it is too small.
    pub fn kept(&self, slot: &mut Option<Buffer<u32>>, words: usize) -> Result<Buffer<u32>, Error> {
        let old = slot.take().filter(|buffer| buffer.len() >= words + SLACK_WORDS);
        Ok(slot.insert(old.map_or_else(|| self.allocate(words), Ok)?).clone())
    }

    /// Enqueues an operation on the first `words` of `data`. `other` is any buffer if the operation
    /// takes none.
    pub fn run(
        &self,
        operation: Operation,
        [data, other]: [&Buffer<u32>; 2],
        words: usize,
    ) -> Result<(), Error> {
        let Context { problem, layout, .. } = &self.context;
        let (calls, mut state) = (calls(problem, layout, operation), self.state.lock());
        self.compile(&mut state, calls.iter().map(|call| call.0))?;
        let scratch = match calls.iter().any(|call| call.2 == Place::Scratch) {
            true => self.kept(&mut state.scratch, words)?,
            false => data.clone(),
        };
        let (values, most) =
            (words / problem.modulus.size, self.queue.launch_blocks(BLOCKS_PER_UNIT));
        let mut launches = Vec::new();
        for (kind, source, target) in calls {
            let operand = if kind == KernelKind::Convolve { Place::Scratch } else { Place::Other };
            let places =
                [source, target, operand].map(|place| [data, other, &scratch][place as usize]);
            let factor = problem.scale(if kind == KernelKind::Multiply {
                Operation::Multiply
            } else {
                operation
            });
            let numbers = factor.into_iter().flat_map(|part| problem.modulus.words(part));
            let mut args: Vec<_> = self.tables.iter().chain(places).map(Arg::from).collect();
            args.extend([values as u32].into_iter().chain(numbers).map(Arg::from));
            let blocks = values.div_ceil(kind.block_values(problem, layout)) as u32;
            for first in (0..blocks).step_by(most as usize) {
                let args = [&args[..], &[first.into()]].concat();
                launches.push(Launch::new(&state.programs[&kind], most.min(blocks - first), &args));
            }
        }
        Ok(self.queue.run(&launches)?)
    }

    fn compile(
        &self,
        state: &mut State,
        kinds: impl Iterator<Item = KernelKind>,
    ) -> Result<(), Error> {
        let missing: HashSet<_> = kinds.filter(|kind| !state.programs.contains_key(kind)).collect();
        if !missing.is_empty() {
            let kernels = Vec::from_iter(missing.iter().map(|&kind| self.context.kernel(kind)));
            state.programs.extend(missing.into_iter().zip(self.queue.compile(&kernels)?));
        }
        Ok(())
    }

    /// As [`run`](Self::run), on whole buffers that have no room past their values. The transforms
    /// that do not fill a last block are done in a copy.
    pub fn run_exactly(
        &self,
        operation: Operation,
        [data, other]: [&Buffer<u32>; 2],
    ) -> Result<(), Error> {
        let Context { problem, layout, .. } = &self.context;
        check_fits(self.queue.info(), data.len())?;
        let blocks = calls(problem, layout, operation).into_iter();
        let granule = blocks.fold(problem.length(), |granule, (kind, ..)| {
            let block = kind.block_values(problem, layout);
            (granule..).step_by(granule).find(|it| it % block == 0).expect("a common multiple")
        });
        let left = data.len() % (granule * problem.modulus.size);
        let whole = data.len() - left;
        self.run(operation, [data, other], whole)?;
        if left > 0 {
            let (mut staged, [start, end]) =
                (self.staged.lock(), [0..left, whole..data.len()].map(Region::from));
            let copies = [self.kept(&mut staged[0], left)?, self.kept(&mut staged[1], left)?];
            self.queue.copy_region((&copies[0], start), (data, end))?;
            self.queue.copy_region((&copies[1], start), (other, end))?;
            self.run(operation, copies.each_ref(), left)?;
            self.queue.copy_region((data, end), (&copies[0], start))?;
        }
        Ok(())
    }

    /// Does an operation on a batch in host memory. `other` is empty unless the operation takes one.
    pub fn run_on_host(
        &self,
        operation: Operation,
        data: &mut [u32],
        other: &[u32],
    ) -> Result<(), Error> {
        let words = self.context.problem.words();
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
            self.run(operation, [&first, &second], data.len())?;
            self.queue.read(&first, 0, data)?;
        }
        Ok(())
    }
}

impl fmt::Display for GpuPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.context.layout.fmt(formatter)
    }
}
