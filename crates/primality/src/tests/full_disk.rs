//! A disk that fills up.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use residuum_job::{Disk, ErrorClass, files};

use super::rig::{Rig, clean_answer};
use crate::{Job, ProofPower, Settings, TestError};

/// Holds `capacity` bytes in a folder, and says that it has `claimed` free.
#[derive(Debug)]
struct SmallDisk {
    capacity: u64,
    claimed: u64,
}

fn bytes_in(folder: &Path) -> u64 {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
}

impl Disk for SmallDisk {
    fn write(&self, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
        if bytes_in(path.parent().unwrap()) + parts.concat().len() as u64 > self.capacity {
            return Err(ErrorKind::StorageFull.into());
        }
        files::replace(path, parts)
    }

    fn available(&self, _: &Path) -> io::Result<u64> {
        Ok(self.claimed)
    }
}

/// A disk that another program fills after the run has looked at it.
fn filling(capacity: u64) -> Arc<dyn Disk> {
    Arc::new(SmallDisk { capacity, claimed: u64::MAX })
}

fn prp_9941(proof: ProofPower) -> Rig {
    Rig::new(&Job::prp(9941, vec![]).unwrap(), proof)
}

#[test]
fn a_run_that_cannot_save_says_what_to_free_and_still_answers() {
    let mut rig = prp_9941(ProofPower::AsBegun).saving_often();
    rig.settings.disk = filling(0);
    assert_eq!(rig.finish().answer.is_prime(), Some(true));
    rig.assert_warned("the disk is full: free 2.8 kB");
}

#[test]
fn a_stop_that_cannot_save_is_a_failure_and_keeps_the_older_state() {
    let mut rig = prp_9941(ProofPower::AsBegun);
    rig.stop_at(3000);
    let before = rig.files("");
    rig.settings.disk = filling(0);
    assert_eq!(rig.run_until(3300).class(), ErrorClass::DiskFull);
    assert_eq!(rig.files(""), before);

    rig.settings.disk = Settings::default().disk;
    assert_eq!(rig.finish().answer.is_prime(), Some(true));
}

#[test]
fn a_spare_checkpoint_makes_room_for_a_new_one() {
    let mut rig = prp_9941(ProofPower::AsBegun);
    rig.stop_at(3000);
    rig.stop_at(3100);
    rig.settings.disk = filling(bytes_in(&rig.folder()) + 100);
    rig.stop_at(3300);
    let kept = ["000001-verified", "000003-pending", "000004-pending"];
    assert_eq!(rig.files(""), kept.map(|name| format!("{name}.checkpoint")));
}

#[test]
fn checkpoints_stay_while_the_answer_cannot_be_recorded() {
    let mut rig = prp_9941(ProofPower::AsBegun);
    rig.stop_at(9000);
    rig.settings.disk = filling(0);
    rig.run().unwrap().keep_answer().unwrap();
    assert!(!rig.files("verified.checkpoint").is_empty());
}

#[test]
fn a_filling_disk_costs_proof_power_and_never_the_answer() {
    let job = Job::prp(1009, vec![]).unwrap();
    let answer = clean_answer(&job);
    // A saved residue takes about 200 bytes.
    let powers = [0, 700, 1700, 3300, 7000].map(|capacity| {
        let mut rig = Rig::new(&job, ProofPower::Exactly(5));
        rig.settings.disk = filling(capacity);
        let outcome = rig.finish();
        assert_eq!(outcome.answer, answer);
        assert_eq!(rig.warnings.iter().any(|it| it.contains("the disk is full")), capacity < 7000);
        outcome.proof.map_or(0, |proof| proof.power)
    });
    assert_eq!(powers, [0, 2, 3, 4, 5]);
}

#[test]
fn the_power_is_chosen_to_suit_the_free_disk() {
    let power_with = |claimed, asked| {
        let mut rig = prp_9941(asked);
        rig.settings.disk = Arc::new(SmallDisk { capacity: u64::MAX, claimed });
        rig.run().map(|finished| finished.outcome().proof.as_ref().map(|proof| proof.power))
    };
    assert_eq!(power_with(1 << 30, ProofPower::Auto).unwrap(), Some(3));
    assert_eq!(power_with(42_000, ProofPower::Auto).unwrap(), Some(2));
    assert_eq!(power_with(1000, ProofPower::Auto).unwrap(), None);
    let refused = power_with(1000, ProofPower::Exactly(3));
    assert!(matches!(refused.unwrap_err().downcast_ref(), Some(TestError::NoRoomForProof { .. })));
}

#[test]
fn jobs_side_by_side_share_half_of_the_disk() {
    let mut rig = prp_9941(ProofPower::Auto);
    rig.job.options.other_jobs_on_disk = 3;
    rig.settings.disk = Arc::new(SmallDisk { capacity: u64::MAX, claimed: 4 * 42_000 });
    assert_eq!(rig.finish().proof.unwrap().power, 2);
}

/// Fails its first writes, as a network share may for a while.
#[derive(Debug)]
struct Outage(AtomicUsize);

impl Disk for Outage {
    fn write(&self, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
        match self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1))
        {
            Ok(_) => Err(ErrorKind::HostUnreachable.into()),
            Err(_) => files::replace(path, parts),
        }
    }
}

#[test]
fn a_passing_failure_to_write_costs_no_proof_power() {
    for (failures, power) in [(9, Some(5)), (usize::MAX, None)] {
        let mut rig = Rig::new(&Job::prp(1009, vec![]).unwrap(), ProofPower::Exactly(5));
        rig.settings.disk = Arc::new(Outage(failures.into()));
        assert_eq!(rig.finish().proof.map(|proof| proof.power), power);
    }
}

/// Has room for verified checkpoints alone, and counts them.
#[derive(Debug, Default)]
struct NoRoomForPending(AtomicUsize);

impl Disk for NoRoomForPending {
    fn write(&self, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
        if !path.to_string_lossy().ends_with("verified.checkpoint") {
            return Err(ErrorKind::StorageFull.into());
        }
        self.0.fetch_add(1, Ordering::Relaxed);
        files::replace(path, parts)
    }
}

#[test]
fn a_failed_save_never_puts_an_older_state_above_the_furthest() {
    let mut rig = prp_9941(ProofPower::AsBegun);
    rig.stop_at(3000);
    let (furthest, disk) = (rig.files("").pop().unwrap(), Arc::new(NoRoomForPending::default()));
    (rig.settings.disk, rig.settings.save_every) = (disk.clone(), Duration::ZERO);
    assert_eq!(rig.run_until(3001).class(), ErrorClass::DiskFull);
    assert_eq!((rig.files("").pop().unwrap(), disk.0.load(Ordering::Relaxed)), (furthest, 0));
}
