//! Faults in the device and in what is read from it.

use std::time::{Duration, Instant};

use dashu_int::UBig;
use residuum_dwt::Recovery;

use super::rig::{Call, Rig, clean_answer};
use super::{blamed, checked_jobs, single_chain, trials};
use crate::ring::Slot;
use crate::{Fault, Job, Load, ProofPower, Result};

const SLOTS: [Slot; 4] = [Slot::A, Slot::B, Slot::C, Slot::D];

/// Flips a bit of what a read returns, or else of the slot that the call wrote.
pub(super) fn flip(mut call: Call, bit: u64) -> Result<()> {
    let mask = UBig::ONE << bit as usize;
    match call.read {
        Some(value) => {
            *value ^= mask;
            Ok(())
        }
        None => call.change(call.slot, |value| value ^ mask),
    }
}

/// The number of calls that an undisturbed run makes to its ring.
pub(super) fn calls_in(job: &Job, proof: ProofPower) -> u64 {
    let mut rig = Rig::new(job, proof);
    rig.finish();
    rig.calls
}

#[test]
fn a_flipped_bit_never_gives_a_wrong_result_or_proof() {
    let cases = checked_jobs().map(|(job, proof)| {
        let calls = [calls_in(&job, ProofPower::AsBegun), calls_in(&job, proof)];
        (clean_answer(&job), calls, job, proof)
    });
    let (mut rollbacks, mut proofs) = (0, 0);
    for seed in trials() {
        let (answer, calls, job, proof) = &cases[seed as usize % cases.len()];
        let mut random = fastrand::Rng::with_seed(seed);
        // Half of the faults fall in the test itself, which makes few calls beside its proof.
        let calls = calls[usize::from(random.bool())];
        let at = random.u64(..calls);
        let (bit, idle_slot) = (random.u64(..job.exponent()), SLOTS.get(random.usize(..12)));
        let mut rig = Rig::new(job, *proof);
        rig.set_fault(move |mut call| match idle_slot {
            _ if call.number != at => Ok(()),
            Some(&slot) => call.change(slot, |value| value ^ (UBig::ONE << bit as usize)),
            None => flip(call, bit),
        });
        let outcome = rig.finish();
        assert_eq!(outcome.answer, *answer, "seed {seed}");
        rollbacks += u64::from(outcome.errors.gerbicz);
        proofs += u64::from(outcome.proof.is_some());
    }
    assert!(rollbacks > trials().end / 4, "only {rollbacks} flips were caught by the check");
    assert!(proofs > trials().end / 3, "only {proofs} proofs were made");
}

/// Every length of the short first block, and a fault after every call up to the last read.
#[test]
fn the_check_covers_both_ends_of_the_chain() {
    for squarings in [1, 2, 3, 16, 17, 23] {
        let job = Job::cert(61, &[5, 4, 3, 2, 1, 0, 7, 0], squarings).unwrap();
        let answer = clean_answer(&job);
        for at in 0..calls_in(&job, ProofPower::AsBegun) {
            let mut rig = Rig::new(&job, ProofPower::AsBegun);
            rig.set_fault(move |call| if call.number == at { flip(call, 9) } else { Ok(()) });
            let outcome = rig.finish();
            assert_eq!(outcome.answer, answer, "{squarings} squarings, call {at}");
            assert_eq!(outcome.errors.gerbicz, 1, "{squarings} squarings, call {at}");
        }
    }
}

#[test]
fn zeroed_memory_is_caught_wherever_it_strikes() {
    let jobs = [Job::ll(1009), Job::ll(1279), Job::ll(11), Job::prp(101, vec![])];
    for job in jobs.map(Result::unwrap).into_iter().chain([1009, 1279, 11].map(single_chain)) {
        let answer = clean_answer(&job);
        let mut caught = 0;
        for at in 0..calls_in(&job, ProofPower::AsBegun) {
            let mut rig = Rig::new(&job, ProofPower::AsBegun);
            rig.set_fault(move |mut call| {
                if call.number != at {
                    return Ok(());
                }
                call.read.iter_mut().for_each(|value| **value = UBig::ZERO);
                SLOTS.into_iter().try_for_each(|slot| call.change(slot, |_| UBig::ZERO))
            });
            let outcome = rig.finish();
            assert_eq!(outcome.answer.res64(), answer.res64(), "{job}, call {at}");
            caught += outcome.errors.total();
        }
        assert!(caught > 3, "{job}");
    }
}

