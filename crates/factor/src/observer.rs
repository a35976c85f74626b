//! The one interface through which a search reports and is stopped.

use std::fmt;
use std::ops::ControlFlow;
use std::time::Duration;

use residuum_device::Device;

use crate::{Error, Method, Search, Tally};

/// Follows a search, on the thread that started it.
pub trait Observer {
    /// Called about five times a second, and at once when a failed audit takes work back. `Break`
    /// ends the run with [`Error::Stopped`], once the batches in hand are done.
    fn progress(&mut self, _progress: &Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Called for each thing worth a line in a log.
    fn event(&mut self, _event: &Event) {}
}

/// An observer that ignores everything and never stops a search.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Observer for Silent {}

/// A search at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The state to save.
    pub tally: &'a Tally,
    /// The candidates in the whole search.
    pub total: u128,
    /// GIMPS's credit for the whole search.
    pub ghz_days: f64,
    /// The speed since the present kernel started, once a batch is done.
    pub candidates_per_second: Option<f64>,
}

impl<'a> Progress<'a> {
    /// A search that is not running, with its speed over all that it has done.
    pub fn at_rest(search: &Search, tally: &'a Tally) -> Self {
        let speed = tally.done() as f64 / tally.elapsed().as_secs_f64();
        let candidates_per_second = speed.is_normal().then_some(speed);
        Self {
            tally,
            total: search.candidates(),
            ghz_days: search.ghz_days(),
            candidates_per_second,
        }
    }

    /// The share done, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        self.tally.done() as f64 / self.total.max(1) as f64
    }

    /// The speed, in GIMPS's unit.
    pub fn ghz_days_per_day(&self) -> Option<f64> {
        Some(self.candidates_per_second? * 86_400.0 * self.ghz_days / self.total.max(1) as f64)
    }

    /// The time that the rest needs at this speed.
    pub fn time_left(&self) -> Option<Duration> {
        let left = self.total.saturating_sub(self.tally.done()) as f64;
        Duration::try_from_secs_f64(left / self.candidates_per_second?).ok()
    }
}

/// Something that happened during a search. `Display` gives one line for a log.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum Event<'a> {
    /// The kernels were timed; the fastest is first, and has its speed in candidates a second.
    /// The device is named if it is one of several.
    Timed { bits: u32, device: Option<&'a Device>, speeds: &'a [(Method, f64)] },
    /// The host confirmed a divisor, which may be composite.
    Found(u128),
    /// A kernel is out of use on its device, and the candidates that it did are redone.
    Dropped { device: &'a Device, error: &'a Error, redone: u128 },
}

impl Event<'_> {
    /// Whether something went wrong, though the search may go on.
    pub fn is_warning(&self) -> bool {
        matches!(self, Self::Dropped { .. })
    }
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timed { bits, device, speeds } => {
                device.iter().try_for_each(|device| write!(f, "on {} ", device.label()))?;
                write!(f, "at {bits} bits, kernel")?;
                for (rank, (method, speed)) in speeds.iter().enumerate() {
                    match rank {
                        0 => write!(f, " {method} is the fastest")?,
                        _ => {
                            write!(f, ", {method} has {:.0}% of that", 100.0 * speed / speeds[0].1)?
                        }
                    }
                }
                Ok(())
            }
            Self::Found(q) => write!(f, "found the divisor {q}"),
            Self::Dropped { device, error, redone } => {
                write!(f, "{error}; it is not used on {}", device.label())?;
                match redone {
                    0 => Ok(()),
                    _ => write!(f, " again, and {redone} candidates are redone"),
                }
            }
        }
    }
}
