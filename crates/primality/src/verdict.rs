//! From a job's last residue to its answer.

use dashu_int::UBig;
use residuum_dwt::reduce;
use sha3::{Digest, Sha3_256};

use crate::chain::State;
use crate::executor::Executor;
use crate::ring::Slot;
use crate::{Answer, Job, Kind, Res64, Result, residue};

/// The answer of a job whose chain ended at `last`. Only a cofactor needs the executor.
pub(crate) fn answer(job: &Job, last: &State, executor: &mut Executor) -> Result<Answer> {
    let residue = last.unshifted(job.exponent());
    Ok(match job.kind() {
        Kind::Ll => {
            Answer::Ll { prime: residue.is_zero(), res64: Res64::of(&residue), shift: last.shift }
        }
        Kind::Prp => prp(job, &residue, executor)?,
        Kind::Cert => {
            let mut digest = Sha3_256::digest(residue::to_bytes(&residue, job.exponent()));
            digest.reverse();
            Answer::Cert { sha3_hash: hex::encode(digest), squarings: job.iterations() }
        }
    })
}

/// The answer of a PRP test, given the `last` residue of its chain: for 2^p − 1, 3^(M+1).
pub(crate) fn prp(job: &Job, last: &UBig, executor: &mut Executor) -> Result<Answer> {
    let (fermat, probable_prime) = match &job.form {
        Some(test) => test.residue_and_verdict(last, executor)?,
        None => {
            let fermat = residue::divide_by_nine(last, job.exponent());
            let probable_prime = match job.factors() {
                [] => fermat.is_one(),
                _ => cofactor_is_probable_prime(job, &fermat, executor)?,
            };
            (fermat, probable_prime)
        }
    };
    let low_bits = &fermat & UBig::ones(2048);
    Ok(Answer::Prp {
        probable_prime,
        res64: Res64::of(&fermat),
        res2048: format!("{low_bits:0512x}"),
        factors: job.factors().iter().map(UBig::to_string).collect(),
    })
}

/// With M = K·C, the cofactor C is a probable prime when 3^(M−1) ≡ 3^(K−1) (mod C). Multiplying
/// by K makes that a congruence modulo M, which needs no division.
fn cofactor_is_probable_prime(job: &Job, fermat: &UBig, executor: &mut Executor) -> Result<bool> {
    let known: UBig = job.factors().iter().product();
    let power = executor.confirmed(
        |_| false,
        |executor| {
            executor.ring.write(Slot::A, &job.start)?;
            executor.power(Slot::A, &(&known - 1u8), Slot::B)?;
            executor.ring.read(Slot::A)
        },
    )?;
    Ok(reduce(&(fermat * &known), job.exponent()) == reduce(&(power * &known), job.exponent()))
}
