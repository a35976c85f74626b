//! The results of a list: a file with one line of JSON for each number, which only grows.
//!
//! A number is done once its whole line is in the file. A kill can leave only a part of the last
//! line, which is cut off, so each number ends with exactly one.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use residuum_job::{StoreError, Watcher, files};

use super::Verdict;
use crate::Result;

pub(super) const FILE_NAME: &str = "results.txt";
/// A power cut may cost the results of this much work, which is then done again.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

/// The verdicts in a file, by their numbers.
pub(super) type Verdicts = HashMap<String, Verdict>;

pub(super) struct Results {
    pub(super) verdicts: Verdicts,
    path: PathBuf,
    /// The bytes of its whole lines.
    length: u64,
    synced: Instant,
}

impl Results {
    /// Reads the file, if there is one, and changes nothing.
    pub(super) fn read(folder: &Path, watcher: &dyn Watcher) -> Result<Self> {
        let (path, mut verdicts, mut length) = (folder.join(FILE_NAME), Verdicts::new(), 0);
        let mut read = || -> io::Result<()> {
            let (mut file, mut line) = (BufReader::new(files::open_regular(&path)?), Vec::new());
            for number in 1.. {
                line.clear();
                if file.read_until(b'\n', &mut line)? == 0 || !line.ends_with(b"\n") {
                    break;
                }
                length += line.len() as u64;
                // An editor may have added a byte order mark.
                let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
                match serde_json::from_slice::<Verdict>(json) {
                    Ok(verdict) => drop(verdicts.insert(verdict.number.clone(), verdict)),
                    Err(_) if json.trim_ascii().is_empty() => {}
                    Err(_) => watcher.warn(format_args!(
                        "line {number} of {} is no result, and is passed over",
                        path.display()
                    )),
                }
            }
            Ok(())
        };
        files::if_present(read()).map_err(StoreError::io("read", &path))?;
        Ok(Self { verdicts, path, length, synced: Instant::now() })
    }

    /// Cuts off what a kill left of a last line.
    pub(super) fn mend(&self) -> Result<()> {
        let mend = || {
            let file = File::options().write(true).create(true).truncate(false).open(&self.path)?;
            file.set_len(self.length)?;
            self.path.parent().map_or(Ok(()), files::sync_folder)
        };
        Ok(files::retrying(mend).map_err(StoreError::io("write", &self.path))?)
    }

    /// Adds a verdict, unless its number has one. That of a test which is long enough to have saved
    /// is durable on return.
    pub(super) fn add(&mut self, verdict: &Verdict) -> Result<()> {
        if self.verdicts.contains_key(&verdict.number) {
            return Ok(());
        }
        let line = serde_json::to_string(verdict).expect("every key is a string") + "\n";
        let is_due = verdict.elapsed.max(self.synced.elapsed()) >= SYNC_INTERVAL;
        self.append(line.as_bytes(), is_due)?;
        self.verdicts.insert(verdict.number.clone(), verdict.clone());
        Ok(())
    }

    /// Makes every result durable.
    pub(super) fn sync(&mut self) -> Result<()> {
        self.append(b"", true)
    }

    /// The file is opened each time, so that a viewer on Windows can read it meanwhile.
    fn append(&mut self, line: &[u8], syncs: bool) -> Result<()> {
        let open = || File::options().append(true).create(true).open(&self.path);
        let append = |mut file: File| {
            let before = file.metadata()?.len();
            // Part of a line, as on a full disk, would spoil the next one too.
            file.write_all(line).inspect_err(|_| drop(file.set_len(before)))?;
            if syncs { file.sync_data() } else { Ok(()) }
        };
        files::retrying(open).and_then(append).map_err(StoreError::io("write", &self.path))?;
        self.synced = if syncs { Instant::now() } else { self.synced };
        Ok(())
    }
}
