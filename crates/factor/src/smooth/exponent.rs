//! Stage 1's exponent. The checks of stage 1 hold for any exponent, so it has a check of its own.

use std::ops::Range;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_device::check_room;
use residuum_primes::Primes;

use super::context::{Checked, Context, require};

/// The greatest prime below 2^64. It is above every B1, so it never divides the exponent.
const CHECK_PRIME: u64 = u64::MAX - 58;
/// The factors in a leaf of the product tree.
const LEAF: usize = 256;
/// The leaves between two looks for a stop, which take about a tenth of a second.
const LEAVES_PER_REPORT: usize = 4096;

/// A lead factor times E(`b1`)/E(`from`), where E(0) = 1.
pub(super) struct Exponent {
    value: UBig,
    /// The value modulo [`CHECK_PRIME`], from a sieve of its own.
    remainder: u64,
}

/// The greatest power of `prime` up to `bound`.
pub(super) fn greatest_power(prime: u64, bound: u64) -> u64 {
    prime.pow(bound.max(1).ilog(prime))
}

impl Exponent {
    pub fn new(lead: u64, from: u64, b1: u64, context: &mut Context) -> Checked<Self> {
        // Two levels of the tree are held at once, and each has about 1.44 bits for each unit of B1.
        check_room((b1.saturating_sub(from) * 3 / 8) as usize)?;
        let factors = || {
            let gain = move |prime| greatest_power(prime, b1) / greatest_power(prime, from);
            Primes::new(2..=b1).map(gain).chain([lead]).filter(|&factor| factor > 1)
        };
        let (mut level, mut rest, mut again) = (Vec::new(), factors().peekable(), factors());
        let times = |product: u128, factor| product * u128::from(factor) % u128::from(CHECK_PRIME);
        let mut remainder = 1;
        while rest.peek().is_some() || level.is_empty() {
            let leaf = rest.by_ref().take(LEAF).fold(UBig::ONE, |product, factor| product * factor);
            level.push(leaf);
            remainder = again.by_ref().take(LEAF).fold(remainder, times);
            if level.len().is_multiple_of(LEAVES_PER_REPORT) {
                context.report();
                context.stop_if_asked()?;
            }
        }
        let mut calculator = context.calculator();
        while level.len() > 1 {
            let product =
                |pair: &[UBig]| calculator.multiply(&pair[0], pair.get(1).unwrap_or(&UBig::ONE));
            level = level.chunks(2).map(product).collect::<Result<_, _>>()?;
        }
        Ok(Self { value: level.remove(0), remainder: again.fold(remainder, times) as u64 })
    }

    pub fn check(&self) -> Checked {
        require(&self.value % CHECK_PRIME == self.remainder, "the check of stage 1's exponent")
    }

    pub fn len(&self) -> u64 {
        self.value.bit_len() as u64
    }

    /// The number that some of the bits make.
    pub fn bits(&self, Range { start, end }: Range<u64>) -> UBig {
        let limbs = self.value.as_words();
        let [first, last] =
            [start / 64, end.div_ceil(64)].map(|limb| limbs.len().min(limb as usize));
        let mut part = UBig::from_words(&limbs[first..last]) >> (start % 64) as usize;
        part.clear_high_bits((end - start) as usize);
        part
    }

    pub fn bit(&self, index: u64) -> bool {
        self.value.bit(index as usize)
    }
}
