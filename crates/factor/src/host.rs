//! The host's arithmetic. It comes from another library, so it shares no mistake with a kernel.

use num_modular::{ModularInteger, MontgomeryInt};

use crate::level::Batch;

/// 2^exponent modulo an odd q > 2.
pub(crate) fn power_of_two(exponent: i128, q: u128) -> u128 {
    let base = if exponent < 0 { q / 2 + 1 } else { 2 };
    let exponent = exponent.unsigned_abs();
    match (u64::try_from(q), u64::try_from(exponent)) {
        (Ok(q), Ok(exponent)) => {
            MontgomeryInt::new(base as u64, &q).pow(&exponent).residue().into()
        }
        _ => MontgomeryInt::new(base, &q).pow(&exponent).residue(),
    }
}

/// Whether an odd q > 2 divides 2^exponent − 1.
pub(crate) fn divides(q: u128, exponent: u64) -> bool {
    power_of_two(exponent.into(), q) == 1
}

/// Fermat's test to base 2. Every prime passes it, and so does every divisor that we seek.
pub(crate) fn passes_fermat(q: u128) -> bool {
    power_of_two(q as i128 - 1, q) == 1
}

/// The divisors in a batch, by trying every candidate.
pub(crate) fn search(batch: &Batch, exponent: u64) -> Vec<u128> {
    (0..batch.len).map(|index| batch.candidate(index)).filter(|&q| divides(q, exponent)).collect()
}
