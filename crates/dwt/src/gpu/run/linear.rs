//! Launching the [linear kernels](crate::gpu::kernels::linear). Nothing is checked here.

use std::iter::successors;
use std::ops::Range;
use std::sync::Arc;

use num_modular::{ModularCoreOps, ModularPow};
use residuum_device::{Arg, Buffer, GpuInfo, Program, Queue};

use super::arena::{Arena, Block, MOST_CHUNK_LIMBS};
use super::device_plan::DevicePlan;
use crate::backend::Sign;
use crate::error::Error;
use crate::gpu::kernels::linear::{self, PIECE_BITS, SUM_STRETCH, SUMMARY_WORDS, THREADS};
use crate::gpu::kernels::scan::ScanPass;

/// The most blocks of a launch for each compute unit. These blocks take microseconds.
const BLOCKS_PER_UNIT: u32 = 2048;
/// More blocks than this for one summary would only give the host more to add.
const MOST_SUMMARY_BLOCKS: usize = 512;
/// With fewer rounds, a block's last step would take longer than they do.
const LEAST_ROUNDS: usize = 16;
/// What the summaries that wait to be read may take: 32 of the longest, or more that are shorter.
const SUMMARIES_WORDS: usize = 32 * MOST_SUMMARY_BLOCKS * SUMMARY_WORDS as usize;

/// Where the limbs of a batch of numbers lie. Each member has at least one.
#[derive(Clone)]
pub struct Span {
    pub buffer: Buffer<i64>,
    pub start: usize,
    pub limbs: usize,
    pub pitch: usize,
    pub members: usize,
}

impl Span {
    /// So many members from `first` on.
    pub fn members(&self, first: usize, members: usize) -> Self {
        Self { start: self.start + first * self.pitch, members, ..self.clone() }
    }

    /// So many limbs of each member from `first` on, or as many as there are.
    pub fn limbs(&self, first: usize, limbs: usize) -> Self {
        Self { start: self.start + first, limbs: limbs.min(self.limbs - first), ..self.clone() }
    }

    /// Whether both are the same limbs.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let place = |it: &Self| (it.start, it.limbs, it.pitch);
        self.buffer.is_same_as(&other.buffer) && place(self) == place(other)
    }

    fn args(&self) -> impl Iterator<Item = Arg> {
        let numbers = [self.start, self.limbs, self.pitch].map(|it| Arg::from(it as u32));
        [(&self.buffer).into()].into_iter().chain(numbers)
    }
}

/// A number's residue modulo the prime, and its bit length.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub residue: u64,
    pub bits: u64,
}

/// A [`Summary`] that the card has been asked for.
pub struct Request {
    first_limb: usize,
    rounds: usize,
    blocks: usize,
}

/// The kernels, the queue and the memory of a card's numbers.
pub struct Linear {
    pub queue: Arc<Queue>,
    arena: Arena,
    prime: u64,
    shift: Program,
    summary: Program,
    sum: Vec<Program>,
    powers: Buffer<u64>,
    summaries: Buffer<u32>,
    /// One limb of all ones.
    ones: Span,
}

impl Linear {
    /// Its numbers may take `most_bytes`, and their residues are modulo a `prime` below 2^61.
    pub fn open(gpu: &GpuInfo, most_bytes: u64, prime: u64) -> Result<Self, Error> {
        let queue = Arc::new(Queue::open(gpu)?);
        let kernels = [linear::shift(), linear::summary()].into_iter();
        let kernels = Vec::from_iter(kernels.chain(ScanPass::ALL.map(linear::sum)));
        let mut programs = queue.compile(&kernels)?;
        let (sum, summary, shift) = (programs.split_off(2), programs.remove(1), programs.remove(0));

        let powers_of = |bits: u32, count| {
            let step = 2.powm(u64::from(bits), &prime);
            successors(Some(1), move |power: &u64| Some(power.mulm(step, &prime))).take(count)
        };
        let rounds = rounds(MOST_CHUNK_LIMBS.min((most_bytes / 8) as usize));
        let powers = powers_of(64, THREADS as usize).chain(powers_of(64 * THREADS, rounds));
        let powers = queue.upload(&Vec::from_iter(powers))?;
        let (summaries, buffer) = (queue.allocate(SUMMARIES_WORDS)?, queue.upload(&[-1])?);
        let ones = Span { buffer, start: 0, limbs: 1, pitch: 0, members: 1 };
        let arena = Arena::new(most_bytes);
        Ok(Self { queue, arena, prime, shift, summary, sum, powers, summaries, ones })
    }

    /// The names of the kernels.
    pub fn kernels(&self) -> Vec<String> {
        let programs = [&self.shift, &self.summary].into_iter().chain(&self.sum);
        programs.map(|program| program.name().to_owned()).collect()
    }

    /// Room for a batch, whose limbs are not set.
    pub fn allocate(&self, limbs: usize, members: usize) -> Result<(Block, Span), Error> {
        let block = self.arena.allocate(&self.queue, limbs.saturating_mul(members))?;
        let (buffer, start) = (block.buffer().clone(), block.start());
        Ok((block, Span { buffer, start, limbs, pitch: limbs, members }))
    }

    /// Sets `to` to the `bits` of `from` that start at `start`, which may be below zero.
    pub fn shift(&self, to: &Span, from: &Span, start: i64, bits: u64) -> Result<(), Error> {
        self.shift_masked(to, from, start, mask_below(bits))
    }

    /// Sets the top limb of `to`, and clears the others. Unlike a transfer, it makes no driver wait.
    pub fn set_top(&self, to: &Span, limb: u64) -> Result<(), Error> {
        self.shift_masked(to, &self.ones, 64 - 64 * to.limbs as i64, limb.cast_signed())
    }

