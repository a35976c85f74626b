//! Stopping and resuming, and faults in the files between the two.

use std::fs;
use std::time::Instant;

use residuum_dwt::Engine;

use super::rig::{Rig, clean_answer};
use super::{checked_jobs, trials};
use crate::{Error, Finished, Job, ProofPower, Silent};

fn prp_1009(power: u32) -> Rig {
    Rig::new(&Job::prp(1009, vec![]).unwrap(), ProofPower::Exactly(power))
}

#[test]
fn a_job_stopped_after_every_slice_ends_as_if_left_alone() {
    let ll = (Job::ll(1279).unwrap(), ProofPower::AsBegun);
    for (job, proof) in checked_jobs().into_iter().chain([ll]) {
        let [mut alone, mut rig] = [(); 2].map(|()| Rig::new(&job, proof));
        (alone.settings.shift, rig.settings.shift) = (Some(5), Some(5));
        rig.settings.deadline = Some(Instant::now());
        let mut stops = 0;
        while let Err(error) = rig.run() {
            assert!(matches!(error, Error::Stopped), "{error}");
            assert!(rig.files(".checkpoint").len() <= 4);
            stops += 1;
            rig.settings.engine = Some(Engine::ALL[stops % Engine::ALL.len()]);
        }
        assert!(stops >= 3, "{job}");
        let (expected, outcome) = (alone.finish(), rig.finish());
        assert_eq!((outcome.answer, outcome.proof), (expected.answer, expected.proof));
        assert_eq!(rig.warnings, [""; 0]);
    }
}

#[test]
fn a_flipped_bit_in_any_file_never_gives_a_wrong_result_or_proof() {
    let cases = checked_jobs().map(|(job, proof)| (clean_answer(&job), job, proof));
    let mut named = 0;
    for seed in trials() {
        let (answer, job, proof) = &cases[seed as usize % cases.len()];
        let mut random = fastrand::Rng::with_seed(seed);
        let mut rig = Rig::new(job, *proof);
        rig.stop_at(random.u64(1..300));
        if random.u8(..4) == 0 {
            // As after a crash between the answer and the release of the proof.
            drop(rig.run().unwrap());
        } else {
            rig.stop_at(random.u64(400..700));
        }
        let mut files = rig.files("");
        if files.contains(&"answer".to_owned()) {
            files.retain(|file| ["answer", "verified-proof"].contains(&file.as_str()));
        }
        let file = random.choice(files).unwrap();
        rig.flip_bit(&file, random.u32(..) as usize);

        assert_eq!(rig.finish().answer, *answer, "seed {seed}");
        let kept = rig.files("");
        if !kept.is_empty() {
            assert_eq!(kept, [format!("{file}.damaged")], "seed {seed}");
            rig.assert_warned(&file);
            named += 1;
        } else {
            assert!(file.ends_with(".checkpoint"), "seed {seed}: {file} is always read");
        }
    }
    assert!(named > trials().end / 2, "only {named} damaged files were read");
}

#[test]
fn the_last_verified_state_outlives_any_number_of_pending_ones() {
    let mut rig = prp_1009(0);
    rig.stop_at(200);
    let verified = rig.files("verified.checkpoint");
    for iteration in [250, 320, 380, 440] {
        rig.stop_at(iteration);
    }
    assert_eq!((verified.len(), rig.files("pending.checkpoint").len()), (1, 2));
    assert_eq!(rig.files("verified.checkpoint"), verified);
}

#[test]
fn a_truncated_checkpoint_gives_way_to_the_older_one() {
    let job = Job::ll(1009).unwrap();
    let mut rig = Rig::new(&job, ProofPower::AsBegun);
    rig.settings.shift = Some(1);
    rig.stop_at(100);
    rig.stop_at(200);
    let newest = rig.files(".checkpoint").pop().unwrap();
    fs::write(rig.folder().join(&newest), "").unwrap();
    let mut alone = Rig::new(&job, ProofPower::AsBegun);
    alone.settings.shift = Some(1);
    // A test begun afresh would end on another shift.
    rig.settings.shift = Some(2);
    assert_eq!(rig.finish().answer, alone.finish().answer);
    rig.assert_warned(&format!("{newest} is damaged"));
}

#[test]
fn a_checkpoint_of_another_job_is_not_used() {
    let mut other = Rig::new(&Job::prp(1013, vec![]).unwrap(), ProofPower::AsBegun);
    other.stop_at(1);
    let mut rig = prp_1009(0);
    fs::create_dir(&rig.settings.dir).unwrap();
    fs::rename(other.folder(), rig.folder()).unwrap();
    assert_eq!(rig.finish().answer, clean_answer(&rig.job));
    rig.assert_warned("belongs to another job");
}

#[test]
fn a_checkpoint_from_a_newer_release_is_left_alone() {
    let mut rig = prp_1009(0);
    rig.stop_at(1);
    let content = "residuum checkpoint 2\nanything";
    let sealed = format!("{content}\ncrc32 {:08x}\n", crc32fast::hash(content.as_bytes()));
    fs::write(rig.folder().join("000002-verified.checkpoint"), sealed).unwrap();
    assert!(matches!(rig.run(), Err(Error::NewerFormat { version: 2, .. })));
    assert_eq!(rig.files("").len(), 2);
}

