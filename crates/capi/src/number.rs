//! The test of any number.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use residuum::primality::number::Number;
use residuum::session::Result;

use crate::memory::{arrays, give, given, text};
use crate::session::{Session, enter};
use crate::status::Status;

/// What the test of any number says of it.
#[repr(C)]
pub struct NumberVerdict {
    /// Prime, or a probable prime if that is not proved.
    pub is_prime: bool,
    pub is_proved: bool,
    /// False for a long number with a small divisor, which needs no test.
    pub has_res64: bool,
    /// The low bits of 3^(N - 1) mod N, or of the residue that was asked for.
    pub res64: u64,
    /// A small prime that divides the number, or 0.
    pub divisor: u64,
    /// What settled it, as text: "divisor", "fermat", "proth", "n+1" and so on.
    pub evidence: [c_char; 32],
}

unsafe fn judge(
    session: Option<&Session>,
    verdict: Option<&mut MaybeUninit<NumberVerdict>>,
    residue: *const c_char,
    number: impl FnOnce(&mut residuum::Session) -> Result<Number>,
) -> Status {
    give(verdict, "verdict", || {
        // SAFETY: the header asks this of every pointer.
        let residue = unsafe { text(residue, "residue") }?.unwrap_or("auto").parse()?;
        let session = &mut *enter(session)?;
        let number = number(session)?;
        let verdict = session.test_number_with(number, residue)?;
        let mut name = verdict.evidence.name().into_bytes().into_iter();
        Ok(NumberVerdict {
            is_prime: verdict.is_prime,
            is_proved: verdict.is_proved(),
            has_res64: verdict.res64.is_some(),
            res64: verdict.res64.unwrap_or_default().0,
            divisor: verdict.divisor.unwrap_or(0),
            evidence: std::array::from_fn(|_| name.next().unwrap_or(0) as c_char),
        })
    })
}

/// Tests the number of an expression such as "3*2^20909+1", and proves it prime if its form allows.
/// `residue` is NULL, or as `--residue` on the command line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_test(
    session: Option<&Session>,
    verdict: Option<&mut MaybeUninit<NumberVerdict>>,
    expression: *const c_char,
    residue: *const c_char,
) -> Status {
    // SAFETY: the header asks this of every pointer.
    unsafe {
        judge(session, verdict, residue, |session| {
            session.evaluate(&given(text(expression, "expression")?, "expression")?.parse()?)
        })
    }
}

/// As residuum_test(), for a number in limbs. Of forms it sees only k*2^n + 1 and k*2^n - 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_test_limbs(
    session: Option<&Session>,
    verdict: Option<&mut MaybeUninit<NumberVerdict>>,
    number: *const u64,
    count: usize,
    residue: *const c_char,
) -> Status {
    let number = |session: &mut residuum::Session| {
        arrays!(number[count]);
        Number::new(number.value()?, session.calculator()?)
    };
    // SAFETY: the header asks this of every pointer.
    unsafe { judge(session, verdict, residue, number) }
}
