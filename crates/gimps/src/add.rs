//! Moving the lines of `worktodo.add` to the end of the work file, exactly once.
//!
//! A complete add file is renamed to *taken*, so that its name is free for the next writer. A *marker*
//! is created before the rename and removed once the lines are in the work file, so a taken file
//! without a marker has been merged already.
//!
//! A writer that the system does not reveal may still have the deleted file open. On Unix we keep it
//! open too, and take whatever is written to it later.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::{Context, Error};
use crate::folder::Folder;
use crate::lock::SharedLock;
use crate::notice::{Notice, Reporter};
use crate::writers::{QUIET_TIME, Watched};
use crate::{disk, encoding, work_file};

/// A script that appends in a loop closes the file after each line. It gets this long to open it again.
const PAUSE: Duration = Duration::from_millis(200);

/// How many deleted add files are kept open.
const MOST_MERGED: usize = 32;

/// An add file that has been merged and deleted.
struct Merged {
    file: File,
    /// How many of its bytes are in the work file.
    merged_bytes: u64,
    /// The file's length, and since when it has had it.
    length: (u64, Instant),
}

impl Merged {
    /// Whether more has been written to the file, and it has since been left alone.
    fn has_late_lines(&mut self) -> bool {
        let length = self.file.metadata().map_or(0, |about| about.len());
        if length != self.length.0 {
            self.length = (length, Instant::now());
        }
        length > self.merged_bytes && self.length.1.elapsed() >= QUIET_TIME
    }

    /// Saves the late lines as a taken file with its marker.
    fn save_late_lines(&mut self, taken: &Path, marker: &Path) -> Result<(), Error> {
        self.file.rewind().to("read", taken)?;
        let bytes = work_file::read_open(&self.file, taken)?;
        let (encoding, late) = (encoding::of(&bytes), bytes.get(self.merged_bytes as usize..));
        disk::write(taken, &text_of(late.unwrap_or_default(), encoding))?;
        disk::write(marker, &[])?;
        self.merged_bytes = bytes.len() as u64;
        Ok(())
    }
}

/// A worker's add files.
pub struct AddFiles {
    /// Each file, and the last complaint about it, which is not repeated.
    files: [(Watched, String); 2],
    taken: Watched,
    marker: PathBuf,
    /// The taken file as it was last read.
    being_merged: Option<Merged>,
    merged: VecDeque<Merged>,
}

impl AddFiles {
    pub fn new(folder: &Folder) -> Self {
        let files = folder.add_files().map(|path| (Watched::new(path), String::new()));
        let is_new = |file: &Watched| {
            let age = || file.path.metadata().ok()?.modified().ok()?.elapsed().ok();
            age().is_some_and(|age| age < PAUSE)
        };
        // Only a second look shows whether such a loop is running already.
        if files.iter().any(|(file, _)| is_new(file)) {
            std::thread::sleep(PAUSE / 4);
        }
        let beside_work = |suffix| disk::suffixed(&folder.work_file(), suffix);
        let taken = Watched::new(beside_work(".residuum-taken"));
        let marker = beside_work(".residuum-merge");
        Self { files, taken, marker, being_merged: None, merged: VecDeque::new() }
    }

    /// Whether lines are ready for a work file that has this many lines and bytes.
    pub fn has_lines(&mut self, size: (usize, usize), reporter: &mut Reporter) -> bool {
        self.taken.path.exists()
            || self.merged.iter_mut().any(Merged::has_late_lines)
            || self.first_ready(size, reporter).is_some()
    }

    fn first_ready(&mut self, size: (usize, usize), reporter: &mut Reporter) -> Option<PathBuf> {
        self.files.iter_mut().find_map(|(file, complaint)| {
            is_ready(file, complaint, size, reporter).then(|| file.path.clone())
        })
    }

    /// Takes an add file if one is ready, and gives its text. The caller holds the work file's lock,
    /// which comes first in AutoPrimeNet too, so the two programs cannot deadlock.
    pub fn take(
        &mut self,
        size: (usize, usize),
        reporter: &mut Reporter,
    ) -> Result<Option<Vec<u8>>, Error> {
        let is_taken = disk::exists(&self.taken.path)? && disk::exists(&self.marker)?;
        if !is_taken && !self.take_next(size, reporter)? {
            return Ok(None);
        }
        disk::sync_parent(&self.taken.path)?;
        // A writer may have opened the file just before it was renamed.
        if !self.taken.is_complete(false) {
            reporter.wait_for_writer(&self.taken.path, self.taken.idle_time());
            return Ok(None);
        }
        let Some(file) = disk::open(&self.taken.path)? else { return Ok(None) };
        let bytes = work_file::read_open(&file, &self.taken.path)?;
        let merged_bytes = bytes.len() as u64;
        let merged = Merged { file, merged_bytes, length: (merged_bytes, Instant::now()) };
        // Windows reveals every writer, and an open file would keep its name in use there.
        self.being_merged = cfg!(unix).then_some(merged);
        Ok(Some(text_of(&bytes, encoding::of(&bytes))))
    }

