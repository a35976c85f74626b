//! Errors in a single LL chain, of which the Jacobi check sees half.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use dashu_int::UBig;
use num_bigint::BigUint;
use residuum_bigint::Error::{Product, TooLarge};
use residuum_dwt::Error::Faulty;

use super::faults::calls_in;
use super::rig::{Rig, clean_answer};
use super::{blamed, single_chain, trials};
use crate::jacobi::passes;
use crate::ring::Slot;
use crate::{Fault, ProofPower};

/// 2^1279 − 1 is prime, so Euler's criterion gives its symbols.
const P: u64 = 1279;

fn modulus() -> BigUint {
    (BigUint::from(1u8) << P) - 1u8
}

fn is_square(x: &BigUint) -> bool {
    x.modpow(&(modulus() >> 1), &modulus()) == BigUint::from(1u8)
}

fn term(iteration: u64) -> BigUint {
    (0..iteration).fold(BigUint::from(4u8), |x, _| (&x * &x + modulus() - 2u8) % modulus())
}

/// A wrong term x, for which x − 2 passes and x² − 4 does not.
fn late_failure() -> BigUint {
    let mut candidates = (10u32..).map(|offset| term(20) + offset);
    candidates.find(|x| !is_square(&(x - 2u8)) && !is_square(&(x + 2u8))).unwrap()
}

fn ours(x: &BigUint) -> UBig {
    UBig::from_le_bytes(&x.to_bytes_le())
}

/// A rig whose folder holds these checkpoints of one chain in format 1, oldest first.
fn with_checkpoints(checkpoints: &[(u64, BigUint, bool)]) -> Rig {
    let rig = Rig::new(&single_chain(P), ProofPower::AsBegun);
    std::fs::create_dir_all(rig.folder()).unwrap();
    for ((iteration, term, verified), serial) in checkpoints.iter().zip(1..) {
        let name =
            format!("{serial:06}-{}.checkpoint", if *verified { "verified" } else { "pending" });
        let header = serde_json::json!({
            "kind": "ll", "exponent": P, "iterations": P - 2, "iteration": iteration, "verified": verified,
            "shift": 0, "block_length": 0, "proof_power": 0, "elapsed_ms": 0,
            "errors": { "gerbicz": 0, "roundoff": 0, "zeroed": 0 },
        });
        std::fs::write(rig.folder().join(&name), [0; 16]).unwrap();
        rig.forge(&name, |bytes| {
            bytes.extend(format!("residuum checkpoint 1\n{header}\n").bytes());
            bytes.extend(crate::residue::to_bytes(&ours(term), P));
        });
    }
    rig
}

/// The test that goes on from those checkpoints, with one chain and with two.
fn either_way(checkpoints: &[(u64, BigUint, bool)]) -> [Rig; 2] {
    let mut rigs = [(); 2].map(|()| with_checkpoints(checkpoints));
    rigs[1].job.options.chains = None;
    rigs
}

#[test]
fn a_flipped_bit_is_caught_half_the_time_and_never_makes_a_false_prime() {
    let job = single_chain(1009);
    let (answer, calls) = (clean_answer(&job), calls_in(&job, ProofPower::AsBegun));
    let (mut caught, mut wrong) = (0, 0);
    for seed in trials() {
        let mut random = fastrand::Rng::with_seed(seed);
        let (at, bit) = (random.u64(..calls), random.u64(..job.exponent()));
        let mut rig = Rig::new(&job, ProofPower::AsBegun);
        rig.job.options.shift = Some(seed % job.exponent());
        rig.set_fault(move |mut call| match call.number == at {
            true => call.change(Slot::A, |value| value ^ (UBig::ONE << bit as usize)),
            false => Ok(()),
        });
        let outcome = rig.finish();
        assert_eq!(outcome.answer.is_prime(), Some(false), "seed {seed}");
        let is_wrong = outcome.answer.res64() != answer.res64();
        assert!(outcome.errors.jacobi == 0 || !is_wrong, "seed {seed}");
        caught += outcome.errors.total();
        wrong += u64::from(is_wrong);
    }
    let flips = trials().end;
    let _ = writeln!(std::io::stderr(), "LL, {flips} flips: {caught} caught, {wrong} wrong res64");
    assert!(4 * caught > caught + wrong, "{caught} caught, {wrong} wrong");
}

#[test]
fn a_bad_pending_checkpoint_gives_way_to_the_verified_one() {
    let rigs =
        |iteration| either_way(&[(300, term(300), true), (iteration, late_failure(), false)]);
    for mut rig in [500, P - 2].into_iter().flat_map(rigs) {
        let outcome = rig.finish();
        assert_eq!((outcome.answer.is_prime(), outcome.errors.jacobi), (Some(true), 1));
        rig.assert_warned("going back to iteration 300");
    }
}

