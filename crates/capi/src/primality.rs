//! Whole tests of Mersenne numbers, and their proofs.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use residuum::primality::{Probe, ProofPower};
use residuum::session::{self, Error, Result};

use crate::memory::{allocate_text, arrays, give, given, text};
use crate::session::{Session, enter};
use crate::status::{Status, guard};

/// As a proof's power: the one that suits the exponent and the free disk.
pub const RESIDUUM_PROOF_AUTO: i32 = -1;

/// An integer in a list.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Number {
    pub limbs: *const u64,
    pub count: usize,
}

/// What a test or a proof says of 2^p - 1, or of its cofactor.
#[repr(C)]
pub struct Verdict {
    pub exponent: u64,
    /// Prime, or after PRP a probable prime.
    pub is_prime: bool,
    /// False if p is 2 or composite, which needs no test.
    pub has_res64: bool,
    /// The low bits of the last residue.
    pub res64: u64,
    /// The allocated path of the proof that was written, or NULL.
    pub proof: *mut c_char,
}

pub(crate) unsafe fn known_factors(
    factors: *const Number,
    factor_count: usize,
) -> Result<Vec<residuum::UBig>> {
    // SAFETY: the header asks this of every pointer and length.
    unsafe { crate::number_theory::numbers(factors, factor_count, "factors") }
}

fn judge(
    session: Option<&Session>,
    verdict: Option<&mut MaybeUninit<Verdict>>,
    work: impl FnOnce(&mut residuum::Session) -> Result<session::Verdict>,
) -> Status {
    give(verdict, "verdict", || {
        let session::Verdict { exponent, is_prime, res64, proof } = work(&mut *enter(session)?)?;
        let proof = proof.map(|path| allocate_text(path.as_os_str().as_encoded_bytes()));
        Ok(Verdict {
            exponent,
            is_prime,
            has_res64: res64.is_some(),
            res64: res64.unwrap_or(0),
            proof: proof.transpose()?.unwrap_or(ptr::null_mut()),
        })
    })
}

/// Proves 2^exponent - 1 prime or composite by the Lucas-Lehmer test, with two chains.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ll(
    session: Option<&Session>,
    verdict: Option<&mut MaybeUninit<Verdict>>,
    exponent: u64,
) -> Status {
    judge(session, verdict, |session| session.ll(exponent))
}

/// The Lucas-Lehmer test with 1 or 2 chains. One takes half the time, and misses half of all hardware errors.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ll_chains(
    session: Option<&Session>,
    verdict: Option<&mut MaybeUninit<Verdict>>,
    exponent: u64,
    chains: u32,
) -> Status {
    judge(session, verdict, |session| session.ll_chains(exponent, chains.try_into()?))
}

/// The probable-prime test of 2^exponent - 1, divided by any known factors. A `proof_power` other
/// than 0 writes a proof to the folder `proof` under the session's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_prp(
    session: Option<&Session>,
    verdict: Option<&mut MaybeUninit<Verdict>>,
    exponent: u64,
    factors: *const Number,
    factor_count: usize,
    proof_power: i32,
) -> Status {
    judge(session, verdict, |session| {
        // SAFETY: the header asks this of every pointer.
        let factors = unsafe { known_factors(factors, factor_count) }?;
        let proof = match proof_power {
            0 => ProofPower::AsBegun,
            RESIDUUM_PROOF_AUTO => ProofPower::Auto,
            1.. => ProofPower::Exactly(proof_power.unsigned_abs()),
            _ => return Err(Error::invalid(format!("{proof_power} is no proof power"))),
        };
        session.prp_with(exponent, factors, proof)
    })
}

/// What the proof in a file establishes, or RESIDUUM_INVALID_PROOF.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_verify(
    session: Option<&Session>,
    verdict: Option<&mut MaybeUninit<Verdict>>,
    path: *const c_char,
) -> Status {
    judge(session, verdict, |session| {
        // SAFETY: the header asks this of every pointer.
        session.verify(given(unsafe { text(path, "path") }?, "path")?.as_ref())
    })
}

/// What the proof in a file establishes of the cofactor that further known factors leave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_verify_cofactor(
    session: Option<&Session>,
    verdict: Option<&mut MaybeUninit<Verdict>>,
    path: *const c_char,
    factors: *const Number,
    factor_count: usize,
) -> Status {
    judge(session, verdict, |session| {
        // SAFETY: the header asks this of every pointer.
        let (path, factors) =
            unsafe { (text(path, "path")?, known_factors(factors, factor_count)?) };
        session.verify_cofactor(given(path, "path")?.as_ref(), &factors)
    })
}

/// Runs the first iterations of LL or of PRP, and gives their residue and the time of each.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_probe(
    session: Option<&Session>,
    res64: Option<&mut MaybeUninit<u64>>,
    seconds: Option<&mut MaybeUninit<f64>>,
    exponent: u64,
    iterations: u64,
    is_ll: bool,
) -> Status {
    guard(|| {
        let (res64, seconds) = (given(res64, "res64")?, given(seconds, "seconds")?);
        let probe = if is_ll { Probe::ll } else { Probe::prp }(exponent, iterations)?;
        let probed = enter(session)?.probe(&probe)?;
        res64.write(probed.res64.0);
        seconds.write(probed.seconds_per_iteration);
        Ok(())
    })
}

/// Runs a Cert job from the bytes of its .cert file, and allocates the hash that PrimeNet wants.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_cert(
    session: Option<&Session>,
    hash: Option<&mut MaybeUninit<*mut c_char>>,
    exponent: u64,
    start: *const u8,
    start_bytes: usize,
    squarings: u64,
) -> Status {
    give(hash, "hash", || {
        arrays!(start[start_bytes]);
        allocate_text(enter(session)?.cert(exponent, start.as_slice(), squarings)?)
    })
}
