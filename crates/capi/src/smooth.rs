//! P−1 and ECM.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use residuum::factor::smooth::{Answer, Options};
use residuum::session::Result;

use crate::memory::{allocate_text, give, given};
use crate::primality::{Number, known_factors};
use crate::session::{Session, enter};
use crate::status::Status;

/// The bounds and limits of P-1 or ECM. A zero takes the default.
#[repr(C)]
pub struct Bounds {
    /// P-1 can choose both bounds. ECM needs `b1`, and its `b2` is 100 times that by default.
    pub b1: u64,
    pub b2: u64,
    /// Known factors, which are not reported again.
    pub factors: *const Number,
    pub factor_count: usize,
    /// The most bytes for stage 2 and for a batch of curves.
    pub memory: u64,
    /// For choosing P-1's bounds: how far trial factoring has gone, and the tests that a factor saves.
    pub bits_done: f64,
    pub tests_saved: f64,
    /// Whether P-1 keeps its finished stage 1 in the session's folder, for later runs to extend.
    pub keep_stage1: bool,
    /// Where stage 2 begins, if an earlier run has covered the primes up to there.
    pub b2_start: u64,
}

/// What P-1 or ECM found.
#[repr(C)]
pub struct Found {
    /// The new prime factors, ascending, as allocated decimal text with commas between. It may be empty.
    pub factors: *mut c_char,
    /// The bounds that were wholly covered.
    pub b1: u64,
    pub b2: u64,
    /// The curves that were tried, or the number of the one that found a factor, and then its sigma.
    pub curves: u64,
    pub sigma: u64,
    /// The chance that P-1 had with these bounds.
    pub probability: f64,
}

unsafe fn search(
    session: Option<&Session>,
    found: Option<&mut MaybeUninit<Found>>,
    bounds: Option<&Bounds>,
    work: impl FnOnce(&mut residuum::Session, Options) -> Result<Answer>,
) -> Status {
    give(found, "found", || {
        let bounds = given(bounds, "bounds")?;
        let [b1, b2, b2_start, memory] = [bounds.b1, bounds.b2, bounds.b2_start, bounds.memory]
            .map(|it| (it != 0).then_some(it));
        let [bits_done, tests_saved] =
            [bounds.bits_done, bounds.tests_saved].map(|it| (it != 0.0).then_some(it));
        // SAFETY: the header asks this of every pointer.
        let known_factors = unsafe { known_factors(bounds.factors, bounds.factor_count) }?;
        let keep_stage1 = bounds.keep_stage1;
        let options = Options {
            b1,
            b2,
            b2_start,
            known_factors,
            bits_done,
            tests_saved,
            memory,
            keep_stage1,
            ..Options::default()
        };
        let Answer { factors, b1, b2, curves, sigma, probability, .. } =
            work(&mut *enter(session)?, options)?;
        let factors =
            allocate_text(Vec::from_iter(factors.iter().map(ToString::to_string)).join(","))?;
        let (sigma, probability) = (sigma.unwrap_or(0), probability.unwrap_or(0.0));
        Ok(Found { factors, b1, b2, curves, sigma, probability })
    })
}

/// Searches 2^exponent - 1 for factors by P-1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_pm1(
    session: Option<&Session>,
    found: Option<&mut MaybeUninit<Found>>,
    exponent: u64,
    bounds: Option<&Bounds>,
) -> Status {
    // SAFETY: the header asks this of every pointer.
    unsafe { search(session, found, bounds, |session, options| session.pm1(exponent, options)) }
}

/// Searches 2^exponent - 1 for factors by ECM, on up to so many of Suyama's curves: from `sigma` up,
/// or at random if that is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ecm(
    session: Option<&Session>,
    found: Option<&mut MaybeUninit<Found>>,
    exponent: u64,
    bounds: Option<&Bounds>,
    curves: u64,
    sigma: u64,
) -> Status {
    let sigma = (sigma != 0).then_some(sigma);
    // SAFETY: the header asks this of every pointer.
    unsafe {
        search(session, found, bounds, |session, options| {
            session.ecm(exponent, curves, sigma, options)
        })
    }
}
