//! How a job is run. No setting changes its answer.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use residuum_dwt::Engine;

/// How a job is run. No setting changes its answer.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Holds one folder of state for each unfinished job. Made when first needed.
    pub dir: PathBuf,
    /// The engine, or `None` for the planner's choice.
    pub engine: Option<Engine>,
    /// The time between checkpoints.
    pub save_every: Duration,
    /// Whether a PRP test makes a proof. Other jobs ignore it.
    pub proof: ProofPower,
    /// The jobs that run side by side on this disk, among which [`ProofPower::Auto`] shares it.
    pub jobs_on_disk: usize,
    /// The share of the time for which the device works.
    pub load: Load,
    /// When to save and stop. A run that has only its last check or its proof left goes on to the
    /// end, because that work cannot be saved.
    pub deadline: Option<Instant>,
    /// The first shift of a new LL test, or `None` for a random one.
    pub shift: Option<u64>,
    /// Record the answer even of a run too short to have saved, so that after a crash the job
    /// returns the very same [`Outcome`](crate::Outcome).
    pub always_record: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            dir: PathBuf::from("residuum-work"),
            engine: None,
            save_every: Duration::from_secs(600),
            proof: ProofPower::default(),
            jobs_on_disk: 1,
            load: Load::FULL,
            deadline: None,
            shift: None,
            always_record: false,
        }
    }
}

/// The power of a PRP proof. Each step up halves the work of certifying it, and doubles the disk
/// needed during the test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProofPower {
    /// No proof, unless the test was begun with one.
    #[default]
    AsBegun,
    /// The power that suits the exponent and the free disk.
    Auto,
    /// This power; 0 for no proof.
    Exactly(u32),
}

/// The share of the time for which the device works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load(u8);

impl Load {
    /// The device is never left idle.
    pub const FULL: Self = Self(100);

    /// A load from 1 to 100 percent.
    pub fn percent(percent: u8) -> Option<Self> {
        (1..=100).contains(&percent).then_some(Self(percent))
    }

    /// The share, from 0.01 to 1.
    pub fn fraction(self) -> f64 {
        f64::from(self.0) / 100.0
    }
}
