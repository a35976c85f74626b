//! A product on a GPU. Only the coefficients cross the bus, and the host waits once.

use std::collections::HashMap;

use bytemuck::{cast_slice, cast_slice_mut};
use residuum_device::{Arg, Buffer, CopyThreads, GpuInfo, Launch, Program, Queue};
use residuum_lanes::record::{Global, Gpu, Kernel, Val};
use residuum_lanes::{Lanes, Number, U32Lanes};
use residuum_word::value::Source;

use super::Product;
use super::crt::{self, MOST_PRIMES};
use crate::Error;
use crate::gpu::GpuPlan;
use crate::problem::Operation;

/// It divides every length.
const THREADS: u32 = 256;
/// A block has under 10^6 operations.
const BLOCKS_PER_UNIT: u32 = 512;

pub(super) struct Multiplier {
    gpu: GpuInfo,
    most_bytes: u64,
    pub copy_threads: CopyThreads,
    plans: HashMap<(usize, u32), GpuPlan>,
    programs: HashMap<Conversion, Program>,
    /// The constants, the operands, the product, the second operand's line, and a line for each prime.
    buffers: Vec<Option<Buffer<u32>>>,
}

/// A kernel that gives each term a thread. `stride` is the words of a coefficient in memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Conversion {
    Split { words: usize, stride: usize },
    Join { primes: usize, modulus_words: usize, stride: usize },
}

impl Multiplier {
    pub fn new(gpu: &GpuInfo, device_memory: Option<u64>) -> Self {
        let most_bytes = device_memory.unwrap_or(gpu.memory_bytes / 2);
        let (copy_threads, plans, programs, buffers) = Default::default();
        Self { gpu: gpu.clone(), most_bytes, copy_threads, plans, programs, buffers }
    }

    /// Returns `false` if the card has no room.
    pub fn run(&mut self, product: &Product, to: &mut [u64]) -> Result<bool, Error> {
        let Product { operands, shape, table } = product;
        let (length, primes) = (shape.length, table.primes.len());
        let [a, b] = operands.map(|operand| cast_slice::<_, u32>(operand.limbs()));
        let mut sizes = vec![table.constants.len(), a.len(), b.len(), 2 * to.len()];
        sizes.resize(5 + primes, length);
        // Each plan also keeps a line of scratch.
        let bytes = 4 * (sizes.iter().sum::<usize>() + primes * length) as u64;
        if bytes > self.most_bytes || sizes.iter().any(|&it| !GpuPlan::fits(&self.gpu, it)) {
            return Ok(false);
        }
        // The scratch of other lengths would count against the limit too.
        self.plans.iter().filter(|(key, _)| key.0 != length).for_each(|it| it.1.free_scratch());
        let plans = product.plans(&mut self.plans, true, |it| GpuPlan::new(it, &self.gpu))?;
        self.buffers.resize(sizes.len(), None);
        let kept = self.buffers.iter_mut().zip(sizes).map(|(it, words)| plans[0].kept(it, words));
        let buffers = kept.collect::<Result<Vec<_>, _>>()?;
        let [constants, first, second, result, other, lines @ ..] = &buffers[..] else {
            unreachable!("there is a buffer for each size")
        };
        let (queue, programs) = (&*plans[0].queue, &mut self.programs);
        queue.copy_on(&self.copy_threads);
        queue.write(constants, 0, &table.constants)?;
        queue.write(first, 0, a)?;
        if !product.is_square() {
            queue.write(second, 0, b)?;
        }
        for (prime, (plan, line)) in plans.iter().zip(lines).enumerate() {
            let sides = [[first, line], [second, other]];
            let sides = &sides[..if product.is_square() { 1 } else { 2 }];
            for (side, [from, to]) in sides.iter().enumerate() {
                let (words, stride) = (table.forms[side].words, 2 * operands[side].width());
                let numbers = [table.starts[prime][side], operands[side].terms()];
                let split = Conversion::Split { words, stride };
                split.run(queue, programs, &[constants, to, from], numbers, length)?;
            }
            plan.run(Operation::Convolve, [line, sides[sides.len() - 1][1]], length)?;
        }
        let (terms, modulus_words) = (product.terms(), table.finish.words());
        let join = Conversion::Join { primes, modulus_words, stride: 2 * to.len() / terms };
        let buffers = Vec::from_iter([constants, result].into_iter().chain(lines));
        join.run(queue, programs, &buffers, [0, terms], terms)?;
        queue.read(result, 0, cast_slice_mut(to))?;
        Ok(true)
    }
}

