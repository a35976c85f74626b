//! PRP proofs in the GIMPS format (Pietrzak, "Simple Verifiable Delay Functions", 2018).
//!
//! A proof shows that B = 3^(2^p). Each of its middle residues halves that claim, so that with
//! power n a verifier needs only p / 2^n squarings. For k·2^n + c in base a, it shows that
//! B = (a^k)^(2^n), as Prime95's does.

mod build;
mod file;
mod residues;
mod verify;

pub(crate) use build::build_verified;
use dashu_int::UBig;
pub use file::{Flaw, Proof};
pub(crate) use residues::{ProofResidues, disk_needed, ideal_power, warn_of_lowering};
use sha3::{Digest, Sha3_256};

/// The highest power that PrimeNet's clients upload.
pub const MAX_PROOF_POWER: u32 = 15;

/// The part of a chain that a proof covers: its last `squarings`, from iteration `first` on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    pub(crate) first: u64,
    pub(crate) squarings: u64,
    /// The width of the chain's residues.
    pub(crate) bits: u64,
}

/// The lengths s(0), s(1), … of the claim after each halving.
pub(crate) fn spans(exponent: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(exponent), |span| Some(span.div_ceil(2))).skip(1)
}

/// The chain of hashes that stands in for a verifier's random choices.
struct Challenges([u8; 32]);

impl Challenges {
    fn new(last_residue: &[u8]) -> Self {
        Self(Sha3_256::digest(last_residue).into())
    }

    /// The exponent h(i) that goes with the next middle residue.
    fn next(&mut self, middle: &[u8]) -> UBig {
        self.0 = Sha3_256::new().chain_update(self.0).chain_update(middle).finalize().into();
        UBig::from_le_bytes(&self.0[..8])
    }
}
