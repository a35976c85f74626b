//! A product by primes on a processor: its threads, and the SIMD loops at both ends.

use std::collections::HashMap;
use std::slice;

use residuum_lanes::simd::{Level, Simd, WithSimd};
use residuum_lanes::{I64Lanes, Scalar};
use residuum_word::value::Source;
use residuum_word::{Wide, tile};

use super::crt::{self, MOST_PRIMES, Table};
use super::workspace::Workspace;
use super::{Product, fft};
use crate::Error;
use crate::cpu::{CpuPlan, Second, Threads};

/// From this length a convolution is worth handing to another thread.
const LEAST_SHARED_LENGTH: usize = 2048;
/// Keeps the lines, whose lengths have a large power of two, out of each other's sets of the caches.
const GAP_WORDS: usize = 144;

pub(super) struct Multiplier {
    level: Level,
    pub workspace: Workspace,
    plans: HashMap<(usize, u32), CpuPlan>,
    pub floats: fft::Multiplier,
}

impl Multiplier {
    pub fn new(threads: usize, level: Level) -> Self {
        let workspace = Workspace::new(threads);
        Self { level, workspace, plans: HashMap::new(), floats: fft::Multiplier::default() }
    }

    pub fn run(&mut self, product: &Product, to: &mut [u64]) -> Result<(), Error> {
        let (level, threads) = (self.level, self.workspace.threads);
        let plans =
            product.plans(&mut self.plans, false, |it| Ok(CpuPlan::new(it, threads, level)))?;
        let (length, overlap) = (product.shape.length, product.shape.overlap);
        // Threads share each transform if it is long enough, and otherwise take a prime each.
        let within = plans[0].most_threads();
        let across = if length >= LEAST_SHARED_LENGTH { threads.min(plans.len()) } else { 1 };
        let words = 2 * plans.len() * (length + GAP_WORDS);
        let (lines, threads) = &mut self.workspace.take::<u32>(words, within.max(across))?;
        let mut lines = lines.chunks_exact_mut(length + GAP_WORDS).map(|line| &mut line[..length]);
        let mut channels: Vec<_> = (plans.iter().enumerate())
            .map(|(prime, plan)| {
                let lines = [(); 2].map(|()| lines.next().expect("each prime has two lines"));
                Channel { prime, plan, lines, ended: Ok(()) }
            })
            .collect();

        let (width, step) = (to.len() / product.terms(), length - overlap);
        for (block, to) in to.chunks_mut(step * width).enumerate() {
            let convolve = |channel: &mut Channel, threads: &mut Threads| {
                channel.ended = channel.convolve(product, block * step, level, threads);
            };
            if within >= across {
                channels.iter_mut().for_each(|channel| convolve(channel, threads));
            } else {
                let each = threads.part(channels.len(), 1);
                threads.run(channels.chunks_mut(each), |part| {
                    part.iter_mut().for_each(|channel| convolve(channel, &mut Threads::alone()));
                });
            }
            channels.iter_mut().try_for_each(|it| std::mem::replace(&mut it.ended, Ok(())))?;
            let each = (to.len() / width).div_ceil(threads.count);
            threads.run(to.chunks_mut(each * width).enumerate(), |(part, to)| {
                let first = overlap + *part * each;
                let lines = &Vec::from_iter(channels.iter().map(|it| &it.lines[0][first..]));
                match product.shape.own_prime {
                    Some(_) => level.dispatch(Convert(to, lines[0], u64::from)),
                    None => level.dispatch(Join { table: product.table, lines, width, to }),
                }
            });
        }
        Ok(())
    }
}

/// The work modulo one prime.
struct Channel<'a> {
    prime: usize,
    plan: &'a CpuPlan,
    lines: [&'a mut [u32]; 2],
    ended: Result<(), Error>,
}

impl Channel<'_> {
    /// Leaves the product's terms from `first` on in the first line, after the overlap.
    fn convolve(
        &mut self,
        product: &Product,
        first: usize,
        level: Level,
        threads: &mut Threads,
    ) -> Result<(), Error> {
        let Product { operands, shape, table } = product;
        // Term `first` goes at `place`, with the earlier ones before it and zeros all round.
        let mut fill = |side: usize, first: usize, place: usize| {
            let (width, earlier) = (operands[side].width(), first.min(place));
            let limbs = operands[side].limbs().get((first - earlier) * width..).unwrap_or_default();
            let (before, line) = self.lines[side].split_at_mut(place - earlier);
            let (line, after) = line.split_at_mut(line.len().min(limbs.len() / width));
            let constants = &table.constants[table.starts[self.prime][side]..];
            let (words, each) =
                (table.forms[side].words, line.len().div_ceil(threads.count).max(1));
            threads.run(line.chunks_mut(each).zip(limbs.chunks(each * width)), |(line, limbs)| {
                match shape.own_prime {
                    Some(_) => level.dispatch(Convert(line, limbs, |limb| limb as u32)),
                    None => level.dispatch(Split { constants, words, limbs, width, line }),
                }
            });
            before.fill(0);
            let each = after.len().div_ceil(threads.count).max(1);
            threads.run(after.chunks_mut(each), |part| part.fill(0));
        };
        fill(0, first, shape.overlap);
        let second = match first {
            _ if product.is_square() => Second::Same,
            0 => {
                fill(1, 0, 0);
                Second::Coefficients
            }
            _ => Second::Transformed,
        };
        let [data, other] = &mut self.lines;
        self.plan.convolve(threads, data, other, second)
    }
}

