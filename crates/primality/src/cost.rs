//! What a test will take and earn, worked out without checking its exponent.

use residuum_dwt::Operands;

use crate::proof::{disk_needed, ideal_power};
use crate::{Chains, Kind, Options, ProofPower, Workload};

/// The size of a test or a Cert, from which its time, its disk and its credit follow.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// The kind of job.
    pub kind: Kind,
    /// The p of 2^p − 1.
    pub exponent: u64,
    /// The iterations of the whole job.
    pub iterations: u64,
    /// The engine, the proof and LL's chains.
    pub options: Options,
}

impl Cost {
    /// The squarings of the whole job. LL with two chains does two for each iteration.
    pub fn squarings(&self) -> u64 {
        let is_doubled = self.kind == Kind::Ll && self.options.chains != Some(Chains::One);
        self.iterations.saturating_mul(1 + u64::from(is_doubled))
    }

    /// The arithmetic that the job needs.
    pub fn workload(&self) -> Workload {
        // A Cert starts from a stranger's number, which need not look random.
        let operands = if self.kind == Kind::Cert { Operands::Any } else { Operands::Random };
        let (iterations, engine) = (self.squarings(), self.options.engine);
        Workload::mersenne(self.exponent, iterations, operands, engine)
    }

    /// The power of the proof if the disk has room for it, or 0.
    pub fn proof_power(&self) -> u32 {
        match (self.kind, self.options.proof) {
            (Kind::Prp, ProofPower::Auto) => ideal_power(self.exponent),
            (Kind::Prp, ProofPower::Exactly(power)) => power,
            _ => 0,
        }
    }

    /// The most that the job keeps on disk.
    pub fn disk_bytes(&self) -> u64 {
        disk_needed(self.exponent, self.proof_power())
    }

    /// About the credit that PrimeNet gives, which it takes from a table of one processor's times.
    /// There an iteration takes 1.08 s at 1 GHz and 2^24 words, or p near 300 million, and the
    /// time grows about as p^1.1.
    pub fn ghz_days(&self) -> f64 {
        self.iterations as f64 * 1.08 * (self.exponent as f64 / 3e8).powf(1.1) / 86_400.0
    }
}
