//! Runs jobs in a folder of their own, on the real CPU ring and disk, with faults put in between.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use dashu_int::UBig;
use parking_lot::Mutex;
use residuum_device::Device;
use residuum_dwt::Recovery;
use residuum_job::{Progress, Watcher};
use tempfile::TempDir;

use crate::chain::State;
use crate::jacobi;
use crate::ring::{Ring, Slot};
use crate::{
    Answer, Arithmetic, Error, Finished, Job, Outcome, Proof, ProofPower, Result, Settings, Silent,
    run,
};

/// What stands in for [`jacobi::passes`].
pub(crate) type JacobiCheck =
    Arc<dyn Fn(&State, u64, &AtomicBool) -> Result<bool, residuum_bigint::Error> + Send + Sync>;

/// A rig's fault, the count of calls to its ring, and its Jacobi check.
type Faults = (Fault, Rc<Cell<u64>>, JacobiCheck);

thread_local! {
    /// The faults of the rig that this thread is running.
    static FAULTS: RefCell<Option<Faults>> = const { RefCell::new(None) };
}

pub(crate) fn with_faults(ring: Box<dyn Ring>) -> Box<dyn Ring> {
    let Some((fault, calls, _)) = FAULTS.with_borrow(Clone::clone) else { return ring };
    Box::new(FaultyRing { ring, fault, calls, safer_plans: 0, recoveries: Vec::new() })
}

pub(crate) fn jacobi_check() -> JacobiCheck {
    FAULTS.with_borrow(Clone::clone).map_or(Arc::new(jacobi::passes), |faults| faults.2)
}

/// What `work` gives when its rings have this `fault`, and the calls that it made to them.
pub(super) fn under_fault<T>(
    fault: impl FnMut(Call) -> Result<()> + 'static,
    work: impl FnOnce() -> T,
) -> (T, u64) {
    under_faults(Rc::new(RefCell::new(fault)), Arc::new(jacobi::passes), work)
}

fn under_faults<T>(fault: Fault, jacobi: JacobiCheck, work: impl FnOnce() -> T) -> (T, u64) {
    let calls = Rc::new(Cell::new(0));
    FAULTS.set(Some((fault, calls.clone(), jacobi)));
    let ended = work();
    FAULTS.set(None);
    (ended, calls.get())
}

/// A call to the ring, as seen by a fault.
pub(super) struct Call<'a> {
    /// Counts the calls of one run, from 0.
    pub number: u64,
    /// How often the run has moved to a safer plan.
    pub safer_plans: u32,
    /// The slot that the call wrote or read.
    pub slot: Slot,
    /// What a read is about to return.
    pub read: Option<&'a mut UBig>,
    /// What the ring will say that it has put right.
    pub recoveries: &'a mut Vec<Recovery>,
    ring: &'a mut dyn Ring,
}

impl Call<'_> {
    pub fn change(&mut self, slot: Slot, change: impl FnOnce(UBig) -> UBig) -> Result<()> {
        let value = self.ring.read(slot)?;
        self.ring.write(slot, &change(value))
    }
}

type Fault = Rc<RefCell<dyn FnMut(Call) -> Result<()>>>;

/// Shows each call to a fault, after it is done.
struct FaultyRing {
    ring: Box<dyn Ring>,
    fault: Fault,
    calls: Rc<Cell<u64>>,
    safer_plans: u32,
    recoveries: Vec<Recovery>,
}

impl FaultyRing {
    fn after(&mut self, slot: Slot, read: Option<&mut UBig>) -> Result<()> {
        let (number, safer_plans) = (self.calls.replace(self.calls.get() + 1), self.safer_plans);
        let (recoveries, ring) = (&mut self.recoveries, self.ring.as_mut());
        self.fault.borrow_mut()(Call { number, safer_plans, slot, read, recoveries, ring })
    }
}

impl Ring for FaultyRing {
    fn describe(&self) -> Arithmetic {
        self.ring.describe()
    }

    fn estimated_seconds(&self) -> f64 {
        self.ring.estimated_seconds()
    }

    fn write(&mut self, x: Slot, value: &UBig) -> Result<()> {
        self.ring.write(x, value).and_then(|()| self.after(x, None))
    }

    fn read(&mut self, x: Slot) -> Result<UBig> {
        let mut value = self.ring.read(x)?;
        self.after(x, Some(&mut value)).map(|()| value)
    }

    fn copy(&mut self, to: Slot, from: Slot) -> Result<()> {
        self.ring.copy(to, from).and_then(|()| self.after(to, None))
    }

    fn square(&mut self, x: Slot, count: u64) -> Result<()> {
        self.ring.square(x, count).and_then(|()| self.after(x, None))
    }

    fn raise(&mut self, x: Slot, bits: &[bool]) -> Result<()> {
        self.ring.raise(x, bits).and_then(|()| self.after(x, None))
    }

    fn lucas(&mut self, x: Slot, count: u64, shift: u64) -> Result<u64> {
        let shift = self.ring.lucas(x, count, shift)?;
        self.after(x, None).map(|()| shift)
    }

    fn multiply(&mut self, x: Slot, by: Slot) -> Result<()> {
        self.ring.multiply(x, by).and_then(|()| self.after(x, None))
    }