    /// Makes the next lines the taken file, and says whether there were any.
    fn take_next(&mut self, size: (usize, usize), reporter: &mut Reporter) -> Result<bool, Error> {
        self.remove_taken()?;
        if let Some(index) = self.merged.iter_mut().position(Merged::has_late_lines) {
            self.merged[index].save_late_lines(&self.taken.path, &self.marker)?;
            self.taken.accept_own_change();
            return Ok(true);
        }
        let Some(add) = self.first_ready(size, reporter) else { return Ok(false) };
        let Some(_lock) = SharedLock::try_take(&add, reporter)? else { return Ok(false) };
        disk::write(&self.marker, &[])?;
        disk::sync_parent(&self.marker)?;
        // The syncs gave a writer time to come back.
        if self.first_ready(size, reporter).as_ref() != Some(&add) {
            return disk::remove(&self.marker).map(|()| false);
        }
        match disk::rename(&add, &self.taken.path) {
            // The jobs of the work file need not stop while another program has the add file open.
            Err(error) if error.is_refusal() && add.exists() => {
                reporter.wait_for_writer(&add, Duration::MAX);
                return disk::remove(&self.marker).map(|()| false);
            }
            renamed => renamed?,
        }
        self.taken.accept_own_change();
        reporter.tell(Notice::Added(&add));
        Ok(true)
    }

    /// Deletes the taken file, whose lines are in the work file.
    pub fn remove_taken(&mut self) -> Result<(), Error> {
        if let Some(merged) = self.being_merged.take() {
            self.merged.push_front(merged);
            self.merged.truncate(MOST_MERGED);
        }
        for file in [&self.marker, &self.taken.path] {
            if disk::exists(file)? {
                disk::remove(file)?;
                disk::sync_parent(file)?;
            }
        }
        Ok(())
    }
}

/// An add file's bytes as UTF-8. A byte order mark in the middle of the work file would hide its line
/// from AutoPrimeNet.
fn text_of(bytes: &[u8], encoding: &'static encoding_rs::Encoding) -> Vec<u8> {
    let (text, undecoded) = encoding::decode(bytes, encoding);
    [text.strip_prefix(encoding::BYTE_ORDER_MARK).unwrap_or(&text), undecoded].concat()
}

fn is_ready(
    file: &mut Watched,
    complaint: &mut String,
    size: (usize, usize),
    reporter: &mut Reporter,
) -> bool {
    if file.look().is_none() {
        complaint.clear();
        return false;
    }
    let is_closed = file.is_unchanged_for(PAUSE) && file.is_complete(false);
    let inspected = is_closed.then(|| inspect(&file.path, size));
    // The jobs of the work file need not stop for an add file that is of no use.
    let notice = match &inspected {
        Some(Ok(Contents::Empty)) => return false,
        Some(Ok(Contents::Mixed)) => Notice::AddFileIsMixed(&file.path),
        Some(Err(error)) => Notice::AddFileIsUnreadable(error),
        Some(Ok(Contents::Lines)) if file.is_unchanged_for(PAUSE) => return true,
        Some(Ok(Contents::LacksLastLineEnd)) if file.is_quiet() => return true,
        _ => {
            reporter.wait_for_writer(&file.path, file.idle_time());
            return false;
        }
    };
    if std::mem::replace(complaint, notice.to_string()) != *complaint {
        reporter.tell(notice);
    }
    false
}

enum Contents {
    Empty,
    Mixed,
    LacksLastLineEnd,
    Lines,
}

fn inspect(add: &Path, (work_lines, work_bytes): (usize, usize)) -> Result<Contents, Error> {
    let bytes = work_file::read_bytes(add)?;
    let (text, undecoded) = encoding::decode(&bytes, encoding::of(&bytes));
    // The text doubles if the work file is UTF-16.
    let lines = work_lines + encoding::lines(&text).count();
    work_file::check_size(add, lines, work_bytes + 2 * text.len())?;
    work_file::check_memory(add, lines - work_lines, work_bytes + text.len())?;
    Ok(match text.last() {
        _ if !undecoded.is_empty() => Contents::Mixed,
        None => Contents::Empty,
        Some(b'\n') => Contents::Lines,
        Some(_) => Contents::LacksLastLineEnd,
    })
}
