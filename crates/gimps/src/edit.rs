//! Changing the work file in place, so that a program that opens it meanwhile writes to the right file.
//!
//! A new file renamed over the old one would send such a program's lines to a file without a name. But
//! a crash can tear a change in place, so the old and new contents are first synced in a redo file, from
//! which the next run completes the change.

use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::path::Path;

use residuum_job::files;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error};
use crate::writers::{self, Watched};
use crate::{disk, work_file};

/// A kill can cut a write short only at a multiple of this many bytes into the file.
const PAGE: usize = 4096;

/// What a change to the work file takes care of, and what must therefore not be done again.
#[derive(Default, Serialize, Deserialize)]
pub struct Purpose {
    /// The folders in `finishing` whose lines are removed.
    pub journals: Vec<String>,
    /// Whether the lines of an add file are appended.
    pub adds_lines: bool,
}

/// A change to the work file.
pub struct Edit {
    pub purpose: Purpose,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

impl Edit {
    /// Reads the redo file; `None` if it is missing or damaged.
    pub fn load(redo_file: &Path) -> Result<Option<Self>, Error> {
        let parse = |body: Vec<u8>| {
            let (header, contents) =
                body.split_at(body.iter().position(|&byte| byte == b'\n')? + 1);
            let (purpose, old_length) = serde_json::from_slice(header).ok()?;
            let (old, new) = contents.split_at_checked(old_length)?;
            Some(Self { purpose, old: old.to_vec(), new: new.to_vec() })
        };
        Ok(disk::read_checksummed(redo_file)?.and_then(parse))
    }

    fn save(&self, redo_file: &Path) -> Result<(), Error> {
        let header =
            serde_json::to_vec(&(&self.purpose, self.old.len())).expect("keys are strings");
        disk::write_checksummed(redo_file, &[&header, &b"\n"[..], &self.old, &self.new].concat())
    }

    /// The edit that completes an interrupted one, given what the file now holds. It keeps whatever
    /// has been appended since. `None` if the file has been changed in any other way.
    pub fn resume(self, current: Vec<u8>) -> Option<Self> {
        let Self { purpose, old, mut new } = self;
        // A power cut can leave zeros.
        let is_ours = |&(at, byte): &(usize, &u8)| {
            old.get(at) == Some(byte) || new.get(at).unwrap_or(&b'\n') == byte || *byte == 0
        };
        let ours = current.iter().enumerate().take_while(is_ours).count();
        let (shorter, longer) = (old.len().min(new.len()), old.len().max(new.len()));
        let appended_from = match ours {
            _ if ours < shorter => return None,
            _ if ours >= longer => longer,
            _ if new.len() < old.len() => shorter,
            _ if ours == current.len() => ours,
            _ => shorter.max(ours / PAGE * PAGE),
        };
        new.extend(&current[appended_from..]);
        Some(Self { purpose, old: current, new })
    }
}

/// The work file, open for a change.
pub struct Editor<'a> {
    file: File,
    watched: &'a mut Watched,
}

impl<'a> Editor<'a> {
    /// Opens the file, or gives `None` while another program may be writing it.
    pub fn open(watched: &'a mut Watched) -> Result<Option<Self>, Error> {
        let path = watched.path.clone();
        let opened = match writers::open_alone(&path) {
            // A file that is read-only, or another user's, is replaced by a copy that we may write.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && path.is_file() => {
                if !watched.is_quiet() {
                    return Ok(None);
                }
                let bytes = work_file::read_bytes(&path)?;
                files::replace(&path, &[&bytes]).and_then(|()| writers::open_alone(&path))
            }
            Err(error) if error.kind() == ErrorKind::ResourceBusy => return Ok(None),
            opened => opened,
        };
        let (file, is_alone) = opened.to("write", &path)?;
        Ok((is_alone || watched.is_quiet()).then_some(Self { file, watched }))
    }

    /// Whether the file has been left alone for so long that no more is expected.
    pub fn is_quiet(&mut self) -> bool {
        self.watched.is_quiet()
    }

    pub fn read(&mut self) -> Result<Vec<u8>, Error> {
        self.file.rewind().to("read", &self.watched.path)?;
        work_file::read_open(&self.file, &self.watched.path)
    }

    /// Makes the change, unless the file has just changed, and says whether it did. The redo file stays
    /// until the caller has acted on the edit's purpose.
    pub fn apply(mut self, edit: &Edit, redo_file: &Path) -> Result<bool, Error> {
        edit.save(redo_file)?;
        // Where writers cannot be kept out, syncing the redo file gave them time.
        if self.read()? != edit.old {
            return Ok(false);
        }
        self.overwrite(edit).to("write", &self.watched.path)?;
        self.watched.accept_own_change();
        self.file.sync_all().to("write", &self.watched.path)?;
        if edit.old.is_empty() {
            disk::sync_parent(&self.watched.path).map(|()| true)
        } else {
            Ok(true)
        }
    }

    fn overwrite(&mut self, Edit { old, new, .. }: &Edit) -> io::Result<()> {
        let unchanged = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        // Blank lines cover the old end of the file until it is cut off.
        let mut bytes = new[unchanged..].to_vec();
        bytes.resize(old.len().max(new.len()) - unchanged, b'\n');
        self.file.seek(SeekFrom::Start(unchanged as u64))?;
        let written = disk::write_all(&mut self.file, &bytes);
        let is_as_long_as_before = self.file.metadata()?.len() == old.len() as u64;
        let length = match &written {
            Ok(()) if new.len() < old.len() && is_as_long_as_before => new.len(),
            // A full disk must not leave half a line.
            Err(_) if new.len() > old.len() => old.len(),
            _ => return written,
        };
        written.and(disk::next_change().and_then(|()| self.file.set_len(length as u64)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resumed(old: &str, new: &str, current: &str) -> Option<String> {
        let edit = Edit { purpose: Purpose::default(), old: old.into(), new: new.into() };
        edit.resume(current.into()).map(|edit| String::from_utf8(edit.new).unwrap())
    }

    #[test]
    fn a_torn_edit_is_completed_and_keeps_what_was_appended() {
        let (old, new) = ("Test=3\nPRP=521\nTest=7\n", "PRP=521\nTest=7\n");
        let padded = format!("{new}\n\n\n\n\n\n\n");
        let torn = (0..=old.len()).map(|at| format!("{}{}", &padded[..at], &old[at..]));
        for state in torn.chain([new.to_owned()]) {
            assert_eq!(
                resumed(old, new, &format!("{state}Test=5\n")),
                Some(format!("{new}Test=5\n"))
            );
        }
        assert_eq!(resumed(old, new, "Test=5\n"), None);

        let longer = format!("{old}{}", "Test=13\n".repeat(1000));
        for length in [old.len(), PAGE, longer.len()] {
            let state = format!("{}Test=5\n", &longer[..length]);
            assert_eq!(resumed(old, &longer, &state), Some(format!("{longer}Test=5\n")));
        }
    }
}
