//! Benchmarks in which a wrong run gives no figure, beside other programs that the user has.
//!
//! Each module is a suite. It takes [`Settings`], times its work with one stopwatch, checks what it
//! computed, and returns a [`Report`].
#![forbid(unsafe_code)]

pub mod factor;
pub mod integers;
pub mod mersenne;
pub mod modmul;
pub mod ntt;
pub mod primes;
pub mod smooth;

mod chart;
mod peer;
mod report;
mod stopwatch;

use std::fmt::Display;
use std::time::Duration;

use residuum_device::{Device, discover};
use residuum_job::{Error, Trial, Watcher, fastest_in_trial};

pub use self::peer::{PeerArguments, Peers};
pub use self::report::Report;
use self::stopwatch::Stopwatch;

type Result<T = (), E = Error> = std::result::Result<T, E>;

const GPU_BUDGET: Duration = Duration::from_millis(600);
/// A processor needs this long for a few batches at the record exponent.
const CPU_BUDGET: Duration = Duration::from_secs(3);

/// Where and how a suite runs.
pub struct Settings<'a> {
    /// The device, or `None` to let the suite choose.
    pub device: Option<Device>,
    /// The CPU's threads, or `None` for all.
    pub threads: Option<usize>,
    /// About how long to spend on each figure, or `None` for the suite's default.
    pub budget: Option<Duration>,
    /// The programs to run beside Residuum.
    pub peers: Peers,
    /// Hears of each figure as it is made, and may stop the suite.
    pub watcher: &'a dyn Watcher,
}

/// A suite's run, once it has its device.
struct Bench<'a> {
    settings: &'a Settings<'a>,
    device: Device,
    stopwatch: Stopwatch<'a>,
}

impl<'a> Bench<'a> {
    /// Runs on the named device, or else on the one that should take the fewest seconds.
    fn on_fastest(
        settings: &'a Settings,
        trial: Option<Trial>,
        seconds: impl Fn(&Device) -> Result<f64>,
    ) -> Result<Self> {
        let fastest = || {
            fastest_in_trial(
                |devices| seconds(&devices[0]),
                trial,
                settings.threads,
                settings.watcher,
            )
        };
        let device = settings.device.clone().map_or_else(fastest, Ok)?;
        let budget = if matches!(device, Device::Gpu(_)) { GPU_BUDGET } else { CPU_BUDGET };
        Ok(Self::new(settings, device, budget))
    }

    /// Runs on the named device, or else on the first card, or else on the CPU.
    fn on_first_card(settings: &'a Settings, default_budget: Duration) -> Self {
        let card = || discover().gpus.into_iter().find(|gpu| !gpu.is_processor).map(Device::Gpu);
        let device = settings.device.clone().or_else(card);
        Self::new(settings, device.unwrap_or_else(|| Device::cpu(settings.threads)), default_budget)
    }

    fn new(settings: &'a Settings, device: Device, default_budget: Duration) -> Self {
        let budget = settings.budget.unwrap_or(default_budget);
        Self { settings, device, stopwatch: Stopwatch { budget, watcher: settings.watcher } }
    }

    fn is_on_gpu(&self) -> bool {
        matches!(self.device, Device::Gpu(_))
    }

    fn note(&self, line: impl Display) {
        self.settings.watcher.note(line);
    }
}

/// Fails with the name of some `work` unless its result `is_right`.
fn require_right(is_right: bool, work: impl Display) -> Result {
    let class = residuum_device::ErrorClass::WrongResult;
    if is_right { Ok(()) } else { Err(Error::new(class, format!("{work} gave a wrong result"))) }
}

#[cfg(test)]
impl Settings<'_> {
    fn quick(device: Device) -> Self {
        let (budget, watcher) = (Some(Duration::from_millis(5)), &residuum_job::Silent);
        Self { device: Some(device), threads: None, budget, peers: Peers::default(), watcher }
    }
}
