//! The chains on one thread of the processor.

use std::hint::black_box;
use std::time::Instant;

use residuum_lanes::simd::{Level, Simd, WithSimd};

use super::cases::Case;
use super::problems::Problems;
use super::{Measurement, Options};
use crate::Error;
use crate::batch::{MOST_LIMBS, TILE, gather, load, scatter, store};
use crate::operation::{Operation, evaluate};
use crate::value::Value;

/// Enough independent chains to fill the pipelines.
const CHAINS: usize = 8;

/// Each of `chains` takes `burst` steps in turn, `turns` times over.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    chains: usize,
    turns: u32,
    burst: u32,
}

impl Schedule {
    fn alone(rounds: u32) -> Self {
        Self { chains: 1, turns: 1, burst: rounds }
    }

    pub fn interleaved(rounds: u32) -> Self {
        Self { chains: CHAINS, turns: rounds, burst: 1 }
    }
}

pub(super) fn measure(case: &Case, level: Level, options: &Options) -> Result<Measurement, Error> {
    let problems = Problems::new(case, options.rounds);
    let time = |schedule| {
        let (mut best, mut ran) = (f64::INFINITY, 0);
        // A run takes microseconds, so many are needed for one to go undisturbed.
        for _ in 0..8 * options.repeats {
            let mut results = vec![0; case.recipe.limbs[1] * TILE];
            let start = Instant::now();
            ran =
                (case.on_cpu)(level, black_box(schedule), black_box(&problems.tile), &mut results);
            best = best.min(start.elapsed().as_secs_f64());
            problems.check(&results, 0..ran)?;
        }
        Ok::<_, Error>((best / f64::from(options.rounds), ran as f64))
    };
    let (latency, _) = time(Schedule::alone(options.rounds))?;
    let (seconds, chains) = time(Schedule::interleaved(options.rounds))?;
    let Case { work, method, bits, .. } = *case;
    Ok(Measurement {
        work,
        method,
        bits,
        latency,
        throughput: chains / seconds,
        half_warp_throughput: None,
    })
}

pub(super) fn lanes<O: Operation>(
    level: Level,
    schedule: Schedule,
    input: &[u32],
    output: &mut [u32],
) -> usize {
    level.dispatch(Chains::<O>(schedule, input, output, []))
}

struct Chains<'a, O>(Schedule, &'a [u32], &'a mut [u32], [fn(O); 0]);

impl<O: Operation> WithSimd for Chains<'_, O> {
    type Output = usize;

    fn with<S: Simd>(self, simd: S) -> usize {
        let Self(Schedule { chains, turns, burst }, input, output, _) = self;
        simd.vectorize(
            #[inline(always)]
            || {
                let (taken, given) = (O::Input::LIMBS, O::Output::LIMBS);
                let mut states = [[simd.u32(0); MOST_LIMBS]; CHAINS];
                for chain in 0..chains {
                    load(simd, &mut states[chain][..taken], input, chain * S::WIDTH);
                }
                for _ in 0..turns {
                    for state in &mut states[..chains] {
                        // A copy, which can live in registers.
                        let mut limbs = [simd.u32(0); MOST_LIMBS];
                        limbs[..taken].copy_from_slice(&state[..taken]);
                        for _ in 0..burst {
                            let operands = limbs;
                            evaluate::<O, S>(simd, &mut operands.iter(), &mut limbs.iter_mut());
                        }
                        state[..given].copy_from_slice(&limbs[..given]);
                    }
                }
                for chain in 0..chains {
                    store(simd, &states[chain][..given], output, chain * S::WIDTH);
                }
            },
        );
        chains * S::WIDTH
    }
}

/// Runs chains of `step` on x, y and n, each of one limb or two.
#[inline(always)]
pub(super) fn native(
    Schedule { chains, turns, burst }: Schedule,
    input: &[u32],
    output: &mut [u32],
    step: impl Fn([u64; 3]) -> [u64; 3],
) -> usize {
    let (width, given) = (input.len() / TILE / 3, output.len() / TILE);
    let mut limbs = [0; 6];
    let mut states = [[0; 3]; CHAINS];
    for chain in 0..chains {
        gather(&mut limbs[..3 * width], input, chain);
        for place in 0..3 * width {
            states[chain][place / width] |= u64::from(limbs[place]) << (place % width * 32);
        }
    }
    for _ in 0..turns {
        for state in &mut states[..chains] {
            *state = (0..burst).fold(*state, |state, _| step(state));
        }
    }
    for chain in 0..chains {
        for place in 0..given {
            limbs[place] = (states[chain][place / width] >> (place % width * 32)) as u32;
        }
        scatter(&limbs[..given], output, chain);
    }
    chains
}

pub(super) fn product32([x, y, n]: [u64; 3]) -> [u64; 3] {
    [x * y % n, y, n]
}

pub(super) fn product64([x, y, n]: [u64; 3]) -> [u64; 3] {
    [(u128::from(x) * u128::from(y) % u128::from(n)) as u64, y, n]
}

pub(super) fn division32([x, y, n]: [u64; 3]) -> [u64; 3] {
    [(y << 32 | x) / n, (y << 32 | x) % n, n + 1]
}

pub(super) fn division64([x, y, n]: [u64; 3]) -> [u64; 3] {
    let quotient = ((u128::from(y) << 64 | u128::from(x)) / u128::from(n)) as u64;
    [quotient, x.wrapping_sub(quotient.wrapping_mul(n)), n + 1]
}
