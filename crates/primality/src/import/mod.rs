//! Takes over unfinished PRP and LL tests from the save files of PRPLL and Prime95.
//!
//! [`find`] lists the saves in a folder, and [`take`] turns the furthest sound one into a checkpoint.
//! The other program's files are only ever read.

mod check;
mod prime95;
mod prpll;
mod search;

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use dashu_int::UBig;
use residuum_device::Device;
use residuum_job::{Folder, Job as _, Reporter, Retention, Status, Watcher, files};

use self::check::Check;
pub use self::search::{Found, Unusable, find};
use crate::chain::{self, Origin, State};
use crate::checkpoint::{Checkpoint, Header};
use crate::finished::ANSWER;
use crate::proof::ProofResidues;
use crate::{ErrorCounts, Job, Kind, Result, Settings, residue, smallest_divisor};

/// Both programs' headers are shorter than this.
const HEADER_BYTES: u64 = 1024;
/// Why a file cannot be used.
type Reason = String;

/// A program whose saves can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// PRPLL, and the versions of GpuOwl that share its format.
    Prpll,
    /// Prime95 and mprime.
    Prime95,
}

impl Peer {
    /// The program's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prpll => "PRPLL",
            Self::Prime95 => "Prime95",
        }
    }
}

/// Another program's save file, as far as its header tells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Save {
    /// The file.
    pub path: PathBuf,
    /// The program that wrote it.
    pub peer: Peer,
    /// LL or PRP.
    pub kind: Kind,
    /// The p of 2^p − 1.
    pub exponent: u64,
    /// The squarings done. Prime95 shows 2 more than this for LL.
    pub iteration: u64,
}

/// All that a save holds.
struct Contents {
    save: Save,
    /// The term at the save's iteration times 2^`shift`, unless the check computes it.
    residue: UBig,
    shift: u64,
    check: Check,
    errors: ErrorCounts,
    /// The time spent on the test, or zero if the save does not tell.
    elapsed: Duration,
    /// The proof's residues, or why the test has none that can be used.
    proof: Result<Box<dyn PeerResidues>, &'static str>,
}

/// The residues that another program has saved for a proof.
pub(crate) trait PeerResidues {
    /// The power that the program was working towards, if its files tell.
    fn power(&self) -> Option<u32>;
    /// Whether the residue of this iteration seems to be there.
    fn has(&self, iteration: u64) -> bool;
    /// The residue of this iteration, if its checksum holds.
    fn read(&self, iteration: u64) -> Result<UBig, Reason>;
}

/// What became of a test's saves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Taken {
    /// The job now continues from a save.
    Imported {
        /// The save that was taken.
        save: Save,
        /// The power of the proof that the test can still make, or 0.
        proof_power: u32,
    },
    /// The job had come as far already, or has its answer.
    NotNeeded,
    /// There was no save of this test that passed its check.
    Nothing,
}

impl fmt::Display for Taken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Imported { save: Save { path, peer, iteration, .. }, proof_power } => {
                write!(
                    f,
                    "imported iteration {iteration} from {}'s {}",
                    peer.name(),
                    path.display()
                )?;
                match proof_power {
                    0 => Ok(()),
                    power => write!(f, ", with the residues for a proof of power {power}"),
                }
            }
            Self::NotNeeded => f.write_str("not imported, since it has come as far here already"),
            Self::Nothing => f.write_str("not imported, since no save of it is sound"),
        }
    }
}

impl Save {
    /// Reads the header of a file that is named as this program names its saves.
    fn open(path: &Path, peer: Peer) -> Result<Self, Reason> {
        let head = read_start(path, HEADER_BYTES)?;
        match peer {
            Peer::Prpll => prpll::describe(path, &head),
            Peer::Prime95 => prime95::describe(path, &head),
        }
    }

    /// Refuses numbers that no unfinished test has.
    fn validated(self) -> Result<Self, Reason> {
        let Self { kind, exponent, iteration, peer, .. } = self;
        if exponent < 5 || smallest_divisor(exponent).map_err(|it| it.to_string())?.is_some() {
            return Err(format!("its exponent {exponent} is not a prime above 3"));
        } else if iteration >= exponent - if kind == Kind::Ll { 2 } else { 0 } {
            return Err(format!("its test is at its end, so let {} report it", peer.name()));
        }
        Ok(self)
    }

    /// Whether this is a save of that job's sequence, which is the same for any known factors.
    pub fn is_of(&self, job: &Job) -> bool {
        job.form().is_none() && (self.kind, self.exponent) == (job.kind(), job.exponent())
    }

    fn read(&self) -> Result<Contents, Reason> {
        // Prime95 saves up to four residues.
        let bytes = read_start(&self.path, HEADER_BYTES + 4 * (self.exponent / 8 + 16))?;
        let contents = match self.peer {
            Peer::Prpll => prpll::read(&self.path, &bytes),
            Peer::Prime95 => prime95::read(&self.path, &bytes),
        }?;
        let changed = || format!("it has just changed, so stop {} first", self.peer.name());
        if contents.save == *self { Ok(contents) } else { Err(changed()) }
    }
}

