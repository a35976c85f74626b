//! Whole jobs on hardware that misbehaves. `RESIDUUM_TRIALS` sets the number of random trials.

mod expressions;
mod faults;
mod full_disk;
mod import;
mod jacobi;
mod lucas;
mod numbers;
pub(crate) mod rig;
mod stored_state;

use dashu_int::UBig;

use crate::{Chains, Error, Job, Options, ProofPower, TestError};

/// An LL test with one chain, which only the Jacobi check guards.
fn single_chain(exponent: u64) -> Job {
    Job::ll(exponent).unwrap().with(Options { chains: Some(Chains::One), ..Options::default() })
}

/// The fault for which a run gave up on its device.
#[track_caller]
fn blamed(error: &Error) -> crate::Fault {
    match error.downcast_ref() {
        Some(TestError::Unreliable { fault, .. }) => *fault,
        _ => panic!("{error}"),
    }
}

/// Seeds for the random trials.
fn trials() -> std::ops::Range<u64> {
    0..std::env::var("RESIDUUM_TRIALS").map_or(120, |count| count.parse().unwrap())
}

/// One job of each kind that the Gerbicz check guards.
fn checked_jobs() -> [(Job, ProofPower); 4] {
    let start: Vec<u8> = (1..=126).chain([1]).collect();
    [
        (Job::prp(1009, vec![]).unwrap(), ProofPower::Exactly(4)),
        (Job::prp(1279, vec![]).unwrap(), ProofPower::AsBegun),
        (Job::prp(881, vec![UBig::from(26431u16)]).unwrap(), ProofPower::Exactly(3)),
        (Job::cert(1009, &start, 777).unwrap(), ProofPower::AsBegun),
    ]
}
