//! The marks of small primes repeat, so they are copied and not crossed off one by one.

use residuum_lanes::Scalar;

use crate::wheel::{RESIDUES, first_multiple};

/// The start of a sieve with every multiple of a few primes crossed off, themselves included.
pub struct Pattern {
    /// The product of the primes. The pattern repeats after this many bytes, and so also after this
    /// many words of any size.
    pub period: usize,
    pub bytes: Vec<u8>,
}

impl Pattern {
    /// The pattern of `primes`. `len` gives the bytes to make, from the period.
    pub fn new(primes: &[u32], len: impl FnOnce(usize) -> usize) -> Self {
        let period = primes.iter().map(|&prime| prime as usize).product();
        let len = len(period);
        let mut bytes = vec![u8::MAX; period];
        for &prime in primes {
            for residue in RESIDUES {
                let (first, bit) = first_multiple(Scalar, prime, residue, 0);
                let multiples = bytes[first as usize..].iter_mut().step_by(prime as usize);
                multiples.for_each(|byte| *byte &= !(1 << bit));
            }
        }
        while bytes.len() < len {
            bytes.extend_from_within(..bytes.len().min(len - bytes.len()));
        }
        bytes.truncate(len);
        Self { period, bytes }
    }
}

/// Splits primes into runs whose product is at most `longest`, or that have one member.
pub fn groups(mut primes: &[u32], longest: u64) -> impl Iterator<Item = &[u32]> {
    std::iter::from_fn(move || {
        let mut product = u64::from(*primes.first()?);
        let more = primes[1..].iter().take_while(|&&prime| {
            product *= u64::from(prime);
            product <= longest
        });
        primes.split_off(..1 + more.count())
    })
}
