//! How a job that no worker runs shows that it is alive, and how far it has come.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk;
use crate::error::{Context, Error};
use crate::lock::ProcessLock;
use crate::progress::{STATUS_FILE, read_status, write_status};

/// Tells a live job's news from what a killed one left.
const LOCK_FILE: &str = "status.lock";

/// News in a job's folder. When it is dropped, its files go, and so do the folders that then are
/// empty and were not there before the job.
pub struct Beacon {
    dir: PathBuf,
    missing_parents: usize,
    lock: Option<ProcessLock>,
}

impl Beacon {
    /// Touches nothing yet.
    pub fn new(dir: PathBuf) -> Self {
        let is_missing = |parent: &&Path| !parent.as_os_str().is_empty() && !parent.exists();
        let missing_parents = dir.ancestors().skip(1).take_while(is_missing).count();
        Self { dir, missing_parents, lock: None }
    }

    /// Replaces the news, unless another process is showing its own there.
    pub fn show(&mut self, news: &impl Serialize) -> Result<(), Error> {
        let lock = self.dir.join(LOCK_FILE);
        // A user may have deleted the folder.
        if self.lock.is_none() || !lock.exists() {
            fs::create_dir_all(&self.dir).to("create", &self.dir)?;
            self.lock = ProcessLock::try_take(&lock)?;
        }
        if self.lock.is_some() { write_status(&self.dir, news) } else { Ok(()) }
    }

    /// The news in a folder, if the process that showed it is alive.
    pub fn read<T: DeserializeOwned>(dir: &Path) -> Option<T> {
        ProcessLock::is_held(&dir.join(LOCK_FILE)).then(|| read_status(dir))?
    }
}

impl Drop for Beacon {
    fn drop(&mut self) {
        let [status, lock] = [STATUS_FILE, LOCK_FILE].map(|name| self.dir.join(name));
        let is_ours = self.lock.take().is_some();
        // Even a run too short to show anything clears up after a killed one.
        if is_ours || lock.exists() && !ProcessLock::is_held(&lock) {
            for file in [disk::draft_of(&status), status, lock] {
                let _ = fs::remove_file(file);
            }
            let _ =
                self.dir.ancestors().take(1 + self.missing_parents).try_for_each(fs::remove_dir);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_run_leaves_live_news_alone_and_clears_dead_news() {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path().join("new/job");
        let mut first = Beacon::new(dir.clone());
        first.show(&1).unwrap();
        Beacon::new(dir.clone()).show(&2).unwrap();
        assert_eq!(Beacon::read(&dir), Some(1));

        // As if its process had been killed.
        first.lock = None;
        std::mem::forget(first);
        assert_eq!(Beacon::read::<u32>(&dir), None);
        drop(Beacon::new(dir.clone()));
        assert!(!dir.exists() && root.path().join("new").exists());
    }
}
