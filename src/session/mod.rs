//! One way in to everything, with one error type and one way to follow and stop long work.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use residuum::session::{ErrorKind, Options, Progress, Session};
//!
//! let mut session = Session::open(&Options { device: "cpu".parse()?, ..Options::default() })?;
//! assert_eq!(session.count_between(0..=1_000_000)?, 78_498);
//!
//! session.watch(|_: Progress| ControlFlow::Break(()));
//! let error = session.count_between(0..=1 << 50).unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::Stopped);
//! # Ok::<(), residuum::Error>(())
//! ```
//!
//! The command line and the C and Python libraries are this module with their own types.

mod forecast;
mod import;
mod number;
mod primality;
mod ring;
mod searches;
mod selftest;
mod smooth;
mod transform;
mod watch;
mod words;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use self::forecast::{Forecast, Outlook, statuses_in};
pub use self::import::Imports;
pub use self::primality::Verdict;
pub use self::ring::Ring;
pub use self::searches::fill_with_primes;
pub use self::selftest::Check;
pub use self::transform::{AnyNtt, AnyResident, NttStep, any_ntt_on};
use self::watch::Relay;
pub use self::words::{Modular, Width, typed, typed_mut, words_in_buffers};
use crate::device::{self, Selector};
use crate::job::{self, Job, Load, Settings, Status};
pub use crate::job::{Error, ErrorKind, Progress, Result, Watcher};
use crate::word::Batch;
use crate::{Calculator, Device, Engine, bigint};

/// The most [`Options::threads`].
pub const MOST_THREADS: usize = 4096;

/// How a session works. No option changes a result.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Parsed from the names that `--device` takes. With `auto`, each piece of work goes to the
    /// device that should finish it first, and short work loads no driver.
    pub device: Selector,
    /// Threads for the CPU, from 1 to 4096. By default, all that the process may use.
    pub threads: Option<usize>,
    /// The engine of tests and rings, or `None` for the planner's choice.
    pub engine: Option<Engine>,
    /// Where long tests, searches and counts keep their state. By default, `residuum-work`.
    pub dir: Option<PathBuf>,
    /// The time between their checkpoints. By default, ten minutes.
    pub save_every: Option<Duration>,
    /// The part of the time for which tests, searches and counts work their devices.
    pub load: Load,
    /// When they save and stop, with [`ErrorKind::Stopped`].
    pub deadline: Option<Instant>,
    /// The most bytes that products of integers take on a GPU.
    pub device_memory: Option<u64>,
}

impl Options {
    /// The settings that jobs get under these options.
    pub fn settings(&self) -> Settings {
        let (defaults, Self { load, deadline, threads, .. }) = (Settings::default(), self.clone());
        let dir = self.dir.clone().unwrap_or(defaults.dir);
        let save_every = self.save_every.unwrap_or(defaults.save_every);
        Settings { dir, save_every, load, deadline, threads, ..defaults }
    }
}

/// Devices, settings and a [`Watcher`]. It keeps threads and plans between calls, so reuse one.
pub struct Session {
    options: Options,
    /// Empty for `auto`.
    named: Vec<Device>,
    settings: Settings,
    relay: Relay,
    calculator: Option<Calculator<'static>>,
    batch: Option<Batch>,
}

impl Session {
    /// Finds the devices that are named, and opens none yet.
    pub fn open(options: &Options) -> Result<Self> {
        if let Some(threads) = options.threads.filter(|it| !(1..=MOST_THREADS).contains(it)) {
            let message = format!("the threads must be from 1 to {MOST_THREADS}, not {threads}");
            return Err(Error::invalid(message));
        }
        Ok(Self {
            options: options.clone(),
            named: options.device.resolve_each(options.threads)?,
            settings: options.settings(),
            relay: Relay::default(),
            calculator: None,
            batch: None,
        })
    }

    /// Has `watcher` follow all later work, that of rings made later included.
    pub fn watch(&mut self, watcher: impl Watcher + 'static) {
        self.relay = Relay::to(watcher);
        self.calculator.iter_mut().for_each(|it| it.set_observer(self.relay.clone()));
    }

