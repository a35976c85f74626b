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
//! The C and Python libraries are this module with their own types.

mod error;
mod mersenne;
mod ring;
mod searches;
mod transform;
mod watch;
mod words;

use std::path::PathBuf;
use std::time::Duration;

pub use self::error::{Error, ErrorKind};
pub use self::mersenne::Verdict;
pub use self::ring::Ring;
pub use self::searches::fill_with_primes;
pub use self::transform::{AnyNtt, AnyResident, NttStep};
use self::watch::Relay;
pub use self::watch::{Progress, Watcher};
pub use self::words::{Modular, Width, typed_mut};
use crate::device::{self, Selector};
use crate::mersenne::Settings;
use crate::word::Batch;
use crate::{Calculator, Device, Engine, bigint};

/// The result of a session's work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) const MOST_THREADS: usize = 4096;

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
    /// The most bytes that products of integers take on a GPU.
    pub device_memory: Option<u64>,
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
        let defaults = Settings::default();
        Ok(Self {
            options: options.clone(),
            named: options.device.resolve_each(options.threads)?,
            settings: Settings {
                dir: options.dir.clone().unwrap_or(defaults.dir),
                engine: options.engine,
                save_every: options.save_every.unwrap_or(defaults.save_every),
                ..defaults
            },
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

    /// Arithmetic on huge integers.
    pub fn calculator(&mut self) -> Result<&mut Calculator<'static>> {
        let Options { ref device, threads, device_memory, .. } = self.options;
        match &mut self.calculator {
            Some(calculator) => Ok(calculator),
            none => {
                let device = device.resolve(threads)?;
                let options =
                    bigint::Options { device, threads, device_memory, ..Default::default() };
                let calculator = none.insert(Calculator::new(&options));
                calculator.set_observer(self.relay.clone());
                Ok(calculator)
            }
        }
    }

    /// Word arithmetic over slices, on the [`device`](Self::device).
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

    /// The devices that were named, or else the one that `fastest` chooses for the threads.
    fn named_or<E>(
        &mut self,
        fastest: impl FnOnce(Option<usize>, &mut Relay) -> Result<Device, E>,
    ) -> Result<Vec<Device>, E> {
        match self.named.is_empty() {
            true => Ok(vec![fastest(self.options.threads, &mut self.relay)?]),
            false => Ok(self.named.clone()),
        }
    }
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
