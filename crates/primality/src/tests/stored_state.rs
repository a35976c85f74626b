//! Stopping and resuming, and faults in the files between the two.

use std::fs;
use std::time::Instant;

use residuum_dwt::Engine;
use residuum_job::{ErrorClass, StoreError};

use super::rig::{Rig, clean_answer};
use super::{checked_jobs, single_chain, trials};
use crate::{Job, ProofPower};

fn prp_1009(power: u32) -> Rig {
    Rig::new(&Job::prp(1009, vec![]).unwrap(), ProofPower::Exactly(power))
}

#[test]
fn a_job_stopped_after_every_slice_ends_as_if_left_alone() {
    let ll = [Job::ll(1279).unwrap(), single_chain(1279)].map(|job| (job, ProofPower::AsBegun));
    for (job, proof) in checked_jobs().into_iter().chain(ll) {
        let [mut alone, mut rig] = [(); 2].map(|()| Rig::new(&job, proof));
        (alone.job.options.shift, rig.job.options.shift) = (Some(5), Some(5));
        rig.settings.deadline = Some(Instant::now());
        let mut stops = 0;
        while let Err(error) = rig.run() {
            assert!(error.is_stop(), "{error}");
            assert!(rig.files(".checkpoint").len() <= 4);
            stops += 1;
            rig.job.options.engine = Some(Engine::ON_CPU[stops % Engine::ON_CPU.len()]);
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
    rig.job.options.shift = Some(1);
    rig.stop_at(100);
    rig.stop_at(200);
    let newest = rig.files(".checkpoint").pop().unwrap();
    fs::write(rig.folder().join(&newest), "").unwrap();
    let mut alone = Rig::new(&job, ProofPower::AsBegun);
    alone.job.options.shift = Some(1);
    // A test begun afresh would end on another shift.
    rig.job.options.shift = Some(2);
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

/// Takes the job's name out of a file, as release 0.1 wrote it.
fn remove_name(rig: &Rig, file: &str) {
    rig.forge(file, |bytes| {
        let start = bytes.windows(6).position(|it| it == b"\"job\":").unwrap();
        let length = bytes[start..].iter().position(|&byte| byte == b',').unwrap();
        bytes.drain(start..=start + length);
    });
}

#[test]
fn no_file_of_another_job_is_believed() {
    let cert =
        |first: u8, squarings| Job::cert(61, &[first, 4, 3, 2, 1, 0, 7, 0], squarings).unwrap();
    let prp = |exponent, factors: &[u16]| {
        Job::prp(exponent, factors.iter().map(|&it| it.into()).collect()).unwrap()
    };
    // With each pair: whether the contents alone tell their files apart.
    let pairs = [
        (prp(131, &[]), prp(127, &[]), true),
        (Job::ll(127).unwrap(), prp(127, &[]), true),
        (prp(131, &[]), prp(131, &[263]), false),
        (cert(5, 90), cert(5, 91), true),
        (cert(5, 90), cert(6, 90), false),
    ];
    for (theirs, ours, is_told_apart) in pairs {
        for (is_finished, is_named) in [(true, true), (false, true), (true, false), (false, false)]
        {
            let is_cert_answer = is_finished && ours.kind() == crate::Kind::Cert;
            if !is_named && !is_told_apart && is_cert_answer {
                continue;
            }
            let [mut other, mut rig] =
                [&theirs, &ours].map(|job| Rig::new(job, ProofPower::Exactly(2)));
            other.stop_at(70);
            if is_finished {
                drop(other.run().unwrap());
            }
            let sealed = other.files("").into_iter().filter(|file| file != "verified-proof");
            sealed.filter(|_| !is_named).for_each(|file| remove_name(&other, &file));
            fs::create_dir(&rig.settings.dir).unwrap();
            fs::rename(other.folder(), rig.folder()).unwrap();

            let (outcome, expected) =
                (rig.finish(), Rig::new(&ours, ProofPower::Exactly(2)).finish());
            assert_eq!(
                (outcome.answer, outcome.proof),
                (expected.answer, expected.proof),
                "{theirs}, {ours}"
            );
            if is_named || is_told_apart || is_finished {
                rig.assert_warned("belongs to another job");
            }
        }
    }
}

/// A rig with two verified checkpoints and nothing else, and their names.
fn with_two_verified() -> (Rig, Vec<String>) {
    let mut rig = Rig::new(&Job::prp(2203, vec![]).unwrap(), ProofPower::AsBegun);
    rig.stop_at(300);
    rig.stop_at(600);
    rig.files("pending.checkpoint")
        .iter()
        .for_each(|it| fs::remove_file(rig.folder().join(it)).unwrap());
    let files = rig.files("");
    assert_eq!(files.len(), 2);
    (rig, files)
}

#[test]
fn a_wrong_verified_checkpoint_gives_way_to_the_one_before() {
    for bad in [1, 2] {
        let (mut rig, files) = with_two_verified();
        files.iter().rev().take(bad).for_each(|it| rig.forge(it, |bytes| bytes[500] ^= 4));
        assert_eq!(rig.finish().answer.is_prime(), Some(true));
        rig.assert_warned("it fails its check, while the device passes");
        rig.assert_warned(if bad == 1 { "back to iteration 271" } else { "back to iteration 0" });
        assert_eq!(
            rig.files(""),
            Vec::from_iter(files[2 - bad..].iter().map(|it| format!("{it}.damaged")))
        );
    }
}

#[test]
fn a_bad_device_costs_no_verified_checkpoint() {
    // The second fault is the same each time, as a damaged checkpoint's is.
    for step in [1, 0] {
        let (mut rig, files) = with_two_verified();
        rig.set_fault(move |call| {
            let bit = 7 + step * call.number;
            super::faults::flip(call, bit)
        });
        for _ in 0..2 {
            super::blamed(&rig.run().unwrap_err());
            assert_eq!(
                (rig.files("verified.checkpoint"), rig.files(".damaged")),
                (files.clone(), vec![])
            );
        }
    }
}

#[test]
fn a_bit_flipped_before_the_checksum_never_gives_a_wrong_result() {
    let jobs = checked_jobs().map(|(job, _)| job).into_iter().chain([Job::ll(1279).unwrap()]);
    let cases = Vec::from_iter(jobs.map(|job| (clean_answer(&job).describe(0), job)));
    for seed in trials() {
        let (answer, job) = &cases[seed as usize % cases.len()];
        let mut random = fastrand::Rng::with_seed(seed);
        let mut rig = Rig::new(job, ProofPower::AsBegun);
        rig.stop_at(random.u64(1..700));
        if random.u8(..4) == 0 {
            // As after a crash between the last checkpoint and the answer.
            drop(rig.run().unwrap());
            fs::remove_file(rig.folder().join("answer")).unwrap();
        }
        let file = rig.files(".checkpoint").pop().unwrap();
        rig.forge(&file, |bytes| {
            let at = random.usize("residuum checkpoint 2".len()..bytes.len());
            bytes[at] ^= 1 << random.u8(..8);
        });
        assert_eq!(rig.finish().answer.describe(0), *answer, "seed {seed}");
    }
}

#[test]
fn no_wrong_digit_in_a_header_gives_a_wrong_result() {
    for job in [Job::ll(521), Job::prp(521, vec![])].map(Result::unwrap) {
        for index in 0.. {
            let mut rig = Rig::new(&job, ProofPower::AsBegun);
            rig.stop_at(100);
            let mut is_past_the_end = false;
            rig.forge(&rig.files(".checkpoint").pop().unwrap(), |bytes| {
                let header = bytes.split_mut(|&byte| byte == b'\n').nth(1).unwrap();
                let digit = header.iter_mut().filter(|byte| byte.is_ascii_digit()).nth(index);
                is_past_the_end = digit.map(|digit| *digit ^= 1).is_none();
            });
            assert_eq!(rig.finish().answer.is_prime(), Some(true), "{job}, digit {index}");
            if is_past_the_end {
                break;
            }
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_proof_is_released_to_another_disk() {
    let (mut rig, elsewhere) = (prp_1009(4), tempfile::tempdir_in("/dev/shm").unwrap());
    let released = rig.run().unwrap().release_proof(elsewhere.path()).unwrap().unwrap();
    assert_eq!((fs::read(released).unwrap().len(), rig.files("proof").len()), (688, 0));
}

#[test]
fn a_checkpoint_from_a_newer_release_is_left_alone() {
    let mut rig = prp_1009(0);
    rig.stop_at(1);
    let content = "residuum checkpoint 3\nanything";
    let sealed = format!("{content}\ncrc32 {:08x}\n", crc32fast::hash(content.as_bytes()));
    fs::write(rig.folder().join("000002-verified.checkpoint"), sealed).unwrap();
    assert!(matches!(
        rig.run().unwrap_err().downcast_ref(),
        Some(StoreError::NewerFormat { version: 3, .. })
    ));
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
        rig.job.options.proof = asked;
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
    rig.job.options.proof = ProofPower::Exactly(2);
    assert_eq!(rig.finish().proof.unwrap().power, 2);
    assert_eq!(rig.files(""), [""; 0]);
}

#[test]
fn a_recorded_proof_is_released_beside_another_of_its_name() {
    let mut rig = prp_1009(2);
    rig.stop_at(1);
    let outcome = rig.run().unwrap().outcome().clone();

    let proofs = rig.settings.dir.join("proof");
    fs::create_dir(&proofs).unwrap();
    fs::write(proofs.join("1009-2.proof"), "someone else's").unwrap();
    let finished = rig.run().unwrap();
    assert_eq!((finished.outcome(), rig.calls), (&outcome, 0));
    let released = finished.release_proof(&proofs).unwrap().unwrap();
    assert!(released.ends_with(format!("1009-2-{}.proof", outcome.proof.unwrap().md5)));
    assert_eq!(fs::read(proofs.join("1009-2.proof")).unwrap(), b"someone else's");
    finished.discard().unwrap();
    assert!(!rig.folder().exists());
}

#[test]
fn one_run_at_a_time_has_a_folder() {
    let mut rig = prp_1009(2);
    let holder = rig.run().unwrap();
    assert!(matches!(rig.run().unwrap_err().downcast_ref(), Some(StoreError::Busy { .. })));
    assert!(
        matches!(rig.run().unwrap_err().downcast_ref(), Some(StoreError::Busy { .. })),
        "a refused run must leave the lock"
    );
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

    rig.job.options.proof = ProofPower::Exactly(3);
    rig.stop_at(600);
    let repeat = rig.files("");
    rig.job.options.proof = ProofPower::AsBegun;
    let recalled = rig.run().unwrap();
    assert_eq!((recalled.outcome(), rig.calls), (&outcome, 0));
    recalled.keep_answer().unwrap();
    assert_eq!(rig.files(""), repeat);

    rig.job.options.proof = ProofPower::Exactly(3);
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
    assert_eq!(error.class(), ErrorClass::Storage, "{error}");
}