    /// Runs any job to its end, on the devices that were named or else on the fastest for it. Its
    /// state is kept in the session's folder.
    pub fn run<J: Job>(&mut self, job: &J) -> Result<J::Answer> {
        let devices = self.timed_devices_for(|devices| job.estimate(devices), job.trial())?;
        job::run(job, &devices, &self.settings, &self.relay)
    }

    /// Arithmetic on huge integers.
    #[inline]
    pub fn calculator(&mut self) -> Result<&mut Calculator<'static>> {
        if self.calculator.is_none() {
            self.open_calculator()?;
        }
        Ok(self.calculator.as_mut().expect("it is open"))
    }

    #[cold]
    fn open_calculator(&mut self) -> Result<()> {
        let Options { ref device, threads, device_memory, .. } = self.options;
        let device = device.resolve(threads)?;
        let options = bigint::Options { device, threads, device_memory, ..Default::default() };
        self.calculator.insert(Calculator::new(&options)).set_observer(self.relay.clone());
        Ok(())
    }

    /// Word arithmetic over slices, on the [`device`](Self::device).
    #[inline]
    pub fn batch(&mut self) -> Result<&Batch> {
        let batch = match self.batch.take() {
            Some(batch) => batch,
            None => Batch::new(&self.device()?)?,
        };
        Ok(self.batch.insert(batch))
    }

    /// The one device that was named, or for `auto` the CPU: transforms and batches of the host's
    /// data take about as long to send as to compute.
    pub fn device(&self) -> Result<Device> {
        let Options { ref device, threads, .. } = self.options;
        Ok(device.resolve(threads)?.unwrap_or_else(|| Device::cpu(threads)))
    }

    /// The devices that were named, or else the one with the least `estimate`, in seconds.
    fn devices_for(&self, estimate: impl Fn(&[Device]) -> Result<f64>) -> Result<Vec<Device>> {
        self.timed_devices_for(estimate, None)
    }

    /// As [`devices_for`](Self::devices_for), but a `trial` settles a close choice for long work.
    fn timed_devices_for(
        &self,
        estimate: impl Fn(&[Device]) -> Result<f64>,
        trial: Option<job::Trial>,
    ) -> Result<Vec<Device>> {
        match self.named.is_empty() {
            true => {
                Ok(vec![job::fastest_in_trial(estimate, trial, self.options.threads, &self.relay)?])
            }
            false => Ok(self.named.clone()),
        }
    }

    /// The one device for a transform: the named ones joined, or else the fastest.
    fn joined_device_for(&self, estimate: impl Fn(&[Device]) -> Result<f64>) -> Result<Device> {
        Ok(Device::joined(self.devices_for(estimate)?)?.expect("there is a device"))
    }
}

/// The status of a job of any kind at the newest checkpoint in its folder. Nothing is locked or changed.
pub fn saved_status(folder: &Path) -> Option<Status> {
    Status::of_saved::<crate::primality::Job>(folder)
        .or_else(|| Status::of_saved::<crate::primality::number::Test>(folder))
        .or_else(|| Status::of_saved::<crate::primality::number::List>(folder))
        .or_else(|| Status::of_saved::<crate::factor::Job>(folder))
        .or_else(|| Status::of_saved::<crate::factor::smooth::Job>(folder))
        .or_else(|| Status::of_saved::<crate::primes::Job>(folder))
}

/// The engine of this name, or `None` for `auto`.
pub fn engine(name: &str) -> Result<Option<Engine>> {
    Ok(if name.eq_ignore_ascii_case("auto") { None } else { Some(name.parse()?) })
}

/// The processor, and each GPU once for each API that reaches it. This loads the drivers.
pub fn devices() -> Vec<Device> {
    let gpus = device::discover().gpus.into_iter().map(Device::Gpu);
    [Device::cpu(None)].into_iter().chain(gpus).collect()
}