    fn take_recoveries(&mut self) -> Vec<Recovery> {
        self.recoveries.drain(..).chain(self.ring.take_recoveries()).collect()
    }

    fn make_safer(&mut self) -> Result<bool> {
        self.safer_plans += 1;
        self.ring.make_safer()
    }

    fn into_proved(self: Box<Self>) -> Result<Box<dyn Ring>> {
        Ok(Box::new(Self { ring: self.ring.into_proved()?, ..*self }))
    }
}

pub(super) struct Rig {
    pub job: Job,
    pub settings: Settings,
    pub jacobi: JacobiCheck,
    /// The warnings of all runs so far.
    pub warnings: Vec<String>,
    /// The calls that the last run made to its ring.
    pub calls: u64,
    fault: Fault,
    stop_at: Option<u64>,
    dir: TempDir,
}

impl Rig {
    pub fn new(job: &Job, proof: ProofPower) -> Self {
        let dir = TempDir::new().unwrap();
        let mut job = job.clone();
        job.options.proof = proof;
        Self {
            job,
            settings: Settings { dir: dir.path().join("work"), ..Settings::default() },
            jacobi: Arc::new(jacobi::passes),
            warnings: Vec::new(),
            calls: 0,
            fault: Rc::new(RefCell::new(|_: Call| Ok(()))),
            stop_at: None,
            dir,
        }
    }

    /// Saves as often as the disk keeps up.
    pub fn saving_often(mut self) -> Self {
        self.settings.save_every = Duration::ZERO;
        self
    }

    pub fn set_fault(&mut self, fault: impl FnMut(Call) -> Result<()> + 'static) {
        self.fault = Rc::new(RefCell::new(fault));
    }

    pub fn run(&mut self) -> Result<Finished> {
        let log = Log { warnings: Mutex::default(), stop_at: self.stop_at };
        let work = || run(&self.job, &Device::cpu(Some(1)), &self.settings, &log);
        let (ended, calls) = under_faults(self.fault.clone(), self.jacobi.clone(), work);
        self.calls = calls;
        self.warnings.extend(log.warnings.into_inner());
        ended
    }

    /// Runs until the first report at or past `iteration`, and returns why the run ended.
    pub fn run_until(&mut self, iteration: u64) -> Error {
        self.stop_at = Some(iteration);
        let ended = self.run().expect_err("the job should not get to its end");
        self.stop_at = None;
        ended
    }

    pub fn stop_at(&mut self, iteration: u64) {
        let ended = self.run_until(iteration);
        assert!(ended.is_stop(), "{ended}");
    }

    /// Runs to the end, and checks that any proof that is released verifies and agrees.
    pub fn finish(&mut self) -> Outcome {
        let finished = self.run().unwrap();
        let outcome = finished.outcome().clone();
        let released = finished.release_proof(&self.dir.path().join("proof")).unwrap();
        assert_eq!(released.is_some(), outcome.proof.is_some());
        if let Some(path) = released {
            assert_eq!(verify(&path), outcome.answer);
        }
        finished.discard().unwrap();
        outcome
    }

    pub fn folder(&self) -> PathBuf {
        self.settings.dir.join(&self.job.name)
    }

    /// The names in the job's folder that end in `suffix`, sorted.
    pub fn files(&self, suffix: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.folder()).into_iter().flatten();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name.ends_with(suffix)).collect();
        names.sort();
        names
    }

    pub fn flip_bit(&self, file: &str, bit: usize) {
        let path = self.folder().join(file);
        let mut bytes = std::fs::read(&path).unwrap();
        let bit = bit % (8 * bytes.len());
        bytes[bit / 8] ^= 1 << (bit % 8);
        std::fs::write(path, bytes).unwrap();
    }

    /// Changes a file's contents and mends its checksum, as a fault in the host's memory would.
    pub fn forge(&self, file: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let path = self.folder().join(file);
        let mut bytes = std::fs::read(&path).unwrap();
        bytes.truncate(bytes.len() - "\ncrc32 89abcdef\n".len());
        change(&mut bytes);
        bytes.extend(format!("\ncrc32 {:08x}\n", crc32fast::hash(&bytes)).bytes());
        std::fs::write(path, bytes).unwrap();
    }

    #[track_caller]
    pub fn assert_warned(&self, words: &str) {
        assert!(self.warnings.iter().any(|it| it.contains(words)), "{:#?}", self.warnings);
    }
}

struct Log {
    warnings: Mutex<Vec<String>>,
    stop_at: Option<u64>,
}

impl Watcher for Log {
    fn progress(&self, progress: Progress) -> ControlFlow<()> {
        let is_there = self.stop_at.is_some_and(|at| progress.iterations.unwrap().done >= at);
        if is_there { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn message(&self, line: &dyn Display, is_warning: bool) {
        self.warnings.lock().extend(is_warning.then(|| line.to_string()));
    }
}

/// The answer of an undisturbed run. Other tests compare such runs with an independent oracle.
pub(super) fn clean_answer(job: &Job) -> Answer {
    Rig::new(job, ProofPower::AsBegun).finish().answer
}

fn verify(path: &Path) -> Answer {
    let proof = Proof::read(path).unwrap();
    proof.verify(&Device::cpu(Some(1)), None, crate::Load::FULL, &Silent).unwrap()
}
