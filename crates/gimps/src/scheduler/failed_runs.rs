//! Counts the runs of `work` that one line has ended, so that a service does not restart into it for ever.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Assignment, Claim, Folder, disk};

/// A line is passed over once it has ended this many runs without getting further.
const MOST_FAILED_RUNS: u32 = 3;
const FILE_NAME: &str = "failed-runs";

/// The runs that a job has ended since it last got further. The record lies in the job's folder.
#[derive(Default, Serialize, Deserialize)]
pub struct FailedRuns {
    job: String,
    pub count: u32,
    /// The furthest that the job has come, from 0 to 1.
    fraction: f64,
}

impl FailedRuns {
    pub fn file(claim: &Claim) -> PathBuf {
        claim.dir().join(FILE_NAME)
    }

    /// Whether a job that nobody has claimed has a record.
    pub fn is_recorded(folder: &Folder, job: &Assignment) -> bool {
        folder.job_dir(job).join(FILE_NAME).exists()
    }

    /// Reads the record. One that is damaged or belongs to another job counts no runs.
    pub fn load(claim: &Claim) -> Self {
        let job = claim.job().state_name();
        let json = disk::read_checksummed(&Self::file(claim)).ok().flatten();
        let record = json.and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        record.filter(|record| record.job == job).unwrap_or(Self { job, ..Self::default() })
    }

    pub fn is_too_many(&self) -> bool {
        self.count >= MOST_FAILED_RUNS
    }

    /// Forgets the runs if the job has now got further than they did, and says whether it did so.
    pub fn clear_if_past(&mut self, fraction: f64) -> bool {
        fraction > self.fraction && std::mem::take(&mut self.count) > 0
    }

    /// The record after one more run, which ended at this fraction of the job.
    pub fn and_one_at(&self, fraction: f64) -> Self {
        let count = if fraction > self.fraction { 1 } else { self.count.saturating_add(1) };
        Self { job: self.job.clone(), count, fraction: fraction.max(self.fraction) }
    }

    /// Saves the record. A failure costs no more than another try of the line, so it is not reported.
    pub fn save(&self, claim: &Claim) {
        let _ = match (self.count, serde_json::to_vec(self)) {
            (1.., Ok(json)) => disk::write_checksummed(&Self::file(claim), &json),
            _ => disk::remove(&Self::file(claim)),
        };
    }
}
