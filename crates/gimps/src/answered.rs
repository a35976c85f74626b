//! Which queued assignments have their result already.
//!
//! An editor that was open while a job finished brings the job's line back when it saves.

use std::collections::HashMap;

use crate::assignment::{Aid, Assignment};
use crate::error::Error;
use crate::folder::Folder;
use crate::result::answers_assignment;
use crate::results_file;
use crate::work_file::WorkFile;

/// For each queued line with an AID, whether it has a result. One pass over the results serves the
/// whole queue, so memory grows with the queue and not with the results.
#[derive(Default)]
pub struct Answered(HashMap<(Aid, String), bool>);

fn key(job: &Assignment) -> Option<(Aid, String)> {
    Some((job.aid?, job.state_name()))
}

impl Answered {
    /// Whether Residuum has a result for `job`, on disk or among the `pending` ones.
    pub fn contains<'a>(
        &mut self,
        job: &Assignment,
        work: &WorkFile,
        folder: &Folder,
        pending: impl Iterator<Item = &'a str>,
    ) -> Result<bool, Error> {
        let Some(wanted) = key(job) else { return Ok(false) };
        if let Some(&is_answered) = self.0.get(&wanted) {
            return Ok(is_answered);
        }
        let mut by_aid = HashMap::<Aid, Vec<(&Assignment, bool)>>::new();
        for job in work.queue().map(|(_, job)| job).chain([job]) {
            job.aid.inspect(|&aid| by_aid.entry(aid).or_default().push((job, false)));
        }
        let mut visit = |line: &[u8]| {
            for (job, is_answered) in
                aid_of(line).and_then(|it| by_aid.get_mut(&it)).into_iter().flatten()
            {
                *is_answered |= answers_assignment(line, job);
            }
        };
        pending.for_each(|result| visit(result.as_bytes()));
        for file in [folder.results_file(), folder.sent_file()] {
            results_file::scan(&file, 0, &mut visit)?;
        }
        let jobs = by_aid.into_values().flatten();
        self.0 = jobs.filter_map(|(job, is_answered)| Some((key(job)?, is_answered))).collect();
        Ok(self.0[&wanted])
    }

    /// Drops what is known of a job that has just got its result.
    pub fn forget(&mut self, job: &Assignment) {
        key(job).map(|key| self.0.remove(&key));
    }
}

/// Finds the AID in one of our result lines, at a fraction of the cost of parsing the line.
fn aid_of(line: &[u8]) -> Option<Aid> {
    let (_, rest) = str::from_utf8(line).ok()?.rsplit_once(r#""aid":""#)?;
    u128::from_str_radix(rest.get(..32)?, 16).ok().map(Aid)
}