#[test]
fn a_bad_checkpoint_that_claims_to_be_verified_is_set_aside() {
    for (older, newer, back_to) in
        [(term(300), 500, 300), (term(300), P - 2, 300), (late_failure(), 500, 0)]
    {
        for mut rig in either_way(&[(300, older, true), (newer, late_failure(), true)]) {
            assert_eq!(rig.finish().answer.is_prime(), Some(true));
            rig.assert_warned("it fails the Jacobi check");
            rig.assert_warned(&format!("going back to iteration {back_to}"));
            assert_eq!(rig.files(".damaged").len(), if back_to == 0 { 2 } else { 1 });
        }
    }
}

#[test]
fn a_state_that_fails_is_never_saved_as_verified() {
    let mut rig = Rig::new(&single_chain(P), ProofPower::AsBegun).saving_often();
    rig.job.options.shift = Some(0);
    let wrong = ours(&late_failure());
    rig.set_fault(move |mut call| call.change(Slot::A, |_| wrong.clone()));
    let error = rig.run().unwrap_err();
    assert!(matches!(blamed(&error), Fault::Jacobi { .. }), "{error}");

    rig.set_fault(|_| Ok(()));
    let outcome = rig.finish();
    assert_eq!((outcome.answer.is_prime(), outcome.errors.jacobi), (Some(true), 3));
    assert_eq!(rig.files(".damaged"), [""; 0]);
}

#[test]
fn a_second_error_does_not_hide_one_that_is_being_checked() {
    let mut rig = with_checkpoints(&[(300, term(300), true), (P - 3, late_failure(), false)]);
    let (second_error, last) = (ours(&term(20)), ours(&(late_failure().pow(2) % modulus() - 2u8)));
    rig.set_fault(move |mut call| {
        call.change(Slot::A, |x| if x == last { second_error.clone() } else { x })
    });
    assert_eq!(rig.finish().answer.is_prime(), Some(true));
}

#[test]
fn a_fault_that_returns_at_one_place_gets_three_tries_however_much_passes_before_it() {
    let mut rig = Rig::new(&single_chain(P), ProofPower::AsBegun).saving_often();
    rig.job.options.shift = Some(0);
    let wrong = ours(&late_failure());
    // Only the last term is zero.
    rig.set_fault(move |mut call| {
        call.change(Slot::A, |x| if x.is_zero() { wrong.clone() } else { x })
    });
    blamed(&rig.run().unwrap_err());
    rig.set_fault(|_| Ok(()));
    assert_eq!(rig.finish().errors.jacobi, 3);
}

/// Makes the first `count` checks end in `trouble`.
fn trouble_checks(rig: &mut Rig, count: u32, trouble: fn() -> residuum_bigint::Error) {
    let made = AtomicU32::new(0);
    rig.jacobi = Arc::new(move |state, exponent, is_cancelled| {
        match made.fetch_add(1, Ordering::Relaxed) < count {
            true => Err(trouble()),
            false => passes(state, exponent, is_cancelled),
        }
    });
}

#[test]
fn a_passing_lack_of_memory_lets_no_error_through() {
    let mut rig = with_checkpoints(&[(300, term(300), true), (500, late_failure(), false)]);
    trouble_checks(&mut rig, 2, || TooLarge { needed: 2, available: 1 });
    let outcome = rig.finish();
    assert_eq!((outcome.answer.is_prime(), outcome.errors.jacobi), (Some(true), 1));
}

#[test]
fn a_lasting_lack_of_memory_is_reported_once() {
    let mut rig = with_checkpoints(&[(300, term(300), true)]);
    trouble_checks(&mut rig, u32::MAX, || TooLarge { needed: 2, available: 1 });
    assert_eq!((rig.finish().answer.is_prime(), rig.warnings.len()), (Some(true), 1));
    rig.assert_warned("without the Jacobi check");
}

#[test]
fn a_check_that_goes_wrong_is_counted_and_blames_no_file() {
    let faulty = || Product(Faulty { device: "cpu".into(), plan: String::new() });
    for trouble in [faulty, || panic!("a flipped bit")] {
        let mut rig = with_checkpoints(&[(300, term(300), true)]);
        trouble_checks(&mut rig, 1, trouble);
        let outcome = rig.finish();
        assert_eq!((outcome.answer.is_prime(), outcome.errors.jacobi), (Some(true), 1));
        rig.assert_warned("going back to iteration 300");
    }
}
