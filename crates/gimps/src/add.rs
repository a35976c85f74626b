//! Moving the lines of `worktodo.add` to the end of the work file, exactly once.
//!
//! Two files must change, so the names on disk record how far the move got:
//!
//! | Step | Leaves | After a crash |
//! |---|---|---|
//! | 1. create the draft | draft | start again |
//! | 2. rename the add file to *taken* | draft, taken | go on from 3 |
//! | 3. fill the draft, rename it to the work file | taken | go on from 4 |
//! | 4. remove *taken* | nothing | |

use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::Error;
use crate::folder::Folder;
use crate::lock::SharedLock;
use crate::work_file::with_last_line_end;
use crate::worker::{Notice, Observer};

/// Whether [`merge`] has anything to do.
pub fn is_pending(folder: &Folder, observer: &dyn Observer) -> Result<bool, Error> {
    let [add, notepad_add] = folder.add_files();
    Ok(disk::exists(&taken_file(folder))?
        || is_mergeable(&add, observer)
        || is_mergeable(&notepad_add, observer))
}

fn is_mergeable(add: &Path, observer: &dyn Observer) -> bool {
    // The jobs of the work file need not wait for a file that another user has left unreadable.
    let read = disk::read(add).inspect_err(|it| observer.notice(Notice::AddFileIsUnreadable(it)));
    let Ok(bytes) = read else { return false };
    // UTF-16 would spoil the work file for every program.
    if bytes.contains(&0) {
        observer.notice(Notice::AddFileIsNotText(add));
        return false;
    }
    // An empty file has most likely just been opened by its writer.
    !bytes.is_empty()
}

fn taken_file(folder: &Folder) -> PathBuf {
    disk::suffixed(&folder.work_file(), ".residuum-taken")
}

/// Moves in every add file. The work file's lock comes first, as in AutoPrimeNet, so the two cannot deadlock.
pub fn merge(
    folder: &Folder,
    _work_lock: &SharedLock,
    observer: &dyn Observer,
) -> Result<(), Error> {
    let (work, taken) = (folder.real_work_file()?, taken_file(folder));
    let draft = disk::suffixed(&work, ".residuum-merge");
    if disk::exists(&taken)? {
        append_taken(&work, &draft, &taken)?;
    }
    for add in folder.add_files() {
        if !is_mergeable(&add, observer) {
            continue;
        }
        let _add_lock = SharedLock::take(&add, observer)?;
        if is_mergeable(&add, observer) {
            disk::write(&draft, &[])?;
            disk::sync_parent(&draft)?;
            disk::rename(&add, &taken)?;
            append_taken(&work, &draft, &taken)?;
            observer.notice(Notice::Added(&add));
        }
    }
    Ok(())
}

fn append_taken(work: &Path, draft: &Path, taken: &Path) -> Result<(), Error> {
    if disk::exists(draft)? {
        disk::rewrite(work, draft, |old| {
            let added = disk::read(taken)?;
            // In the middle of a file, a byte order mark would hide its line from AutoPrimeNet.
            let added = added.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&added);
            Ok(with_last_line_end([&with_last_line_end(old.to_vec()), added].concat()))
        })?;
    }
    disk::remove(taken)?;
    disk::sync_parent(taken)
}
