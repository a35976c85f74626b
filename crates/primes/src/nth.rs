//! The nth prime: a guess, an exact count there, and a short sieve.

use residuum_device::Device;
use residuum_lanes::simd::Level;

use crate::host::Host;
use crate::range::{Primes, count_on_host};
use crate::{Error, count};

/// The number of primes below 2^64.
pub const MAX_NTH: u64 = 425_656_284_035_217_743;

/// The `n`th prime, for `n` from 1, which gives 2, to [`MAX_NTH`].
pub fn nth(n: u64, device: &Device) -> Result<u64, Error> {
    nth_by(n, |bound| count(bound, device))
}

/// As [`nth`], with the caller's own π, which does nearly all the work and so can report and stop.
pub fn nth_by<E: From<Error>>(n: u64, pi: impl FnOnce(u128) -> Result<u128, E>) -> Result<u64, E> {
    if !(1..=MAX_NTH).contains(&n) {
        return Err(Error::NoSuchPrime(n).into());
    }
    // The guess only decides how far there is to sieve.
    let mut bound = guess(n);
    let mut below = pi(bound.into())? as u64;
    while below >= n {
        let lower = bound.saturating_sub((below - n + 16) * u64::from(bound.ilog2()));
        let host = Host::new(1, Level::chosen().map_err(Error::from)?);
        below -= count_on_host(lower + 1..=bound, &host);
        bound = lower;
    }
    Primes::new(bound + 1..=u64::MAX)
        .nth((n - below - 1) as usize)
        .ok_or_else(|| Error::NoSuchPrime(n).into())
}

/// Solves li(x) − li(√x)/2 = n by Newton's method, which lands within about √x of the prime.
fn guess(n: u64) -> u64 {
    let n = n as f64;
    let step = |x: f64, _| (x - (li(x) - li(x.sqrt()) / 2.0 - n) * x.ln()).max(4.0);
    (0..20).fold(4.0 + n * n.ln(), step) as u64
}

/// The logarithmic integral, γ + ln ln x + Σ (ln x)^k/(k·k!), for x from 2 to 2^65.
fn li(x: f64) -> f64 {
    const EULER_GAMMA: f64 = 0.577_215_664_901_532_9;
    let mut power = 1.0;
    let terms = (1..160).map(f64::from).map(|k| {
        power *= x.ln() / k;
        power / k
    });
    EULER_GAMMA + x.ln().ln() + terms.sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_land_near() {
        for (n, prime) in [(1_000_000_000, 22_801_763_489), (MAX_NTH, u64::MAX - 58)] {
            assert!(guess(n).abs_diff(prime) < 8 * prime.isqrt());
        }
    }
}
