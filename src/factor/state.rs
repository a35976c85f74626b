//! What a search keeps on disk. A finished search's state is its answer.

use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Job, Search, Share, Tally};
use crate::mersenne::Record;

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    exponent: u64,
    /// Those of the whole search.
    multipliers: Range<u128>,
    share: Option<Share>,
    pub tally: Tally,
}

impl Record for State {
    const KIND: &'static str = "factoring";
    const VERSION: u32 = 1;
}

impl State {
    pub fn new(job: &Job, tally: Tally) -> Self {
        let (exponent, multipliers) = (job.whole.exponent(), job.whole.multiplier_range());
        Self { exponent, multipliers, share: job.share, tally }
    }

    /// The job that it belongs to, if that job bears out its tally and every divisor in it.
    pub fn job(&self) -> Option<Job> {
        let whole = Search::within(self.exponent, self.multipliers.clone()).ok()?;
        let job = Job::new(whole, self.share).ok()?;
        self.tally.check(job.search()).is_ok().then_some(job)
    }
}

/// A job as its folder last saved it.
#[derive(Clone, Debug)]
pub struct Saved {
    /// The job.
    pub job: Job,
    /// How far it had come.
    pub tally: Tally,
    /// When.
    pub time: SystemTime,
}

impl Saved {
    /// Looks into a job's folder without locking or changing it.
    pub fn find(folder: &Path) -> Option<Self> {
        let (state, time) = State::peek(folder)?;
        Some(Self { job: state.job()?, tally: state.tally, time })
    }
}
