//! Joining the shares of a search.

use std::path::Path;

use super::job::folder_name;
use super::{Answer, JobError, Saved, Search};
use crate::shares::{self, Held};

/// The answer to a search whose shares are all in `dir`. Each divisor is confirmed afresh.
///
/// A share that is missing, unfinished, damaged, repeated or of another split is refused.
pub fn merge(search: &Search, dir: &Path) -> Result<Answer, JobError> {
    let read = |path: &Path| {
        let state = Saved::find(path)?;
        let is_finished = state.tally.done() >= state.job.search().candidates();
        Some(match state.job.share.filter(|_| state.job.whole == *search) {
            Some(share) => Held::Ours { share, is_finished, state },
            None => Held::Foreign(state.job.to_string()),
        })
    };
    let shares =
        shares::gather(dir, &folder_name(search), search, read).map_err(JobError::Shares)?;
    let mut answer = Answer::default();
    shares.iter().try_for_each(|share| answer.add(share.job.search(), &share.tally))?;
    Ok(answer)
}
