//! A work file's lines, kept byte for byte beside their readings.

use std::path::Path;

use crate::disk;
use crate::error::Error;
use crate::job::{Job, Task};
use crate::line::{Reading, read_line};

/// The contents of a work file at one moment.
#[derive(Clone, Debug, Default)]
pub struct WorkFile {
    lines: Vec<Line>,
}

/// One line of a work file.
#[derive(Clone, Debug)]
pub struct Line {
    /// Its place in the file, from 1.
    pub number: usize,
    /// What it means.
    pub reading: Reading,
    /// With its line end. A comment in another encoding must survive a rewrite, so this is no string.
    bytes: Vec<u8>,
}

impl Line {
    /// The job, if the line is one.
    pub fn job(&self) -> Option<&Job> {
        match &self.reading {
            Reading::Job(job) => Some(job),
            _ => None,
        }
    }

    /// The line as text, without its line end.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes.trim_ascii_end()).into_owned()
    }
}

impl WorkFile {
    /// Reads the file without taking its lock. A missing file has no lines.
    pub fn read(path: &Path) -> Result<Self, Error> {
        disk::read(path).map(|bytes| Self::from_bytes(&bytes))
    }

    /// Reads the file again, and says whether it has changed. Cheap if it has not.
    pub fn reread(&mut self, path: &Path) -> Result<bool, Error> {
        let bytes = disk::read(path)?;
        let has_changed = !self.lines.iter().flat_map(|line| &line.bytes).eq(&bytes);
        if has_changed {
            *self = Self::from_bytes(&bytes);
        }
        Ok(has_changed)
    }

    /// Reads lines that end in LF, CRLF or CR; the last needs no line end.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let lines =
            bytes.chunk_by(|&byte, &next| !(byte == b'\n' || (byte == b'\r' && next != b'\n')));
        let lines = lines.zip(1..).map(|(bytes, number)| Line {
            number,
            reading: read_line(&String::from_utf8_lossy(bytes)),
            bytes: bytes.to_vec(),
        });
        Self { lines: lines.collect() }
    }

    /// Every line, in the file's order.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// The jobs and their line numbers in the order they should run: Certs first, since they are short
    /// and soon expire, and AutoPrimeNet appends them last.
    pub fn queue(&self) -> Vec<(usize, &Job)> {
        let mut jobs: Vec<_> =
            self.lines.iter().filter_map(|line| Some((line.number, line.job()?))).collect();
        jobs.sort_by_key(|(_, job)| !matches!(job.task, Task::Cert { .. }));
        jobs
    }

    /// The line that now stands for `job`. AutoPrimeNet respells lines and adds AIDs while a job runs,
    /// so it is found by meaning: the first with the same work and AID, or else with the same work.
    pub fn find(&self, job: &Job) -> Option<&Line> {
        self.same_work(job).min_by_key(|line| line.job().is_some_and(|other| other.aid != job.aid))
    }

    pub(crate) fn same_work(&self, job: &Job) -> impl Iterator<Item = &Line> {
        self.lines
            .iter()
            .filter(move |line| line.job().is_some_and(|other| other.is_same_work(job)))
    }

    /// The file without one line.
    pub(crate) fn bytes_without(&self, number: usize) -> Vec<u8> {
        let kept = self.lines.iter().filter(|line| line.number != number);
        with_last_line_end(kept.flat_map(|line| &line.bytes).copied().collect())
    }
}

/// Ends the last line as the file ends its others, because AutoPrimeNet appends without looking.
pub(crate) fn with_last_line_end(mut bytes: Vec<u8>) -> Vec<u8> {
    match bytes.last() {
        None | Some(b'\n') => {}
        Some(&last) if last != b'\r' && bytes.windows(2).any(|pair| pair == b"\r\n") => {
            bytes.extend(b"\r\n")
        }
        Some(_) => bytes.push(b'\n'),
    }
    bytes
}