/// Copies residues to words of another size, which is all that the modulus needs as its own prime.
struct Convert<'a, T, F, C>(&'a mut [T], &'a [F], C);

impl<T, F: Copy, C: Fn(F) -> T> WithSimd for Convert<'_, T, F, C> {
    type Output = ();

    fn with<S: Simd>(self, simd: S) {
        let Self(to, from, convert) = self;
        simd.vectorize(
            #[inline(always)]
            move || to.iter_mut().zip(from).for_each(|(to, &from)| *to = convert(from)),
        );
    }
}

/// Constants, each in every lane.
struct Repeated<'a, S>(S, slice::Iter<'a, u32>);

impl<S: Simd> Source<S> for Repeated<'_, S> {
    #[inline(always)]
    fn limb(&mut self) -> S::U32 {
        self.0.u32(*self.1.next().expect("the table has every constant"))
    }
}

struct Split<'a> {
    constants: &'a [u32],
    words: usize,
    limbs: &'a [u64],
    width: usize,
    line: &'a mut [u32],
}

impl WithSimd for Split<'_> {
    type Output = ();

    fn with<S: Simd>(mut self, simd: S) {
        simd.vectorize(
            #[inline(always)]
            || match (self.width, self.words) {
                // With constant sizes the loads are whole vectors, and the constants stay in registers.
                (1, 1) => self.whole_vectors(simd, 1, 1),
                (1, _) => self.whole_vectors(simd, 1, 2),
                (width, words) => self.whole_vectors(simd, width, words),
            },
        );
        let done = self.line.len() / S::WIDTH * S::WIDTH;
        if done < self.line.len() {
            let (limbs, line) = (&self.limbs[done * self.width..], &mut self.line[done..]);
            Split { limbs, line, ..self }.with(Scalar);
        }
    }
}

impl Split<'_> {
    #[inline(always)]
    fn whole_vectors<S: Simd>(&mut self, simd: S, width: usize, words: usize) {
        let (constants, numbers) =
            (&self.constants[..2 + 3 * words], self.limbs.chunks_exact(S::WIDTH * width));
        for (residues, numbers) in self.line.chunks_exact_mut(S::WIDTH).zip(numbers) {
            let residue = crt::split(
                simd,
                &mut Repeated(simd, constants.iter()),
                words,
                #[inline(always)]
                |place| {
                    let mut slots = simd.slots(simd.i64(0));
                    for lane in 0..S::WIDTH {
                        slots.as_mut()[lane] = numbers[lane * width + place / 2].cast_signed();
                    }
                    if place % 2 == 0 { simd.load(&slots).low() } else { simd.load(&slots).high() }
                },
            );
            tile::store(simd, &[residue], residues, 0);
        }
    }
}

struct Join<'a> {
    table: &'a Table,
    lines: &'a [&'a [u32]],
    width: usize,
    to: &'a mut [u64],
}

impl WithSimd for Join<'_> {
    type Output = ();

    fn with<S: Simd>(mut self, simd: S) {
        let (primes, width) = (self.lines.len(), self.width);
        simd.vectorize(
            #[inline(always)]
            || match (self.table.finish.words(), primes) {
                (0, _) => self.whole_vectors::<S, 0>(simd, primes, width),
                // A modulus of 30 bits is the commonest, and unrolled loops halve its time here.
                (1, 3) if const { S::WIDTH > 1 } => self.whole_vectors::<S, 1>(simd, 3, 1),
                (1, _) => self.whole_vectors::<S, 1>(simd, primes, 1),
                _ => self.whole_vectors::<S, 2>(simd, primes, 1),
            },
        );
        let done = self.to.len() / width / S::WIDTH * S::WIDTH;
        if done * width < self.to.len() {
            let lines = &Vec::from_iter(self.lines.iter().map(|line| &line[done..]));
            Join { table: self.table, lines, width, to: &mut self.to[done * width..] }.with(Scalar);
        }
    }
}

impl Join<'_> {
    #[inline(always)]
    fn whole_vectors<S: Simd, const N: usize>(&mut self, simd: S, primes: usize, width: usize) {
        let [mut residues, mut words] = [[simd.u32(0); MOST_PRIMES]; 2];
        let (constants, lines) = (&self.table.constants[..], &self.lines[..primes]);
        for (vector, numbers) in self.to.chunks_exact_mut(S::WIDTH * width).enumerate() {
            for prime in 0..primes {
                tile::load(simd, &mut residues[prime..][..1], lines[prime], vector * S::WIDTH);
            }
            let constants = &mut Repeated(simd, constants.iter());
            crt::join::<S, N>(simd, constants, &mut residues[..primes], &mut words);
            for place in 0..width {
                let low = crt::word_at::<S, N>(simd, &words, primes, 2 * place);
                let high = crt::word_at::<S, N>(simd, &words, primes, 2 * place + 1);
                let slots = simd.slots(Wide::new(simd, [low, high]).to_i64());
                for lane in 0..S::WIDTH {
                    numbers[lane * width + place] = slots.as_ref()[lane].cast_unsigned();
                }
            }
        }
    }
}