    fn shift_masked(&self, to: &Span, from: &Span, start: i64, mask: i64) -> Result<(), Error> {
        let place = [(start >> 6) as u32, start as u32 % 64].map(Arg::from);
        let rest = [mask.into(), (to.members as u32).into()];
        let args = to.args().chain(from.args()).chain(place).chain(rest);
        self.launch(&self.shift, to.limbs * to.members, args)
    }

    /// Sets `to` to a ± b modulo 2^(64·its limbs) − 1, where zero is all zeros. It may be one of them.
    pub fn sum(&self, to: &Span, a: &Span, sign: Sign, b: &Span) -> Result<(), Error> {
        let stretches = to.limbs.div_ceil(SUM_STRETCH as usize);
        let threads = stretches * to.members;
        let (_block, rules) = self.allocate(threads, 1)?;
        let mut tables = [0, threads].map(|offset| (2 * rules.start + offset) as u32);
        for (pass, stride) in ScanPass::sequence(stretches as u32) {
            let terms = [to, a, b].into_iter().flat_map(Span::args);
            let rules = [u32::from(sign == Sign::Minus).into(), (&rules.buffer).into()];
            let numbers = [tables[0], tables[1], stride, to.members as u32].map(Arg::from);
            self.launch(&self.sum[pass as usize], threads, terms.chain(rules).chain(numbers))?;
            tables.reverse();
        }
        Ok(())
    }

    /// Whether so many more can be added to `requests` before those are answered.
    pub fn has_room(requests: &[Request], more: usize) -> bool {
        words(requests) + more * MOST_SUMMARY_BLOCKS * SUMMARY_WORDS as usize <= SUMMARIES_WORDS
    }

    /// Adds to `requests` a summary of one number with all but these `bits` cleared. There must be
    /// [room](Self::has_room).
    pub fn request(
        &self,
        requests: &mut Vec<Request>,
        number: &Span,
        bits: Range<u64>,
    ) -> Result<(), Error> {
        assert!(Self::has_room(requests, 1));
        let (first_limb, end) = ((bits.start / 64) as usize, bits.end.div_ceil(64) as usize);
        let limbs = if bits.is_empty() { 0 } else { end - first_limb };
        let rounds = rounds(limbs);
        let blocks = limbs.div_ceil(rounds * THREADS as usize);
        if blocks > 0 {
            let masks = [-1_i64 << (bits.start % 64), mask_below(bits.end)].map(Arg::from);
            let buffers = [(rounds as u32).into(), (&self.powers).into(), (&self.summaries).into()];
            let (number, offset) = (number.limbs(first_limb, limbs), words(requests) as u32);
            let args = number.args().chain(masks).chain(buffers).chain([offset.into()]);
            self.launch(&self.summary, blocks * THREADS as usize, args)?;
        }
        requests.push(Request { first_limb, rounds, blocks });
        Ok(())
    }

    /// Waits, and answers all the requests.
    pub fn answer(&self, requests: &[Request]) -> Result<Vec<Summary>, Error> {
        let (mut words, prime) = (vec![0; words(requests)], &self.prime);
        if !words.is_empty() {
            self.queue.read(&self.summaries, 0, &mut words)?;
        }
        let mut written = words.as_chunks::<{ SUMMARY_WORDS as usize }>().0;
        let power = |bits: u64| 2.powm(bits, prime);
        let weights = Vec::from_iter((0..SUMMARY_WORDS).map(|at| power((at * PIECE_BITS).into())));
        let answer = |&Request { first_limb, rounds, blocks }: &Request| {
            let (start, block_bits) =
                (64 * first_limb as u64, 64 * u64::from(THREADS) * rounds as u64);
            let (step, mut summary) = (u128::from(power(block_bits)), Summary::default());
            let blocks = written.split_off(..blocks).expect("each request has its blocks");
            for (block, [pieces @ .., bits]) in blocks.iter().enumerate().rev() {
                let terms =
                    pieces.iter().zip(&weights).map(|(&it, &by)| u128::from(it) * u128::from(by));
                let sum = u128::from(summary.residue) * step + terms.sum::<u128>();
                summary.residue = (sum % u128::from(*prime)) as u64;
                if summary.bits == 0 && *bits > 0 {
                    summary.bits = start + block as u64 * block_bits + u64::from(*bits);
                }
            }
            Summary { residue: summary.residue.mulm(power(start), prime), ..summary }
        };
        Ok(requests.iter().map(answer).collect())
    }

    fn launch(
        &self,
        program: &Program,
        threads: usize,
        args: impl Iterator<Item = Arg>,
    ) -> Result<(), Error> {
        launch(&self.queue, program, threads.div_ceil(THREADS as usize), &Vec::from_iter(args))
    }
}

/// Enqueues a kernel on limbs, which takes `args` and then the number of its first block.
pub fn launch(queue: &Queue, program: &Program, blocks: usize, args: &[Arg]) -> Result<(), Error> {
    let most = queue.launch_blocks(BLOCKS_PER_UNIT);
    Ok(queue.run(&Vec::from_iter(DevicePlan::split(program, 0..blocks as u32, most, args)))?)
}

fn rounds(limbs: usize) -> usize {
    limbs.div_ceil(MOST_SUMMARY_BLOCKS * THREADS as usize).max(LEAST_ROUNDS)
}

fn words(requests: &[Request]) -> usize {
    requests.iter().map(|request| request.blocks * SUMMARY_WORDS as usize).sum()
}

/// The bits of its top limb that a number of so many `bits` may have.
fn mask_below(bits: u64) -> i64 {
    if bits == 0 { 0 } else { (u64::MAX >> (bits.wrapping_neg() % 64)).cast_signed() }
}
