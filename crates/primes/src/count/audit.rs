//! Computes a sample of a worker's pieces a second time.
//!
//! The second computation cuts the piece in three. The worker redoes the outer parts, whose segments
//! now start elsewhere, and a thread of the host does a short one between them. So the audit sees a
//! passing fault anywhere in the piece, and also a kernel that always makes the same mistake.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use residuum_device::GpuInfo;

use crate::cpu::CpuWorker;
use crate::gourdon::{Leaves, Piece, Profile, Tally, Term, Work, Worker};
use crate::{Error, Fault};

/// Audits take this many times less than the work does.
const THRIFT: u32 = 40;
/// The host's part of an audit, in the units of a [`Profile`]: a fraction of a millisecond.
const HOST_COST: u128 = 1 << 19;
/// How often a distrusted worker tries a piece.
const TRIES: u32 = 3;

/// The devices that have failed an audit in this process.
static DISTRUSTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Has every piece on `device` audited, in all the counts that this process starts from now on.
pub fn distrust(device: &str) {
    DISTRUSTED.lock().insert(device.to_owned());
}

pub struct Auditor<'a> {
    pub worker: Box<dyn Worker + 'a>,
    device: String,
    /// Whether every piece is audited.
    pub is_strict: bool,
    /// The cost of the worker's pieces so far, and their time.
    cost: u128,
    worked: Duration,
    audited: Duration,
    /// The next audit waits until it can take this long, so that its fixed costs are a small part.
    least: Duration,
}

impl<'a> Auditor<'a> {
    pub fn new(worker: impl Worker + 'a, device: String, least: Duration) -> Self {
        let is_strict = DISTRUSTED.lock().contains(&device);
        let (cost, worked, audited) = Default::default();
        Self { worker: Box::new(worker), device, is_strict, cost, worked, audited, least }
    }

    pub fn on_host(worker: impl Worker + 'a) -> Self {
        Self::new(worker, "the processor".to_owned(), Duration::from_millis(1))
    }

    pub fn on_gpu(worker: impl Worker + 'a, gpu: &GpuInfo) -> Self {
        Self::new(worker, gpu.to_string(), Duration::from_millis(10))
    }

    /// The greatest cost of the next piece, if that piece is the next of the sample.
    pub fn allowance(&self) -> Option<u128> {
        let credit = (self.worked / THRIFT).saturating_sub(self.audited);
        let is_due = !self.is_strict && credit > self.least;
        is_due.then(|| self.cost * credit.as_nanos() / self.worked.as_nanos())
    }

    /// The worker's tally of `words`, unless an audit contradicts it.
    pub fn tally(
        &mut self,
        leaves: &Leaves,
        (term, profile): (Term, &Profile),
        words: &Range<u64>,
    ) -> Result<Tally, Error> {
        let is_audited = self.is_strict || self.allowance().is_some();
        let piece = |words: Range<u64>| Piece { leaves: profile.of(&words).leaves, words };
        for _ in 0..if self.is_strict { TRIES } else { 1 } {
            let began = Instant::now();
            let tally = self.worker.tally(term, &piece(words.clone()))?;
            self.cost += profile.of(words).cost;
            self.worked += began.elapsed();
            if !is_audited {
                return Ok(tally);
            }

            let (began, mut again) = (Instant::now(), Tally::default());
            let third = (words.end - words.start) / 3;
            let (from, fits) = (words.start + third, |work: Work| work.cost <= HOST_COST);
            let to = profile.reach(from..words.end - third, fits).max(from + 1);
            for (index, part) in [words.start..from, from..to, to..words.end].iter().enumerate() {
                let host = &mut CpuWorker(leaves);
                let worker = if index == 1 { host } else { &mut *self.worker as &mut dyn Worker };
                if !part.is_empty() {
                    again.append(&worker.tally(term, &piece(part.clone()))?);
                }
            }
            self.audited += began.elapsed();
            self.least = 2 * began.elapsed();
            if tally.agrees_with(&again, leaves.counts_needed(term, words.end)) {
                return Ok(tally);
            }
        }
        Err(Error::Faulty(Fault::Audit { device: self.device.clone(), term }))
    }
}
