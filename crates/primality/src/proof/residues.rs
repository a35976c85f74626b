//! The residues that a test saves for its proof, and the power that they allow.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;

use bytesize::ByteSize;
use dashu_int::UBig;
use residuum_job::{ErrorClass, Folder, Format, Reporter, Watcher};
use serde::{Deserialize, Serialize};

use super::{Extent, MAX_PROOF_POWER, spans};
use crate::checkpoint::Checkpoint;
use crate::import::PeerResidues;
use crate::{Job, ProofPower, Result, TestError, residue};

const FORMAT: Format = Format { name: "proof-residue", version: 1 };
/// Room for five checkpoints of two residues each: four kept and one being written.
const CHECKPOINT_RESIDUES: u64 = 10;

#[derive(PartialEq, Serialize, Deserialize)]
struct Header {
    exponent: u64,
    iteration: u64,
}

/// The iterations at which a proof of some power needs the residue.
#[derive(Default)]
pub(crate) struct ProofResidues {
    pub(crate) extent: Extent,
    power: u32,
    points: BTreeSet<u64>,
}

impl ProofResidues {
    /// Every non-empty sum of distinct spans. The points of a lower power are among them.
    pub(crate) fn new(extent: Extent, power: u32) -> Self {
        let mut sums = vec![extent.first];
        for span in spans(extent.squarings).take(power as usize) {
            sums = sums.into_iter().flat_map(|sum| [sum, sum + span]).collect();
        }
        Self { extent, power, points: sums.into_iter().skip(1).collect() }
    }

    /// Refuses a power so high that its points would pass the end of the test.
    pub(crate) fn check_power(extent: Extent, power: u32) -> Result<()> {
        let (exponent, most) = (extent.squarings, highest_power(extent.squarings));
        if power > most {
            Err(TestError::BadProofPower { exponent, power, most }.into())
        } else {
            Ok(())
        }
    }

    /// Settles the power for a run that starts afresh or from `resumed`.
    pub(crate) fn plan(
        job: &Job,
        resumed: Option<&Checkpoint>,
        folder: &Folder,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let (extent, jobs) = (job.extent(), job.options.other_jobs_on_disk as u64 + 1);
        let exponent = extent.bits;
        let begun = resumed.map_or(0, |it| it.proof_power.min(highest_power(extent.squarings)));
        let power = match job.proof_power() {
            ProofPower::Exactly(power) => power,
            ProofPower::Auto if begun == 0 => affordable_power(extent, jobs, folder, watcher)?,
            ProofPower::Auto | ProofPower::AsBegun => begun,
        };
        let mut residues = Self::new(extent, power);

        if let Some(checkpoint) = resumed {
            residues.fall_to_saved(checkpoint.state.iteration, folder, watcher)?;
        } else if power > 0 {
            let (needed, available) = (disk_needed(exponent, power), folder.available_bytes()?);
            if needed > available {
                let folder = folder.path().to_owned();
                return Err(TestError::NoRoomForProof { power, folder, needed, available }.into());
            }
        }
        if let power @ 1.. = residues.power {
            let bytes = ByteSize(disk_needed(exponent, power)).display().si();
            watcher
                .note(format_args!("keeping up to {bytes} on disk for a proof of power {power}"));
        }
        Ok(residues)
    }

