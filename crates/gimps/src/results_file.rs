//! The results file, which only ever grows: AutoPrimeNet knows a sent result by its exact text.
//!
//! It may hold millions of lines, so it is never read whole into memory.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::{Context, Error};
use crate::folder::Folder;
use crate::notice::{Notice, Reporter};

/// Where the results file ended at one moment.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position {
    length: u64,
    /// The CRC-32 of the last bytes before the position. It changes if a user deletes lines above.
    crc: u32,
}

/// How many bytes before a position its CRC-32 covers.
const CHECKED_BYTES: u64 = 4096;

impl Position {
    pub fn of_end(path: &Path) -> Result<Self, Error> {
        let length = length(path);
        Ok(Self { length, crc: crc32fast::hash(&bytes_before(path, length, CHECKED_BYTES)?) })
    }

    /// The offset of the position, or 0 if the file has been edited before it.
    fn offset(self, path: &Path) -> Result<u64, Error> {
        let crc = crc32fast::hash(&bytes_before(path, self.length, CHECKED_BYTES)?);
        Ok(if crc == self.crc { self.length } else { 0 })
    }
}

/// The length of a regular file, and 0 for anything else.
fn length(path: &Path) -> u64 {
    path.metadata().ok().filter(|about| about.is_file()).map_or(0, |about| about.len())
}

fn read_from(path: &Path, offset: u64) -> Result<Option<impl Read + use<>>, Error> {
    let Some(mut file) = (if length(path) > 0 { disk::open(path)? } else { None }) else {
        return Ok(None);
    };
    file.seek(SeekFrom::Start(offset)).to("read", path).map(|_| Some(file))
}

fn bytes_before(path: &Path, end: u64, most: u64) -> Result<Vec<u8>, Error> {
    let (count, mut bytes) = (most.min(end), Vec::new());
    if let Some(file) = read_from(path, end - count)? {
        file.take(count).read_to_end(&mut bytes).to("read", path)?;
    }
    Ok(bytes)
}

/// Shows `visit` each line of a file of results, from a byte offset on.
pub fn scan(path: &Path, offset: u64, visit: impl FnMut(&[u8])) -> Result<(), Error> {
    read_from(path, offset)?
        .map_or(Ok(()), |file| disk::for_each_line(file, visit).to("read", path))
}

/// The `results` that an interrupted attempt did not append. That attempt began at `start`, or at an
/// unknown place in a file that had `earlier_copies` of the result already.
pub fn not_yet_appended<'a>(
    folder: &Folder,
    results: &[&'a str],
    start: Option<Position>,
    earlier_copies: usize,
) -> Result<Vec<&'a str>, Error> {
    let path = folder.results_file();
    let offset = start.map_or(Ok(0), |start| start.offset(&path))?;
    let mut copies = HashMap::<_, _>::from_iter(results.iter().map(|it| (it.as_bytes(), [0; 2])));
    // Users clear out the results file, so AutoPrimeNet's copy counts too.
    for (index, (file, offset)) in [(path, offset), (folder.sent_file(), 0)].iter().enumerate() {
        scan(file, *offset, |line| {
            copies.get_mut(line).into_iter().for_each(|counts: &mut [usize; 2]| counts[index] += 1);
        })?;
    }
    let is_missing = |result: &&'a str| {
        let counts = copies.entry(result.as_bytes()).or_default();
        let is_missing = counts[0].max(counts[1]) <= earlier_copies;
        *counts = counts.map(|count| count.saturating_sub(1));
        is_missing
    };
    Ok(results.iter().copied().filter(is_missing).collect())
}

/// Appends each result on a line of its own, and syncs the file. The caller holds the file's lock.
pub fn append(path: &Path, results: &[&str], reporter: &Reporter) -> Result<(), Error> {
    let text = String::from_iter(results.iter().flat_map(|result| [result, "\n"]));
    let first = results.first().map_or(&[][..], |result| result.as_bytes());
    let end = bytes_before(path, length(path), CHECKED_BYTES + first.len() as u64)?;
    let unended = end.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    // A crash may have left the first part of the first result.
    if unended.is_empty() || (unended.len() < first.len() && first.starts_with(unended)) {
        return disk::append(path, &text.as_bytes()[unended.len()..]);
    }
    if serde_json::from_slice::<serde::de::IgnoredAny>(unended).is_err() {
        reporter.tell(Notice::HalfWrittenResult(path));
    }
    disk::append(path, format!("\n{text}").as_bytes())
}