/// Makes `job` continue from the furthest of its `saves` that passes the check of the program that
/// wrote it, unless the job has come as far already. The watcher hears of each save that fails.
pub fn take(
    job: &Job,
    saves: &[Save],
    devices: &[Device],
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<Taken> {
    let mut saves = Vec::from_iter(saves.iter().filter(|save| save.is_of(job)));
    saves.sort_by_key(|save| std::cmp::Reverse(save.iteration));
    let folder = Folder::new(job.name(), settings);
    folder.claim()?;
    let reached = iteration_reached(folder.path());
    for save in saves {
        if save.iteration <= reached {
            return Ok(Taken::NotNeeded);
        }
        let reporter = &mut Reporter::new(watcher, None);
        reporter.begin_finishing(&format!("checking {}'s save", save.peer.name()));
        let checked = match save.read() {
            Ok(contents) => check::run(job, contents, devices, settings.load, reporter)?,
            unreadable => unreadable,
        };
        match checked {
            Ok(contents) => return store(job, contents, devices, &folder, reporter),
            Err(reason) => watcher.warn(Unusable { path: save.path.clone(), reason }),
        }
    }
    Ok(Taken::Nothing)
}

/// Moves the state of `job` from under the folder `from` to under `settings.dir`, if it has come
/// further there, is unfinished, and has no worse a proof. Says whether it did.
pub fn adopt(job: &Job, from: &Path, settings: &Settings) -> Result<bool> {
    let source = Folder::new(job.name(), &Settings { dir: from.to_owned(), ..settings.clone() });
    let target = Folder::new(job.name(), settings);
    let there = iteration_reached(source.path());
    if there == 0
        || there == u64::MAX
        || there <= iteration_reached(target.path())
        || proof_power_in(source.path()) < proof_power_in(target.path())
    {
        return Ok(false);
    }
    source.claim()?;
    target.claim()?;
    let is_checkpoint = |name: &str| Retention::History.is_checkpoint(name);
    // Checkpoints come last and oldest first, so that after a crash the source is still further.
    let mut names = source.names()?;
    names.retain(|name| is_checkpoint(name) || ProofResidues::is_named(name));
    names.sort_by_key(|name| (is_checkpoint(name), name.clone()));
    target.remove_where(is_checkpoint)?;
    for name in names {
        let moved = files::move_file(&source.file(&name), &target.file(&name));
        moved.map_err(residuum_job::StoreError::io("move", &source.file(&name)))?;
    }
    Ok(true)
}

/// Whether `job` has a checkpoint or its answer under the folder `dir`.
pub fn is_begun(job: &Job, dir: &Path) -> bool {
    iteration_reached(&dir.join(job.name())) > 0
}

/// The iteration of the newest checkpoint in a test's folder, or `u64::MAX` if it must be left alone:
/// it has its answer, or checkpoints of which none can be read.
fn iteration_reached(folder: &Path) -> u64 {
    if folder.join(ANSWER).exists() {
        return u64::MAX;
    }
    let mut names = folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
    let has_checkpoint =
        names.any(|name| Retention::History.is_checkpoint(&name.to_string_lossy()));
    let saved = Status::of_saved::<Job>(folder).and_then(|it| it.progress.iterations);
    saved.map_or(if has_checkpoint { u64::MAX } else { 0 }, |it| it.done)
}

fn proof_power_in(folder: &Path) -> u32 {
    let newest = Retention::History.peek::<Header>(Job::FORMAT, folder);
    newest.map_or(0, |(header, _)| header.proof_power)
}

/// Copies the proof's residues, and last writes the checkpoint that makes them count.
fn store(
    job: &Job,
    contents: Contents,
    devices: &[Device],
    folder: &Folder,
    reporter: &mut Reporter,
) -> Result<Taken> {
    let Contents { save, residue, shift, errors, mut elapsed, proof, .. } = contents;
    let mut state = State { iteration: save.iteration, residue, shift, ..State::default() };
    let mut proof_power = 0;
    if save.kind == Kind::Prp {
        let residue = state.unshifted(save.exponent).into_owned();
        let origin = Origin { iteration: save.iteration, residue: Arc::new(residue.clone()) };
        let block_length = chain::block_length(job.iterations());
        let (product, origin) = (UBig::ONE, Some(origin));
        state = State { residue, shift: 0, product, block_length, origin, ..state };
        proof_power = ProofResidues::import(job, save.iteration, proof, folder, reporter)?;
    }
    if elapsed.is_zero() {
        // The speed of a saved test is worked out from its time, so that must cover every iteration.
        let seconds = job.estimate(devices)? * save.iteration as f64 / job.iterations() as f64;
        elapsed = Duration::try_from_secs_f64(seconds).unwrap_or_default();
    }
    let checkpoint =
        Checkpoint { state: Arc::new(state), step: None, proof_power, elapsed, errors };
    residuum_job::save_verified(job, folder, &checkpoint)?;
    Ok(Taken::Imported { save, proof_power })
}

/// Up to `most` bytes from the start of a file.
fn read_start(path: &Path, most: u64) -> Result<Vec<u8>, Reason> {
    let mut bytes = Vec::new();
    let read = files::open_regular(path).and_then(|file| file.take(most).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| error.to_string())
}

/// The residue in these bytes, least significant first. No term of an unfinished test is 0.
fn nonzero_residue(bytes: &[u8], exponent: u64) -> Result<UBig, Reason> {
    let value = UBig::from_le_bytes(bytes);
    let is_in_range = !value.is_zero() && value < residue::modulus(exponent);
    is_in_range.then_some(value).ok_or_else(|| "a residue in it is 0 or too large".to_owned())
}