    /// Copies another program's residues up to `iteration`, for the highest power that they and the
    /// disk allow, and gives that power.
    pub(crate) fn import(
        job: &Job,
        iteration: u64,
        theirs: Result<Box<dyn PeerResidues>, &str>,
        folder: &Folder,
        reporter: &mut Reporter,
    ) -> Result<u32> {
        let (exponent, watcher) = (job.exponent(), reporter.watcher);
        let (wished, theirs) = match (job.proof_power(), theirs) {
            (ProofPower::Exactly(0), _) => return Ok(0),
            (_, Err(reason)) => {
                warn_of_lowering(1, 0, &reason, watcher);
                return Ok(0);
            }
            (ProofPower::Exactly(power), Ok(theirs)) => (power, theirs),
            (_, Ok(theirs)) => (theirs.power().unwrap_or(ideal_power(exponent)), theirs),
        };
        let has_all = |it: &Self| it.points.range(..=iteration).all(|&at| theirs.has(at));
        let powers = (1..=wished.min(highest_power(exponent))).rev();
        let Some(mut residues) = powers.map(|power| Self::new(job.extent(), power)).find(has_all)
        else {
            warn_of_lowering(1, 0, &"the other program has not kept its residues", watcher);
            return Ok(0);
        };
        let (available, no_room) = (folder.available_bytes()?, "the disk has no room for more");
        residues.fall_until(|it| disk_needed(exponent, it.power) <= available, &no_room, watcher);

        reporter.begin_finishing("copying the proof's residues");
        let mut copied = 0;
        while let Some(point) = residues.next_point(copied).filter(|&point| point <= iteration) {
            match theirs.read(point) {
                Ok(value) => Self::save(folder, exponent, point, &value)?,
                Err(reason) => residues.lose(point, &reason, watcher),
            }
            copied = point;
            reporter.advance_to(point as f64 / iteration as f64);
            reporter.report()?;
        }
        Ok(residues.power)
    }

    /// 0 if there is to be no proof.
    pub(crate) fn power(&self) -> u32 {
        self.power
    }

    pub(crate) fn next_point(&self, iteration: u64) -> Option<u64> {
        self.points.range(iteration + 1..).next().copied()
    }

    pub(crate) fn is_named(file: &str) -> bool {
        iteration_of(file).is_some()
    }

    pub(crate) fn save(folder: &Folder, exponent: u64, iteration: u64, value: &UBig) -> Result<()> {
        let body = residue::to_bytes(value, exponent);
        FORMAT.save(folder, &name(iteration), &Header { exponent, iteration }, &body)
    }

    /// The saved residue. If it is missing or damaged, the power falls until it is not needed.
    pub(crate) fn load(
        &mut self,
        iteration: u64,
        folder: &Folder,
        watcher: &dyn Watcher,
    ) -> Result<Option<UBig>> {
        let exponent = self.extent.bits;
        let value = FORMAT.load(folder, &name(iteration), watcher, |header: Header, body| {
            if header != (Header { exponent, iteration }) {
                return Err("it belongs to another test or iteration");
            }
            residue::from_bytes(body, exponent).ok_or("its residue is malformed")
        })?;
        if value.is_none() {
            self.lose(iteration, &format!("{} is lost", name(iteration)), watcher);
        }
        Ok(value)
    }

    /// Falls to the highest power that does without the residue at `iteration`.
    pub(crate) fn lose(&mut self, iteration: u64, reason: &dyn Display, watcher: &dyn Watcher) {
        self.fall_until(|lower| !lower.needs(iteration), reason, watcher);
    }

    /// Falls by one step.
    pub(crate) fn lower(&mut self, reason: &dyn Display, watcher: &dyn Watcher) {
        let from = self.power;
        self.fall_until(|lower| lower.power < from, reason, watcher);
    }

    /// Saves a residue that could not be saved before. On a full disk, each step down frees half of the residues'
    /// disk, which costs the proof far less than the loss of one residue can.
    pub(crate) fn save_by_making_room(
        &mut self,
        iteration: u64,
        value: &UBig,
        folder: &Folder,
        watcher: &dyn Watcher,
    ) -> Result<()> {
        loop {
            // What cannot be deleted shows as a lack of room.
            let _ =
                folder.remove_where(|file| iteration_of(file).is_some_and(|at| !self.needs(at)));
            if !self.needs(iteration) {
                return Ok(());
            }
            match Self::save(folder, self.extent.bits, iteration, value) {
                Err(error) if error.class() == ErrorClass::DiskFull => self.lower(&error, watcher),
                saved => return saved,
            }
        }
    }

    fn needs(&self, iteration: u64) -> bool {
        self.points.contains(&iteration)
    }

