//! Where a worker's files are, and what can be learnt from them without changing any.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::assignment::Assignment;
use crate::disk;
use crate::error::{CertFileError, Error};
use crate::lock::ProcessLock;
use crate::work_file::WorkFile;

/// A work folder as one worker sees it. The names are those that AutoPrimeNet expects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder {
    dir: PathBuf,
    worker: Option<u32>,
}

impl Folder {
    /// Worker N has `worktodo-N.txt` and `results-N.txt`; with no number they are `worktodo.txt` and `results.txt`.
    pub fn new(dir: &Path, worker: Option<u32>) -> Self {
        let dir = if dir.as_os_str().is_empty() { Path::new(".") } else { dir };
        Self { dir: dir.to_owned(), worker }
    }

    /// Every worker that has a work file in `dir`, or is running there, in order.
    pub fn all_in(dir: &Path) -> Result<Vec<Self>, Error> {
        let unnumbered = Self::new(dir, None);
        let paths = disk::list(dir)?.into_iter().chain(disk::list(&unnumbered.state_dir())?);
        let number = |path: PathBuf| path.file_stem()?.to_str()?.rsplit_once('-')?.1.parse().ok();
        let mut workers: Vec<Option<u32>> = paths.map(number).chain([None]).collect();
        workers.sort();
        workers.dedup();
        let folders = workers.into_iter().map(|worker| Self::new(dir, worker));
        Ok(folders.filter(|folder| folder.work_file().is_file() || folder.is_running()).collect())
    }

    /// The folder itself.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The worker's number.
    pub fn worker(&self) -> Option<u32> {
        self.worker
    }

    fn name(&self, stem: &str, ending: &str) -> String {
        match self.worker {
            Some(number) => format!("{stem}-{number}{ending}"),
            None => format!("{stem}{ending}"),
        }
    }

    /// The jobs to do.
    pub fn work_file(&self) -> PathBuf {
        self.dir.join(self.name("worktodo", ".txt"))
    }

    /// Files whose lines are moved to the end of the work file. Notepad turns the first name into the second.
    pub fn add_files(&self) -> [PathBuf; 2] {
        [".add", ".add.txt"].map(|ending| self.dir.join(self.name("worktodo", ending)))
    }

    /// The results, one JSON object a line.
    pub fn results_file(&self) -> PathBuf {
        self.dir.join(self.name("results", ".txt"))
    }

    /// AutoPrimeNet's copy of the results that it has sent. We only read it.
    pub(crate) fn sent_file(&self) -> PathBuf {
        self.dir.join(self.name("results_sent", ".txt"))
    }

    /// Residuum's log.
    pub fn log_file(&self) -> PathBuf {
        self.dir.join(self.name("residuum", ".log"))
    }

    /// PRPLL's log. While one lies there unchanged, AutoPrimeNet takes the worker for stalled.
    pub fn prpll_log_file(&self) -> PathBuf {
        self.dir.join(self.name("gpuowl", ".log"))
    }

    /// Finished proofs, which AutoPrimeNet uploads.
    pub fn proof_dir(&self) -> PathBuf {
        self.dir.join("proof")
    }

    /// The folder for the files that only Residuum reads.
    pub fn state_dir(&self) -> PathBuf {
        self.dir.join("residuum-work")
    }

    pub(crate) fn worker_lock(&self) -> PathBuf {
        self.state_dir().join(self.name("worker", ".lock"))
    }

    pub(crate) fn finishing_dir(&self) -> PathBuf {
        self.state_dir().join(self.name("finishing", ""))
    }

    /// The record of a change to the work file that is under way.
    pub(crate) fn redo_file(&self) -> PathBuf {
        self.state_dir().join(self.name("worktodo", ".redo"))
    }

    /// The proofs whose results are not known to have been sent, each in a folder of its own.
    pub fn unsent_dir(&self) -> PathBuf {
        self.state_dir().join(self.name("unsent", ""))
    }

    /// Whether AutoPrimeNet has been set up in the folder.
    pub(crate) fn has_autoprimenet(&self) -> bool {
        self.dir.join("prime.ini").exists()
    }

    /// The state of every begun job. Workers share it, so a line moved between them keeps its progress.
    pub(crate) fn jobs_dir(&self) -> PathBuf {
        self.state_dir().join("jobs")
    }

    /// The folder of every begun job, whether or not a work file still lists it.
    pub fn job_dirs(&self) -> Result<Vec<PathBuf>, Error> {
        Ok(disk::list(&self.jobs_dir())?.into_iter().filter(|path| path.is_dir()).collect())
    }

    /// The checkpoints and proof residues of one job.
    pub fn job_dir(&self, job: &Assignment) -> PathBuf {
        self.jobs_dir().join(job.state_name())
    }

    /// Where AutoPrimeNet downloads the start value of a Cert.
    pub fn cert_file(&self, exponent: u64) -> PathBuf {
        self.dir.join(cert_name(exponent))
    }

    /// Checks that a Cert's start value is there, and as long as a residue.
    pub fn check_cert_file(&self, exponent: u64) -> Result<(), CertFileError> {
        let (name, expected) = (cert_name(exponent), exponent.div_ceil(8));
        match fs::metadata(self.cert_file(exponent)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(CertFileError::Missing { name })
            }
            Err(error) => Err(CertFileError::Unreadable { name, cause: error.kind() }),
            Ok(about) if about.len() != expected => {
                Err(CertFileError::WrongLength { name, found: about.len(), expected })
            }
            Ok(_) => Ok(()),
        }
    }

    /// Whether a process is serving this worker now.
    pub fn is_running(&self) -> bool {
        ProcessLock::is_held(&self.worker_lock())
    }

    /// Whether a finished job's result, line or proof has still to be put away.
    pub fn is_finishing(&self) -> Result<bool, Error> {
        Ok(!disk::list(&self.finishing_dir())?.is_empty())
    }

    /// Reads the work file without taking its lock.
    pub fn read_work(&self) -> Result<WorkFile, Error> {
        WorkFile::read(&self.work_file())
    }
}

fn cert_name(exponent: u64) -> String {
    format!("M{exponent}.cert")
}
