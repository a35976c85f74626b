//! Φ₀ = Σ μ(m)·φ(x/m, 8) over the squarefree m ≤ z whose prime factors lie in (19, y].

use super::{Leaves, PATTERN_PRIMES, PRESIEVED};
use crate::host::Host;
use crate::pattern::Pattern;
use crate::ranks::Ranks;

/// 2·3·5·…·19, after which φ(·, 8) repeats, having grown by the totient.
const PERIOD: u64 = 9_699_690;
const TOTIENT: u64 = 1_658_880;

pub fn phi0(leaves: &Leaves, host: &Host) -> i128 {
    const PART: usize = 1 << 16;
    let pattern = Pattern::new(&PATTERN_PRIMES, |period| period.next_multiple_of(8));
    let words: Vec<_> =
        pattern.bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)).collect();
    let mut scratch = Vec::new();
    let ranks = Ranks::new(&words, &mut scratch);
    let x = leaves.parameters.x();
    let phi = |m: u32| {
        let n = x / u128::from(m);
        // The remainder of a short number needs no division.
        let (periods, rest) = match u64::try_from(n) {
            Ok(n) => (u128::from(n / PERIOD), n % PERIOD),
            Err(_) => (n / u128::from(PERIOD), (n % u128::from(PERIOD)) as u64),
        };
        periods as i128 * i128::from(TOTIENT) + i128::from(ranks.up_to(rest))
    };

    let primes = leaves.primes.list[PRESIEVED..].chunks(PART);
    let add = |primes: &[u32]| primes.iter().map(|&prime| phi(prime)).sum::<i128>();
    let of_primes: i128 = host.map(primes, add).into_iter().sum();

    let all = leaves.composites.tier(PRESIEVED);
    let numbers = leaves.composites.numbers[all.clone()].chunks(PART);
    let add = |(numbers, keys): (&[u32], &[i16])| {
        let terms = numbers.iter().zip(keys).map(|(&m, key)| i128::from(key.signum()) * phi(m));
        terms.sum::<i128>()
    };
    let parts = numbers.zip(leaves.composites.keys[all].chunks(PART));
    phi(1) - of_primes - host.map(parts, add).into_iter().sum::<i128>()
}

#[cfg(test)]
mod tests {
    use super::super::testing::cases;

    #[test]
    fn phi0_agrees_with_its_definition() {
        for it in cases() {
            let terms = (1..=it.z).map(|m| it.mu(m, 19) * it.phi_of_presieved(it.x / m));
            assert_eq!(
                super::phi0(&it.leaves, &it.host),
                terms.sum::<i128>(),
                "{:?}",
                it.parameters
            );
        }
    }
}
