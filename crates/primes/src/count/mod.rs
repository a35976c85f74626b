//! A count of π(x) that stops, is saved, resumes on any device, and splits into shares.

mod audit;
mod known;
mod memory;
mod merge;
mod run;
mod state;
mod sweep;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::time::Duration;

use residuum_device::Device;
use residuum_job::Redundant;
use serde::{Deserialize, Serialize};

pub use self::known::selftest;
pub use self::memory::Memory;
use self::state::{Started, State};
use crate::gourdon::{Parameters, Term};
use crate::host::{Crew, Host};
use crate::{Error, Fault};

/// π(x), the number of primes up to x, for x up to [`MAX_X`](crate::MAX_X).
pub fn count(x: u128, device: &Device) -> Result<u128, Error> {
    let mut count = Count::new(Parameters::tuned(x, device)?);
    count.run(device, |_, _| ControlFlow::Continue(()))?;
    Count::merge(&[count])
}

/// A count of π(x), or one share of it, at any point of its work. Save it with `serde`.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use residuum_device::Device;
/// use residuum_primes::{Count, Parameters};
///
/// let parameters = Parameters::for_shares(10_000_000_000)?;
/// let mut shares = [Count::share(parameters, 0, 2)?, Count::share(parameters, 1, 2)?];
/// for share in &mut shares {
///     share.run(&Device::cpu(None), |_, _| ControlFlow::Continue(()))?;
/// }
/// assert_eq!(Count::merge(&shares)?, 455_052_511);
/// # Ok::<(), residuum_primes::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Count(Redundant<State>);

impl Count {
    /// A whole count.
    pub fn new(parameters: Parameters) -> Self {
        Self::share(parameters, 0, 1).expect("a whole count is share 0 of 1")
    }

    /// Share number `index`, from 0, of `shares`. Each takes about the same part of every term.
    pub fn share(parameters: Parameters, index: u32, shares: u32) -> Result<Self, Error> {
        if index >= shares {
            return Err(Error::Shares(format!("there is no share {index} of {shares}")));
        }
        let (started, faults, checksum) = Default::default();
        Ok(Self(Redundant::new(State { parameters, index, shares, started, faults, checksum })))
    }

    /// The count's x, y and z.
    pub fn parameters(&self) -> Parameters {
        self.0.get().parameters
    }

    /// Whether all the work is done.
    pub fn is_finished(&self) -> bool {
        let state = self.0.get();
        state.started.is_some() && state.next_work().is_none()
    }

    /// The part of the work that is done, from 0 to 1, by a model of the cost.
    pub fn fraction(&self) -> f64 {
        let started = self.0.get().started.as_ref();
        if self.is_finished() { 1.0 } else { started.map_or(0.0, |started| started.fraction) }
    }

    /// Which share this is, and of how many.
    pub fn place(&self) -> (u32, u32) {
        (self.0.get().index, self.0.get().shares)
    }

    /// The hardware faults that were caught in all the count's runs, oldest first.
    pub fn faults(&self) -> &[Fault] {
        &self.0.get().faults
    }

    /// The time spent so far on a term; or, for `None`, on tables, kernels, Φ₀ and Σ.
    pub fn elapsed(&self, term: Option<Term>) -> Duration {
        let time = |started: &Started| match term {
            Some(term) => started.sweeps.get(term as usize).map(|sweep| sweep.elapsed),
            None => Some(started.preparing),
        };
        self.0.get().started.as_ref().and_then(time).unwrap_or_default()
    }

    /// Does the work that is left. Once the tables are made, `observe` is shown the count and the
    /// term under way many times a second; it may save the count, and may stop it with
    /// [`Error::Stopped`]. After any error the count holds only checked work, and can run again.
    ///
    /// `observe` is also called as soon as [`faults`](Self::faults) grows. A caller that has saved
    /// the count should save it again then, since a fault takes work back.
    pub fn run(
        &mut self,
        device: &Device,
        observe: impl FnMut(&Self, Term) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.run_by(Crew::of(device), 0.0, observe)
    }

    /// As [`run`](Self::run), on devices that divide the work by their speed. Each idles for `rest`
    /// times as long as it works.
    pub fn run_by(
        &mut self,
        crew: Crew,
        rest: f64,
        mut observe: impl FnMut(&Self, Term) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.validate()?;
        if self.is_finished() {
            return Ok(());
        }
        Memory::check_together(&self.parameters(), crew.devices)?;
        run::to_the_end(self, &Host::of(crew)?, crew.devices, rest, &mut observe)
    }

    /// Refuses a count that was damaged in memory or on its way to a file, or contradicts itself.
    pub fn validate(&self) -> Result<(), Error> {
        (self.0.is_sound() && self.0.get().is_consistent()).then_some(()).ok_or(Error::Damaged)
    }

    /// Changes what the first run has made.
    fn update(&mut self, change: impl Fn(&mut Started)) {
        self.0.update(|state| state.started.iter_mut().for_each(&change));
    }
}