#[test]
fn a_lost_residue_lowers_the_proof_power() {
    // The spans of 1009 are 505, 253, 127 and 64.
    for (iteration, power) in [(64, 3), (505 + 127, 2), (253, 1), (505, 0)] {
        let expected = prp_1009(power).finish();
        for is_deleted in [false, true] {
            let mut rig = prp_1009(4);
            rig.stop_at(700);
            let file = format!("{iteration}.residue");
            match is_deleted {
                true => fs::remove_file(rig.folder().join(&file)).unwrap(),
                false => rig.flip_bit(&file, 800),
            }
            let outcome = rig.finish();
            assert_eq!((&outcome.answer, &outcome.proof), (&expected.answer, &expected.proof));
            rig.assert_warned(if power == 0 { "no proof" } else { "power lowered from 4" });
        }
    }
}

#[test]
fn a_test_begun_with_a_proof_keeps_it_unless_told_otherwise() {
    for (asked, power) in [(ProofPower::AsBegun, Some(3)), (ProofPower::Exactly(0), None)] {
        let mut rig = prp_1009(3);
        rig.stop_at(300);
        rig.settings.proof = asked;
        assert_eq!(rig.finish().proof.map(|proof| proof.power), power);
    }
}

#[test]
fn a_run_that_saved_keeps_its_answer_and_nothing_else() {
    let mut rig = prp_1009(0).saving_often();
    let finished = rig.run().unwrap();
    let outcome = finished.outcome().clone();
    assert!(!rig.files(".checkpoint").is_empty());
    finished.keep_answer().unwrap();
    assert_eq!(rig.files(""), ["answer"]);

    assert_eq!(*rig.run().unwrap().outcome(), outcome);
    assert_eq!(rig.calls, 0);
    // The answer does not stand in for a proof.
    rig.settings.proof = ProofPower::Exactly(2);
    assert_eq!(rig.finish().proof.unwrap().power, 2);
    assert_eq!(rig.files(""), [""; 0]);
}

#[test]
fn a_recorded_job_can_be_completed_from_its_folder_alone() {
    let mut rig = prp_1009(2);
    rig.settings.always_record = true;
    let outcome = rig.run().unwrap().outcome().clone();

    let proofs = rig.settings.dir.join("proof");
    fs::create_dir(&proofs).unwrap();
    fs::write(proofs.join("1009-2.proof"), "someone else's").unwrap();
    let finished = Finished::reopen(&rig.folder(), &mut Silent).unwrap().unwrap();
    assert_eq!(*finished.outcome(), outcome);
    let released = finished.release_proof(&proofs).unwrap().unwrap();
    assert!(released.ends_with(format!("1009-2-{}.proof", outcome.proof.unwrap().md5)));
    assert_eq!(fs::read(proofs.join("1009-2.proof")).unwrap(), b"someone else's");
    finished.discard().unwrap();
    assert!(Finished::reopen(&rig.folder(), &mut Silent).unwrap().is_none());
}

#[test]
fn one_run_at_a_time_has_a_folder() {
    let mut rig = prp_1009(2);
    let holder = rig.run().unwrap();
    assert!(matches!(rig.run(), Err(Error::Busy { .. })));
    assert!(matches!(rig.run(), Err(Error::Busy { .. })), "a refused run must leave the lock");
    holder.discard().unwrap();
    assert!(!rig.settings.dir.exists());
    assert!(rig.finish().proof.is_some());
}

#[test]
fn asking_for_a_proof_later_loses_neither_the_answer_nor_the_repeat() {
    let mut rig = prp_1009(0);
    rig.stop_at(300);
    let finished = rig.run().unwrap();
    let outcome = finished.outcome().clone();
    finished.keep_answer().unwrap();

    rig.settings.proof = ProofPower::Exactly(3);
    rig.stop_at(600);
    let repeat = rig.files("");
    rig.settings.proof = ProofPower::AsBegun;
    let recalled = rig.run().unwrap();
    assert_eq!((recalled.outcome(), rig.calls), (&outcome, 0));
    recalled.keep_answer().unwrap();
    assert_eq!(rig.files(""), repeat);

    rig.settings.proof = ProofPower::Exactly(3);
    let repeated = rig.finish();
    assert_eq!((repeated.answer, repeated.proof.unwrap().power), (outcome.answer, 3));
}

#[cfg(unix)]
#[test]
fn a_folder_deleted_during_the_run_is_made_again() {
    let mut rig = prp_1009(0);
    rig.stop_at(300);
    let dir = rig.settings.dir.clone();
    rig.set_fault(move |call| {
        if call.number == 2 {
            fs::remove_dir_all(&dir).unwrap();
        }
        Ok(())
    });
    rig.stop_at(301);
    assert_eq!(rig.files(""), ["000001-verified.checkpoint", "000002-pending.checkpoint"]);

    rig.set_fault(|_| Ok(()));
    assert_eq!(rig.finish().answer, clean_answer(&rig.job));
}

#[test]
fn a_stop_with_nowhere_to_save_is_a_failed_run() {
    let mut rig = prp_1009(0);
    let dir = rig.settings.dir.clone();
    rig.set_fault(move |_| {
        fs::write(&dir, "a file in the folder's place").unwrap();
        Ok(())
    });
    let error = rig.run_until(300);
    assert!(matches!(error, Error::Io { .. }) && !error.is_bad_request(), "{error}");
}
