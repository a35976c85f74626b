//! The results file, which only ever grows: AutoPrimeNet knows a sent result by its exact text.

use crate::disk;
use crate::error::Error;
use crate::folder::Folder;
use crate::job::Job;
use crate::lock::SharedLock;
use crate::result::answers_assignment;
use crate::worker::{Notice, Observer};

fn lines(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end)
}

/// How often `result` is on record. Users clear out the results file, so AutoPrimeNet's copy counts too.
pub fn copies(folder: &Folder, result: &str) -> Result<usize, Error> {
    let count = |bytes: Vec<u8>| lines(&bytes).filter(|line| *line == result.as_bytes()).count();
    Ok(count(disk::read(&folder.results_file())?).max(count(disk::read(&folder.sent_file())?)))
}

/// Whether we have already written a result for this assignment.
pub fn has_answer(folder: &Folder, job: &Job) -> Result<bool, Error> {
    if job.aid.is_none() {
        return Ok(false);
    }
    let is_in = |bytes: Vec<u8>| lines(&bytes).any(|line| answers_assignment(line, job));
    Ok(is_in(disk::read(&folder.results_file())?) || is_in(disk::read(&folder.sent_file())?))
}

/// Leaves `result` synced on a line of its own, adding it unless more than `earlier_copies` are there.
pub fn record(
    folder: &Folder,
    result: &str,
    earlier_copies: usize,
    observer: &dyn Observer,
) -> Result<(), Error> {
    let path = folder.results_file();
    let _lock = SharedLock::take(&path, observer)?;
    let bytes = disk::read(&path)?;
    let unended = bytes.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let line_end: &[u8] = if unended.is_empty() { b"" } else { b"\n" };
    let missing = if copies(folder, result)? > earlier_copies {
        // Appending nothing still syncs what a killed run wrote.
        line_end.to_vec()
    } else if let Some(rest) =
        result.as_bytes().strip_prefix(unended).filter(|rest| !rest.is_empty())
    {
        [rest, b"\n"].concat()
    } else {
        if serde_json::from_slice::<serde::de::IgnoredAny>(unended).is_err() {
            observer.notice(Notice::HalfWrittenResult(&path));
        }
        [line_end, result.as_bytes(), b"\n"].concat()
    };
    disk::append(&path, &missing)
}