impl Conversion {
    /// `buffers` are the constants, the target and the sources. `numbers` are the place of the first
    /// constant and the number of terms.
    fn run(
        self,
        queue: &Queue,
        programs: &mut HashMap<Self, Program>,
        buffers: &[&Buffer<u32>],
        numbers: [usize; 2],
        threads: usize,
    ) -> Result<(), Error> {
        let program = match programs.get(&self) {
            Some(program) => program.clone(),
            None => queue.compile(&[self.kernel(buffers.len() - 2)])?.remove(0),
        };
        programs.insert(self, program.clone());
        let (blocks, most) =
            ((threads as u32).div_ceil(THREADS), queue.launch_blocks(BLOCKS_PER_UNIT));
        let launch = |first: u32| {
            let numbers = [numbers[0] as u32, numbers[1] as u32, first].map(Arg::from);
            let args = Vec::from_iter(buffers.iter().map(|&it| Arg::from(it)).chain(numbers));
            Launch::new(&program, Ord::min(most, blocks - first), &args)
        };
        Ok(queue.run(&Vec::from_iter((0..blocks).step_by(most as usize).map(launch)))?)
    }

    fn kernel(self, sources: usize) -> Kernel {
        let name = if matches!(self, Self::Split { .. }) { "crt_split" } else { "crt_join" };
        Kernel::record(name, THREADS, 1, |gpu| {
            let (table, target) = (gpu.input(), gpu.buffer::<u32>());
            let sources = Vec::from_iter((0..sources).map(|_| gpu.input::<u32>()));
            let [start, terms, first_block] = [(); 3].map(|()| gpu.parameter::<u32>());
            let index = (gpu.block() + first_block) * THREADS + gpu.thread();
            let constants = &mut Constants(table.offset(start), 0);
            match self {
                Self::Split { words, stride } => {
                    let number = sources[0].offset(index.min(terms - 1) * stride as u32);
                    let word = |place: usize| number.load::<1>(place as u32)[0];
                    let residue = crt::split(gpu, constants, words, word);
                    target.offset(index).store(0, [residue.when(index.less(terms), gpu.u32(0))]);
                }
                Self::Join { modulus_words, stride, .. } => gpu.when(index.less(terms), || {
                    let residues = sources.iter().map(|line| line.offset(index).load::<1>(0)[0]);
                    let record = [record_join::<0>, record_join::<1>, record_join::<2>];
                    let number = target.offset(index * stride as u32);
                    record[modulus_words](constants, &mut Vec::from_iter(residues), number, stride);
                }),
            }
        })
    }
}

fn record_join<const N: usize>(
    constants: &mut Constants,
    residues: &mut [Val<u32>],
    number: Global<u32>,
    stride: usize,
) {
    let mut words = [Gpu.u32(0); MOST_PRIMES];
    crt::join::<Gpu, N>(Gpu, constants, residues, &mut words);
    let word = |place| crt::word_at::<Gpu, N>(Gpu, &words, residues.len(), place);
    (0..stride).step_by(2).for_each(|at| number.store(at as u32, [word(at), word(at + 1)]));
}

/// The table, and how many of its constants have been read.
struct Constants(Global<u32>, u32);

impl Source<Gpu> for Constants {
    fn limb(&mut self) -> Val<u32> {
        self.1 += 1;
        self.0.load::<1>(self.1 - 1)[0]
    }
}
