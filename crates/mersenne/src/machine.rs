//! Runs arithmetic in slices short enough to stop between, and rests the device as asked.

use std::thread;
use std::time::{Duration, Instant};

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_dwt::Recovery;

use crate::progress::{RecentSpeed, Reporter};
use crate::ring::{Ring, Slot};
use crate::{Error, Event, Fault, Load, Result};

/// Each call to the ring costs a few iterations' time, and delays a stop by its own length.
const SLICE_SECONDS: f64 = 0.2;
/// Under a partial load the device should come free often enough for a desktop to feel it.
const SHARED_SLICE_SECONDS: f64 = 0.04;
/// The first slice rests on an estimate, which may be ten times too low.
const FIRST_SLICE_SECONDS: f64 = 0.02;
/// Shorter rests are saved up, because a sleep is not that exact.
const SHORTEST_REST: Duration = Duration::from_millis(10);
const LONGEST_REST: Duration = Duration::from_millis(200);
/// How often a computation is tried before the hardware is blamed.
pub(crate) const ATTEMPTS: u32 = 3;

/// A ring, and whoever is watching it.
pub(crate) struct Machine<'a> {
    pub(crate) ring: Box<dyn Ring>,
    pub(crate) reporter: Reporter<'a>,
    load: Load,
    speed: RecentSpeed,
    /// Time spent in slices, without rests.
    pub(crate) busy: Duration,
    rest_owed: Duration,
    /// Set when the ring changes plan because the same step failed twice.
    pub(crate) has_replanned: bool,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(ring: Box<dyn Ring>, mut reporter: Reporter<'a>, load: Load) -> Self {
        reporter.event(Event::Started(ring.describe()));
        let speed = RecentSpeed::new(1.0);
        let (busy, rest_owed) = (Duration::ZERO, Duration::ZERO);
        Self { ring, reporter, load, speed, busy, rest_owed, has_replanned: false }
    }

    /// The same machine on a plan that is right for any operands.
    pub(crate) fn into_proved(self) -> Result<Self> {
        Ok(Self { ring: self.ring.into_proved()?, ..self })
    }

    /// Has `work` do from 1 to `most` iterations, as many as fit a slice. Returns how many.
    pub(crate) fn slice(
        &mut self,
        most: u64,
        work: impl FnOnce(&mut dyn Ring, u64) -> Result<()>,
    ) -> Result<u64> {
        let target = if self.load == Load::FULL { SLICE_SECONDS } else { SHARED_SLICE_SECONDS };
        let fitting = match self.speed.seconds_per_step() {
            Some(seconds) => target / seconds,
            None => FIRST_SLICE_SECONDS / self.ring.estimated_seconds(),
        };
        // Equal slices of about the right length leave no costly sliver at the end.
        let slices = (most as f64 / fitting.max(1.0)).round().max(1.0);
        let count = most.div_ceil(slices as u64);

        let started = Instant::now();
        work(self.ring.as_mut(), count)?;
        let time = started.elapsed();
        self.speed.record(count, time);
        self.busy += time;
        self.rest_owed += time.mul_f64(1.0 / self.load.fraction() - 1.0);
        self.note_recoveries();
        Ok(count)
    }

    /// The gap between slices: reports progress, rests, and fails if it is time to stop.
    pub(crate) fn pause(&mut self) -> Result<()> {
        self.reporter.report()?;
        while self.rest_owed >= SHORTEST_REST {
            let rest = self.rest_owed.min(LONGEST_REST);
            thread::sleep(rest);
            self.rest_owed -= rest;
            self.reporter.report()?;
        }
        Ok(())
    }

    /// Squares `x` `count` times, pausing between slices.
    pub(crate) fn square(&mut self, x: Slot, count: u64) -> Result<()> {
        let mut left = count;
        while left > 0 {
            if left < count {
                self.pause()?;
            }
            left -= self.slice(left, |ring, count| ring.square(x, count))?;
        }
        Ok(())
    }

    /// Raises `x` to the power `exponent`, overwriting `scratch`.
    pub(crate) fn power(&mut self, x: Slot, exponent: &UBig, scratch: Slot) -> Result<()> {
        let Some(mut bits_left) = exponent.bit_len().checked_sub(1) else {
            return self.ring.write(x, &UBig::ONE);
        };
        self.ring.copy(scratch, x)?;
        while bits_left > 0 {
            self.pause()?;
            self.slice(bits_left as u64, |ring, count| {
                for _ in 0..count {
                    bits_left -= 1;
                    ring.square(x, 1)?;
                    if exponent.bit(bits_left) {
                        ring.multiply(x, scratch)?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Repeats a computation that has no check of its own until it gives a result that is
    /// `conclusive`, or the same result twice.
    pub(crate) fn confirmed<T: PartialEq>(
        &mut self,
        conclusive: impl Fn(&T) -> bool,
        mut compute: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut earlier = Vec::new();
        for _ in 0..=ATTEMPTS {
            let result = compute(self)?;
            if conclusive(&result) || earlier.contains(&result) {
                return Ok(result);
            }
            earlier.push(result);
        }
        Err(self.unreliable(Fault::Inconsistent))
    }

    pub(crate) fn unreliable(&self, fault: Fault) -> Error {
        let arithmetic = self.ring.describe();
        let device = format!("{} ({})", arithmetic.device, arithmetic.device_name);
        Error::Unreliable { device, fault }
    }

    /// Counts and reports the errors that the ring has corrected by itself.
    pub(crate) fn note_recoveries(&mut self) {
        for recovery in self.ring.take_recoveries() {
            let count = &mut self.reporter.progress.errors.roundoff;
            *count = count.saturating_add(recovery.is_roundoff().into());
            self.has_replanned |= matches!(recovery, Recovery::Replanned { .. });
            self.reporter.event(Event::Recovered(recovery.to_string()));
        }
    }
}
