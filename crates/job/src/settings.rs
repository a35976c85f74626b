//! How any job is run. No setting changes its answer.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::store::{Disk, RealDisk};

/// How any job is run. No setting changes its answer.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Holds one folder of state for each unfinished job. Made when first needed.
    pub dir: PathBuf,
    /// The time between checkpoints.
    pub save_every: Duration,
    /// The part of the time for which the devices work.
    pub load: Load,
    /// When to save and stop. The job first makes some progress, and one that has only its last
    /// check or its proof left goes on to the end. So repeating a limited run always finishes it.
    pub deadline: Option<Instant>,
    /// The most threads for the CPU, or `None` for all that the process may use.
    pub threads: Option<usize>,
    /// What writes the files. Tests put a disk that fills up here.
    #[doc(hidden)]
    pub disk: Arc<dyn Disk>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            dir: PathBuf::from("residuum-work"),
            save_every: Duration::from_secs(600),
            load: Load::FULL,
            deadline: None,
            threads: None,
            disk: Arc::new(RealDisk),
        }
    }
}

/// The part of the time for which a device works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load(u8);

impl Load {
    /// The device is never left idle.
    pub const FULL: Self = Self(100);

    /// A load from 1 to 100 percent.
    pub fn percent(percent: u8) -> Option<Self> {
        (1..=100).contains(&percent).then_some(Self(percent))
    }

    /// The seconds that the device rests for each second of work.
    pub fn rest(self) -> f64 {
        100.0 / f64::from(self.0) - 1.0
    }
}

impl Default for Load {
    fn default() -> Self {
        Self::FULL
    }
}