    /// Falls to the highest power whose residues up to `iteration` are all in the folder.
    fn fall_to_saved(
        &mut self,
        iteration: u64,
        folder: &Folder,
        watcher: &dyn Watcher,
    ) -> Result<()> {
        let saved: HashSet<_> = folder.names()?.iter().filter_map(|it| iteration_of(it)).collect();
        let first_missing =
            |it: &Self| it.points.range(..=iteration).copied().find(|at| !saved.contains(at));
        if let Some(missing) = first_missing(self) {
            let reason = format!(
                "the test has passed iteration {missing} without keeping a residue that the proof \
                 needs ({}); only a test begun again can make it",
                name(missing)
            );
            self.fall_until(|lower| first_missing(lower).is_none(), &reason, watcher);
        }
        Ok(())
    }

    fn fall_until(
        &mut self,
        will_do: impl Fn(&Self) -> bool,
        reason: &dyn Display,
        watcher: &dyn Watcher,
    ) {
        let from = self.power;
        while self.power > 0 && !will_do(self) {
            *self = Self::new(self.extent, self.power - 1);
        }
        if self.power < from {
            warn_of_lowering(from, self.power, reason, watcher);
        }
    }
}

/// Says that the proof will have a lower power than planned; 0 means no proof.
pub(crate) fn warn_of_lowering(from: u32, to: u32, reason: &dyn Display, watcher: &dyn Watcher) {
    match to {
        0 => watcher.warn(format_args!("there will be no proof: {reason}")),
        _ => watcher.warn(format_args!("proof power lowered from {from} to {to}: {reason}")),
    }
}

fn name(iteration: u64) -> String {
    format!("{iteration}.residue")
}

fn iteration_of(file: &str) -> Option<u64> {
    file.strip_suffix(".residue")?.parse().ok()
}

/// Spans are rounded up, so for a small exponent their sum soon reaches it.
fn highest_power(exponent: u64) -> u32 {
    let fits = |&power: &u32| spans(exponent).take(power as usize).sum::<u64>() < exponent;
    (1..=MAX_PROOF_POWER).take_while(fits).count() as u32
}

/// 10 from p = 60 million, and one more for each factor of 4, as other GIMPS programs choose.
/// That balances the work of building a proof against the work of certifying it.
pub(crate) fn ideal_power(exponent: u64) -> u32 {
    let power = 10.0 + (exponent as f64 / 60e6).log2() / 2.0;
    (power as u32).clamp(1, 13).min(highest_power(exponent))
}

/// The ideal power, or a lower one with which so many `jobs` leave half of the free disk to others.
fn affordable_power(
    Extent { squarings, bits: exponent, .. }: Extent,
    jobs: u64,
    folder: &Folder,
    watcher: &dyn Watcher,
) -> Result<u32> {
    let (ideal, budget) = (ideal_power(squarings), folder.available_bytes()? / 2 / jobs);
    let power = (1..=ideal).rfind(|&power| disk_needed(exponent, power) <= budget).unwrap_or(0);
    if power < ideal {
        let wanted =
            ByteSize((2 * disk_needed(exponent, ideal)).saturating_mul(jobs)).display().si();
        let reason = format!("power {ideal} needs a disk with {wanted} free");
        warn_of_lowering(ideal, power, &reason, watcher);
    }
    Ok(power)
}

/// The saved residues, the proof itself, and the checkpoints.
pub(crate) fn disk_needed(exponent: u64, power: u32) -> u64 {
    ((1 << power) + u64::from(power) + CHECKPOINT_RESIDUES).saturating_mul(exponent.div_ceil(8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_power_suits_the_exponent() {
        let exponents = [3, 1009, 59_999_999, 60_000_011, 136_279_841, 240_000_007, 4_294_967_291];
        assert_eq!(exponents.map(ideal_power), [1, 2, 9, 10, 10, 11, 13]);
    }

    #[test]
    fn no_point_reaches_the_end_of_the_test() {
        for exponent in 3..600 {
            let extent = Extent { first: 0, squarings: exponent, bits: exponent };
            let residues = ProofResidues::new(extent, highest_power(exponent));
            assert!(residues.points.last().is_some_and(|&last| last < exponent), "{exponent}");
        }
    }
}
