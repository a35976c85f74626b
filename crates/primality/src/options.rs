//! How a test is done. No option changes its residue.

use residuum_dwt::Engine;

/// How a test is done. No option changes its residue.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The engine, or `None` for the planner's choice.
    pub engine: Option<Engine>,
    /// Whether a PRP test makes a proof.
    pub proof: ProofPower,
    /// The other jobs that run on this disk, with which [`ProofPower::Auto`] shares it.
    pub other_jobs_on_disk: usize,
    /// The first shift of a new LL test, or `None` for a random one.
    pub shift: Option<u64>,
    /// The chains of LL, or `None` for two in a test and one in a probe.
    pub chains: Option<Chains>,
}

/// How often the Lucas-Lehmer sequence is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chains {
    /// Once, under the Jacobi check, which misses half of all errors. It suits a double check, whose
    /// residue is compared with the first test's.
    One,
    /// Twice, with different shifts. Comparing the two finds any error, for twice the time.
    Two,
}

impl TryFrom<u32> for Chains {
    type Error = crate::Error;

    fn try_from(count: u32) -> crate::Result<Self> {
        match count {
            1 => Ok(Self::One),
            2 => Ok(Self::Two),
            _ => Err(crate::Error::invalid(format!("an LL test has 1 or 2 chains, not {count}"))),
        }
    }
}

/// The power of a PRP proof. Each step up halves the work of certifying it, and doubles the disk
/// needed during the test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProofPower {
    /// No proof, unless the test was begun with one.
    #[default]
    AsBegun,
    /// The power that suits the exponent and the free disk.
    Auto,
    /// This power; 0 for no proof.
    Exactly(u32),
}
