//! Errors in an LL test with two chains, which sees them all.

use dashu_int::UBig;

use super::faults::{calls_in, flip};
use super::rig::{Rig, clean_answer};
use super::{blamed, single_chain, trials};
use crate::ring::Slot;
use crate::{Fault, Job, ProofPower};

#[test]
fn a_flipped_bit_never_gives_a_wrong_residue() {
    let jobs = [1009, 1279].map(|exponent| Job::ll(exponent).unwrap());
    let cases =
        jobs.map(|job| (clean_answer(&job).res64(), calls_in(&job, ProofPower::AsBegun), job));
    let mut caught = 0;
    for seed in trials() {
        let (res64, calls, job) = &cases[seed as usize % 2];
        let mut random = fastrand::Rng::with_seed(seed);
        let (at, bit) = (random.u64(..*calls), random.u64(..job.exponent()));
        let idle_slot = [Slot::A, Slot::B].get(random.usize(..6)).copied();
        let mut rig = Rig::new(job, ProofPower::AsBegun);
        rig.job.options.shift = Some(seed % job.exponent());
        rig.set_fault(move |mut call| match idle_slot {
            _ if call.number != at => Ok(()),
            Some(slot) => call.change(slot, |value| value ^ (UBig::ONE << bit as usize)),
            None => flip(call, bit),
        });
        let outcome = rig.finish();
        assert_eq!(outcome.answer.res64(), *res64, "seed {seed}");
        caught += outcome.errors.total();
    }
    assert!(caught > trials().end / 2, "only {caught} flips were caught");
}

#[test]
fn a_stuck_bit_changes_the_two_chains_differently() {
    let mut rig = Rig::new(&Job::ll(1279).unwrap(), ProofPower::AsBegun);
    rig.set_fault(|mut call| call.change(call.slot, |value| value | UBig::from(0xff00_u16)));
    assert!(matches!(blamed(&rig.run().unwrap_err()), Fault::Mismatch { .. }));
}

#[test]
fn a_test_can_change_its_number_of_chains_at_any_stop() {
    let mut rig = Rig::new(&single_chain(1279), ProofPower::AsBegun);
    rig.settings.deadline = Some(std::time::Instant::now());
    let mut stops = 0;
    while let Err(error) = rig.run() {
        assert!(error.is_stop() && stops < 2000, "{error}");
        stops += 1;
        rig.job = if stops % 2 == 1 { Job::ll(1279).unwrap() } else { single_chain(1279) };
    }
    assert!(stops >= 3);
    assert_eq!((rig.finish().answer.is_prime(), rig.warnings), (Some(true), vec![]));
}
