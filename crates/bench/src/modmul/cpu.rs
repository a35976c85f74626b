//! The chains on one thread of the processor.

#![allow(clippy::needless_range_loop, reason = "plain loops always inline into SIMD code")]

use std::hint::black_box;

use residuum_lanes::simd::{Level, Simd, WithSimd};
use residuum_word::operation::{Operation, evaluate};
use residuum_word::tile::{MOST_LIMBS, TILE, gather, load, scatter, store};
use residuum_word::value::Value;

use super::cases::Case;
use super::problems::Problems;
use super::{Figure, REPEATS};
use crate::{Bench, Result};

/// Enough independent chains to fill the pipelines.
const CHAINS: usize = 8;

/// Each of `chains` takes `burst` steps in turn, `turns` times over.
#[derive(Clone, Copy)]
pub struct Schedule {
    chains: usize,
    turns: u32,
    burst: u32,
}

impl Schedule {
    pub fn interleaved(steps: u32) -> Self {
        Self { chains: CHAINS, turns: steps, burst: 1 }
    }
}

pub fn measure(bench: &Bench, level: Level, case: &Case, steps: u32) -> Result<Figure> {
    let problems = Problems::new(case, steps);
    // The seconds for a step, and the chains that take it side by side.
    let time = |schedule| -> Result<_> {
        let (mut best, mut chains) = (f64::INFINITY, 0);
        // A run takes microseconds, so many are needed for one to go undisturbed.
        for _ in 0..8 * REPEATS {
            let (tile, mut results) =
                (black_box(&problems.tile), vec![0; case.recipe.limbs[1] * TILE]);
            let run = || Ok((case.on_cpu)(level, black_box(schedule), tile, &mut results));
            let (ran, seconds) = bench.stopwatch.time(run)?;
            (best, chains) = (best.min(seconds), ran);
            problems.check(&results, 0..ran)?;
        }
        Ok((best / f64::from(steps), chains as f64))
    };
    let (latency, _) = time(Schedule { chains: 1, turns: 1, burst: steps })?;
    let (seconds, chains) = time(Schedule::interleaved(steps))?;
    Ok(Figure { latency, throughput: chains / seconds, half_warp_throughput: None })
}

pub fn lanes<O: Operation>(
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
pub fn native(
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

pub fn product32([x, y, n]: [u64; 3]) -> [u64; 3] {
    [x * y % n, y, n]
}

pub fn product64([x, y, n]: [u64; 3]) -> [u64; 3] {
    [(u128::from(x) * u128::from(y) % u128::from(n)) as u64, y, n]
}

pub fn division32([x, y, n]: [u64; 3]) -> [u64; 3] {
    [(y << 32 | x) / n, (y << 32 | x) % n, n + 1]
}

pub fn division64([x, y, n]: [u64; 3]) -> [u64; 3] {
    let quotient = ((u128::from(y) << 64 | u128::from(x)) / u128::from(n)) as u64;
    [quotient, x.wrapping_sub(quotient.wrapping_mul(n)), n + 1]
}
