//! The names of checkpoint files, and which of them are kept.

use std::path::Path;
use std::time::SystemTime;

use serde::de::DeserializeOwned;

use super::folder::file_names;
use super::{Folder, Format};
use crate::{ErrorClass, Result};

/// This many of the newest checkpoints are kept, and this many of the newest verified ones.
const KEPT: usize = 2;
const COPIES: [&str; 2] = ["state", "state-copy"];

/// Which checkpoints of a job stay on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// For a large state: numbered files, of which the two newest and the two newest verified stay.
    History,
    /// For a small state that is always verified: the newest, in two files, so that damage to one
    /// loses nothing. The finished state stays as the job's answer.
    TwoCopies,
}

/// A checkpoint file's name, and whether its state has passed the job's check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub name: String,
    pub is_verified: bool,
    /// Checkpoints are numbered in the order of writing, since a rollback lowers the progress.
    serial: u64,
}

impl Entry {
    fn numbered(serial: u64, is_verified: bool) -> Self {
        let kind = if is_verified { "verified" } else { "pending" };
        Self { name: format!("{serial:06}-{kind}.checkpoint"), is_verified, serial }
    }

    fn parse(name: &str) -> Option<Self> {
        let (serial, rest) = name.split_once('-')?;
        Some(Self::numbered(serial.parse().ok()?, rest.starts_with("verified")))
            .filter(|entry| entry.name == name)
    }
}

impl Retention {
    /// Whether a file of this name is a checkpoint.
    pub fn is_checkpoint(self, name: &str) -> bool {
        !self.newest_first(&[name.to_owned()]).is_empty()
    }

    /// The header of the newest whole checkpoint in any job's folder, and the time of its saving.
    /// Nothing is locked or changed.
    pub fn peek<H: DeserializeOwned>(
        self,
        format: Format,
        folder: &Path,
    ) -> Option<(H, SystemTime)> {
        self.newest_first(&file_names(folder).ok()?).iter().find_map(|entry| {
            let path = folder.join(&entry.name);
            Some((format.peek(&path)?, path.metadata().ok()?.modified().ok()?))
        })
    }

    /// The checkpoints among these names.
    pub(crate) fn newest_first(self, names: &[String]) -> Vec<Entry> {
        if self == Self::TwoCopies {
            let present = COPIES.into_iter().filter(|copy| names.iter().any(|name| name == copy));
            return present
                .map(|name| Entry { name: name.into(), is_verified: true, serial: 0 })
                .collect();
        }
        let mut entries: Vec<_> = names.iter().filter_map(|name| Entry::parse(name)).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse((entry.serial, entry.is_verified)));
        entries
    }

    /// Has `write` make a new checkpoint, and only then deletes those that it makes needless.
    /// Returns the new file's name.
    pub(crate) fn save(
        self,
        folder: &Folder,
        is_verified: bool,
        write: impl Fn(&str) -> Result<()>,
    ) -> Result<String> {
        if self == Self::TwoCopies {
            return COPIES.into_iter().try_for_each(write).map(|()| COPIES[0].to_owned());
        }
        folder.claim()?;
        let newest = self.newest_first(&folder.names()?).first().map_or(0, |entry| entry.serial);
        let name = Entry::numbered(newest.saturating_add(1), is_verified).name;
        match write(&name) {
            // A spare checkpoint is worth less than a new one.
            Err(error) if error.class() == ErrorClass::DiskFull => {
                self.prune(folder, 1).and_then(|()| write(&name))
            }
            written => written,
        }?;
        self.prune(folder, KEPT).map(|()| name)
    }

    fn prune(self, folder: &Folder, keep: usize) -> Result<()> {
        let entries = self.newest_first(&folder.names()?);
        let verified = entries.iter().filter(|entry| entry.is_verified).take(keep);
        let kept: Vec<_> = entries.iter().take(keep).chain(verified).collect();
        folder.remove_where(|name| Entry::parse(name).is_some_and(|entry| !kept.contains(&&entry)))
    }
}
