//! The checks that other programs' saves allow.

use std::sync::Arc;
use std::time::Duration;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_device::Device;
use residuum_job::Reporter;

use super::{Contents, Reason};
use crate::chain::State;
use crate::executor::Executor;
use crate::jacobi::{JacobiThread, Verdict};
use crate::ring::{self, Slot};
use crate::{Error, Job, Load, Res64, Result, residue};

const JACOBI_WAIT: Duration = Duration::from_millis(200);

/// How to check a save's residue x. L is the `block_length`, and D a Gerbicz product.
pub(super) enum Check {
    /// An LL term has only its Jacobi symbol.
    Jacobi,
    /// The save holds D in place of x. Then x = 3·D^(2^L − 1), and that must end in `res64`.
    FromProduct { block_length: u64, res64: Res64 },
    /// D·x^(2^`ahead`) = `start`·D^(2^L), all shifted as they are in the save.
    Gerbicz { start: UBig, product: UBig, block_length: u64, ahead: u64 },
    /// D·x = `expected`, the other side of the Gerbicz check.
    Product { product: UBig, expected: UBig },
    /// The unshifted residue `earlier` leads to x.
    Replay { earlier: UBig, squarings: u64 },
}

/// The contents with their true residue, or why they fail their check.
pub(super) fn run(
    job: &Job,
    contents: Contents,
    devices: &[Device],
    load: Load,
    reporter: &mut Reporter,
) -> Result<Result<Contents, Reason>> {
    let (iteration, residue, shift) =
        (contents.save.iteration, contents.residue.clone(), contents.shift);
    let state = Arc::new(State { iteration, residue, shift, ..State::default() });
    if let Check::Jacobi = contents.check {
        let passes = passes_jacobi(state, job.exponent(), reporter)?;
        return Ok(passes.then_some(contents).ok_or("it fails the Jacobi check".into()));
    }
    let mut executor = Executor::new(ring::open(devices, &job.workload())?, reporter, load);
    // Two equal results tell a wrong save from a fault of this device, and cover a computed residue.
    let residue = executor
        .confirmed(|_| false, |executor| contents.check.apply(&state, job.exponent(), executor))?;
    let failure = || "it fails its error check".into();
    Ok(residue.map(|residue| Contents { residue, ..contents }).ok_or_else(failure))
}

impl Check {
    /// The residue to go on from, if the check holds.
    fn apply(&self, state: &State, exponent: u64, executor: &mut Executor) -> Result<Option<UBig>> {
        let (x, one) = (&state.residue, &UBig::ONE);
        // base^(2^squarings) · factor
        let mut raise = |base: &UBig, squarings, factor: &UBig| {
            executor.ring.write(Slot::A, base)?;
            executor.square(Slot::A, squarings)?;
            executor.ring.write(Slot::B, factor)?;
            executor.ring.multiply(Slot::A, Slot::B)?;
            executor.ring.read(Slot::A)
        };
        let holds = match self {
            Self::Jacobi => unreachable!("the host makes the Jacobi check"),
            Self::Gerbicz { start, product, block_length, ahead } => {
                raise(x, *ahead, product)? == raise(product, *block_length, start)?
            }
            Self::Product { product, expected } => raise(x, 0, product)? == *expected,
            Self::Replay { earlier, squarings } => {
                raise(earlier, *squarings, one)? == *state.unshifted(exponent)
            }
            Self::FromProduct { block_length, res64 } => {
                // D^(2^n − 1), for n the ever longer leading bits of L.
                let (mut power, mut n, length) = (x.clone(), 1, UBig::from(*block_length));
                for bit in (0..length.bit_len() - 1).rev() {
                    (power, n) = (raise(&power, n, &power)?, 2 * n);
                    if length.bit(bit) {
                        (power, n) = (raise(&power, 1, x)?, n + 1);
                    }
                }
                let residue = raise(&power, 0, &UBig::from(3u8))?;
                return Ok((Res64::of(&residue) == *res64).then_some(residue));
            }
        };
        Ok(holds.then(|| x.clone()))
    }
}

fn passes_jacobi(state: Arc<State>, exponent: u64, reporter: &mut Reporter) -> Result<bool> {
    // Zeroed memory leads to ±2, whose symbol is 0.
    let (term, two) = (state.unshifted(exponent).into_owned(), UBig::from(2u8));
    if term == two || term + two == residue::modulus(exponent) {
        return Ok(false);
    }
    let mut jacobi = JacobiThread::new(exponent);
    jacobi.start(state);
    loop {
        match jacobi.verdict(JACOBI_WAIT).map(|(_, verdict)| verdict) {
            Some(Verdict::Passed) => return Ok(true),
            Some(Verdict::Failed) => return Ok(false),
            Some(Verdict::Spoiled) => {
                return Err(Error::failed("the processor failed to make the Jacobi check"));
            }
            Some(Verdict::Missed(error)) => return Err(error.into()),
            None => reporter.report()?,
        }
    }
}