/// A digit thrown far out of range fails the ring's watch on every try. The ring then either
/// moves to a plan that takes the damaged value, or gives up.
#[test]
fn damage_that_shows_as_round_off_is_rolled_back() {
    for job in [single_chain(1009), Job::ll(1009).unwrap(), Job::prp(1009, vec![]).unwrap()] {
        for gives_up in [false, true] {
            let mut rig = Rig::new(&job, ProofPower::AsBegun);
            rig.set_fault(move |call| {
                let (device, plan) = ("cpu".to_owned(), "a plan".to_owned());
                match call.number {
                    3 if gives_up => Err(residuum_dwt::Error::Faulty { device, plan }.into()),
                    3 => {
                        call.recoveries.push(Recovery::Replanned { roundoff: 0.5, plan });
                        flip(call, 40)
                    }
                    _ => Ok(()),
                }
            });
            let outcome = rig.finish();
            assert_eq!(outcome.answer.res64(), clean_answer(&job).res64(), "{job}");
            assert_eq!(outcome.errors.roundoff, 1, "{job}");
        }
    }
}

#[test]
fn a_repeated_failure_moves_to_a_safer_plan() {
    let job = Job::prp(1009, vec![]).unwrap();
    let mut rig = Rig::new(&job, ProofPower::AsBegun);
    rig.set_fault(|call| if call.safer_plans == 0 { flip(call, 3) } else { Ok(()) });
    let outcome = rig.finish();
    assert_eq!((outcome.answer, outcome.errors.gerbicz), (clean_answer(&job), 2));
    rig.assert_warned("moved to a safer plan");
}

#[test]
fn a_third_failure_stops_the_run_and_keeps_its_state() {
    let job = Job::prp(1009, vec![]).unwrap();
    let mut rig = Rig::new(&job, ProofPower::Exactly(4));
    rig.stop_at(600);
    rig.set_fault(|call| {
        let bit = call.number % 1009;
        flip(call, bit)
    });
    let error = rig.run().unwrap_err();
    assert!(matches!(blamed(&error), Fault::Gerbicz { .. }), "{error}");
    assert!(error.to_string().starts_with("cpu ("), "{error}");

    rig.set_fault(|_| Ok(()));
    let outcome = rig.finish();
    assert_eq!((outcome.answer, outcome.errors.gerbicz), (clean_answer(&job), 3));
    assert_eq!(outcome.proof.unwrap().power, 4);
}

#[test]
fn an_error_in_a_pending_checkpoint_is_caught_after_the_restart() {
    let job = Job::prp(1009, vec![]).unwrap();
    let mut rig = Rig::new(&job, ProofPower::AsBegun);
    rig.stop_at(400);
    rig.set_fault(|call| if call.number == 2 { flip(call, 77) } else { Ok(()) });
    rig.stop_at(401);
    assert_eq!(rig.files("verified.checkpoint").len(), 1);

    rig.set_fault(|_| Ok(()));
    let outcome = rig.finish();
    assert_eq!((outcome.answer, outcome.errors.gerbicz), (clean_answer(&job), 1));
    rig.assert_warned("going back to iteration 141");
}

#[test]
fn a_driver_error_leaves_the_checkpoints_whole() {
    let job = Job::prp(1009, vec![]).unwrap();
    let mut rig = Rig::new(&job, ProofPower::AsBegun).saving_often();
    rig.set_fault(|call| {
        let lost = residuum_dwt::Error::Lost { device: "cpu".to_owned() };
        if call.number < 30 { Ok(()) } else { Err(lost.into()) }
    });
    assert!(!rig.run().unwrap_err().is_bad_request());
    assert!(!rig.files(".checkpoint").is_empty());

    rig.set_fault(|_| Ok(()));
    assert_eq!(rig.finish().answer, clean_answer(&job));
    assert_eq!(rig.warnings, [""; 0]);
}

/// Sleeps never end early, so this bound holds on any machine.
#[test]
fn a_partial_load_rests_the_device() {
    let step = Duration::from_millis(10);
    let mut rig = Rig::new(&single_chain(127), ProofPower::AsBegun);
    rig.settings.load = Load::percent(10).unwrap();
    rig.set_fault(move |call| {
        // The first call loads the start value, and the second iterates.
        if call.number == 1 {
            std::thread::sleep(step);
        }
        Ok(())
    });
    let started = Instant::now();
    assert_eq!(rig.finish().answer.is_prime(), Some(true));
    assert!(started.elapsed() >= 9 * step);
}
