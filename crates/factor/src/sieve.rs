//! The primes that strike candidates out.

use std::sync::Arc;

use num_modular::ModularUnaryOps;
use residuum_lanes::{Lanes, Number};
use residuum_primes::Primes;

use crate::host;
use crate::level::{CLASS_PRIMES, Level};

/// Primes below this strike most words, so they are laid down as patterns and not bit by bit.
const PATTERN_BOUND: u32 = 64;

/// The sieving primes of one exponent.
#[derive(Debug)]
pub(crate) struct Sieve {
    /// The primes, in ascending order.
    pub primes: Vec<u32>,
    /// For each prime r, −1/step modulo r: r divides the candidate numbered `first` times this.
    pub multipliers: Vec<u32>,
    /// The fraction of candidates that survive.
    pub density: f64,
    exponent: u64,
    bound: u32,
}

impl Sieve {
    /// A remainder times a byte must fit 32 bits.
    pub const MAX_BOUND: u32 = 1 << 24;
    const MIN_BOUND: u32 = 1 << 8;

    /// The sieve for a level, as deep as `wanted` if the level is long enough to repay that.
    /// `last` is reused if it is the same.
    pub fn for_level(level: &Level, wanted: u32, last: &mut Option<Arc<Self>>) -> Arc<Self> {
        // Below the cube root of q the density is within 1% of its product formula (Buchstab's
        // function is that close to its limit from 3 on), and no candidate is a sieving prime.
        let cube_root = 1u32 << ((level.bits - 1) / 3);
        let repaid = 1 << level.class_length().min(u128::from(u32::MAX)).ilog2().saturating_sub(5);
        let bound = wanted.min(cube_root).min(repaid).clamp(Self::MIN_BOUND, Self::MAX_BOUND);
        last.take_if(|sieve| (sieve.exponent, sieve.bound) != (level.exponent, bound));
        last.get_or_insert_with(|| Arc::new(Self::new(level, bound))).clone()
    }

    fn new(level: &Level, bound: u32) -> Self {
        let (exponent, step) = (level.exponent, level.step());
        // A prime that divides 2^p − 1 must strike nothing, or composite divisors would be lost.
        let is_divisor = |r: u64| r % exponent == 1 && host::divides(r.into(), exponent);
        let (primes, multipliers): (Vec<_>, Vec<_>) = Primes::new(0..=bound.into())
            .filter(|&r| r > CLASS_PRIMES[3].into() && r < bound.into() && !is_divisor(r))
            // Only p itself has no inverse, and it divides no candidate.
            .filter_map(|r| Some((r as u32, r as u32 - ((step % r) as u32).invm(&(r as u32))?)))
            .unzip();
        let density = primes.iter().map(|&r| 1.0 - 1.0 / f64::from(r)).product();
        Self { primes, multipliers, density, exponent, bound }
    }

    /// How many of the primes are below `bound`.
    pub fn count_below(&self, bound: u32) -> usize {
        self.primes.partition_point(|&prime| prime < bound)
    }

    /// The first primes, which are laid down as patterns.
    pub fn patterned(&self) -> &[u32] {
        &self.primes[..self.count_below(PATTERN_BOUND)]
    }

    /// Whether `q` is rightly struck out, by trial division.
    pub fn strikes(&self, q: u128) -> bool {
        self.primes.iter().any(|&prime| q.is_multiple_of(prime.into()))
    }
}

/// The bits at 0, `prime`, 2·`prime` and so on.
pub(crate) fn pattern(prime: u32) -> u64 {
    (0..u64::BITS).step_by(prime as usize).map(|bit| 1 << bit).sum()
}

/// The offset of a prime's first strike, `distance` < `prime` candidates further on.
#[inline(always)]
pub(crate) fn advance<L: Lanes>(offset: L::U32, distance: L::U32, prime: L::U32) -> L::U32 {
    let moved = offset.minus(distance);
    residuum_lanes::U32Lanes::min(moved, moved.plus(prime))
}
