//! Checkpoints: their format, their names, and which of them are kept.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{Folder, Format};
use crate::chain::State;
use crate::progress::Reporter;
use crate::{Error, ErrorCounts, Job, Kind, MAX_PROOF_POWER, Result, residue};

const FORMAT: Format = Format { name: "checkpoint", version: 1 };
/// This many of the newest checkpoints are kept, and this many of the newest verified ones.
const KEPT: usize = 2;

/// A state of a job, with what its result will say of the way there.
#[derive(Clone, Debug)]
pub(crate) struct Checkpoint {
    pub(crate) state: Arc<State>,
    /// Whether the state has passed the job's check, or still has it ahead.
    pub(crate) verified: bool,
    pub(crate) proof_power: u32,
    pub(crate) elapsed: Duration,
    pub(crate) errors: ErrorCounts,
}

#[derive(Serialize, Deserialize)]
struct Header {
    kind: Kind,
    exponent: u64,
    iterations: u64,
    iteration: u64,
    verified: bool,
    shift: u64,
    block_length: u64,
    proof_power: u32,
    elapsed_ms: u64,
    errors: ErrorCounts,
}

/// How far a job had come at its newest whole checkpoint.
#[derive(Clone, Debug)]
pub struct Saved {
    /// The kind of job.
    pub kind: Kind,
    /// The p of 2^p − 1.
    pub exponent: u64,
    /// Iterations done.
    pub iteration: u64,
    /// Iterations in the whole job.
    pub iterations: u64,
    /// Time spent on the job.
    pub elapsed: Duration,
    /// Errors met in the job.
    pub errors: ErrorCounts,
    /// When the checkpoint was written.
    pub time: SystemTime,
}

impl Saved {
    /// Looks into a job's folder (see [`Job::folder`]) without locking or changing it.
    pub fn find(folder: &Path) -> Option<Self> {
        let files = folder.read_dir().ok()?.flatten();
        let mut names: Vec<_> =
            files.filter_map(|file| Name::parse(file.file_name().to_str()?)).collect();
        names.sort();
        names.iter().rev().find_map(|name| {
            let path = folder.join(name.text());
            let Header { kind, exponent, iteration, iterations, elapsed_ms, errors, .. } =
                FORMAT.peek(&path)?;
            let (elapsed, time) =
                (Duration::from_millis(elapsed_ms), path.metadata().ok()?.modified().ok()?);
            Some(Self { kind, exponent, iteration, iterations, elapsed, errors, time })
        })
    }
}

/// Checkpoints are numbered in the order of writing, since a rollback lowers the iteration.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    serial: u64,
    verified: bool,
}

impl Name {
    fn parse(text: &str) -> Option<Self> {
        let (serial, rest) = text.split_once('-')?;
        let name = Self { serial: serial.parse().ok()?, verified: rest.starts_with("verified") };
        (name.text() == text).then_some(name)
    }

    fn text(self) -> String {
        let kind = if self.verified { "verified" } else { "pending" };
        format!("{:06}-{kind}.checkpoint", self.serial)
    }

    fn newest_first(folder: &Folder) -> Result<Vec<Self>> {
        let mut names: Vec<_> = folder.names()?.iter().filter_map(|it| Self::parse(it)).collect();
        names.sort_by(|a, b| b.cmp(a));
        Ok(names)
    }
}

impl Checkpoint {
    pub(crate) fn is_named(file: &str) -> bool {
        Name::parse(file).is_some()
    }

    /// The newest checkpoint that is whole and, if asked, verified.
    pub(crate) fn newest(
        folder: &Folder,
        job: &Job,
        verified_only: bool,
        reporter: &mut Reporter,
    ) -> Result<Option<(Self, PathBuf)>> {
        let names = Name::newest_first(folder)?.into_iter();
        for name in names.filter(|name| name.verified || !verified_only) {
            let decode = |header: Header, body: &[u8]| {
                if header.verified != name.verified {
                    return Err("its name disagrees with its header");
                }
                Self::decode(job, header, body)
            };
            if let Some(checkpoint) = FORMAT.load(folder, &name.text(), reporter, decode)? {
                return Ok(Some((checkpoint, folder.file(&name.text()))));
            }
        }
        Ok(None)
    }

    pub(crate) fn set_aside_newest_verified(
        folder: &Folder,
        reason: &str,
        reporter: &mut Reporter,
    ) -> Result<()> {
        let newest = Name::newest_first(folder)?.into_iter().find(|name| name.verified);
        newest.map_or(Ok(()), |name| folder.set_aside(&name.text(), reason.to_owned(), reporter))
    }

    /// Writes a new file, and only then deletes the ones that it makes needless.
    pub(crate) fn save(&self, folder: &Folder, job: &Job) -> Result<PathBuf> {
        let newest = Name::newest_first(folder)?.first().map_or(0, |name| name.serial);
        let name = Name { serial: newest.saturating_add(1), verified: self.verified }.text();
        let header = Header {
            kind: job.kind(),
            exponent: job.exponent(),
            iterations: job.iterations(),
            iteration: self.state.iteration,
            verified: self.verified,
            shift: self.state.shift,
            block_length: self.state.block_length,
            proof_power: self.proof_power,
            elapsed_ms: self.elapsed.as_millis().try_into().unwrap_or(u64::MAX),
            errors: self.errors,
        };
        let residue = residue::to_bytes(&self.state.residue, job.exponent());
        let product = match job.kind() {
            Kind::Ll => Vec::new(),
            Kind::Prp | Kind::Cert => residue::to_bytes(&self.state.product, job.exponent()),
        };

        let write = || FORMAT.save(folder, &name, &header, &[&residue, &product]);
        let path = match write() {
            // A spare checkpoint is worth less than a new one.
            Err(Error::DiskFull { .. }) => prune(folder, 1).and_then(|()| write()),
            written => written,
        }?;
        prune(folder, KEPT)?;
        Ok(path)
    }

    fn decode(job: &Job, header: Header, body: &[u8]) -> Result<Self, &'static str> {
        let Header { kind, exponent, iterations, iteration, shift, block_length, .. } = header;
        if (kind, exponent, iterations) != (job.kind(), job.exponent(), job.iterations()) {
            return Err("it belongs to another job");
        }
        let suits_kind = match kind {
            Kind::Ll => shift < exponent && block_length == 0,
            Kind::Prp | Kind::Cert => shift == 0 && (1..=iterations).contains(&block_length),
        };
        if !suits_kind || iteration > iterations || header.proof_power > MAX_PROOF_POWER {
            return Err("a number in its header is out of range");
        }

        let read = |bytes| residue::from_bytes(bytes, exponent).ok_or("a residue is malformed");
        let (residue, product) = match kind {
            Kind::Ll => (read(body)?, Default::default()),
            Kind::Prp | Kind::Cert => {
                let (residue, product) = body.split_at(body.len() / 2);
                (read(residue)?, read(product)?)
            }
        };
        Ok(Self {
            state: Arc::new(State { iteration, residue, shift, product, block_length }),
            verified: header.verified,
            proof_power: header.proof_power,
            elapsed: Duration::from_millis(header.elapsed_ms),
            errors: header.errors,
        })
    }
}

fn prune(folder: &Folder, keep: usize) -> Result<()> {
    let names = Name::newest_first(folder)?;
    let verified = names.iter().filter(|name| name.verified).take(keep);
    let kept: Vec<_> = names.iter().take(keep).chain(verified).collect();
    folder.remove_where(|file| Name::parse(file).is_some_and(|name| !kept.contains(&&name)))
}
