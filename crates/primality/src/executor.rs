//! Runs arithmetic in slices short enough to stop between, and rests the device as asked.

use std::fmt::Display;
use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_dwt::Recovery;
use residuum_job::{RecentSpeed, Reporter};

use crate::power::bits_of;
use crate::ring::{Ring, Slot};
use crate::{Error, ErrorCounts, Fault, Load, Result, TestError};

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

/// Runs a ring's arithmetic in slices, and reports between them.
pub(crate) struct Executor<'r, 'a> {
    pub(crate) ring: Box<dyn Ring>,
    pub(crate) reporter: &'r mut Reporter<'a>,
    /// The errors met in the job, in this run and earlier ones.
    pub(crate) errors: ErrorCounts,
    load: Load,
    speed: RecentSpeed,
    /// Time spent in slices, without rests.
    pub(crate) busy: Duration,
    rest_owed: Duration,
    /// Set when the ring changes plan because the same step failed twice.
    pub(crate) has_replanned: bool,
}

impl<'r, 'a> Executor<'r, 'a> {
    pub(crate) fn new(ring: Box<dyn Ring>, reporter: &'r mut Reporter<'a>, load: Load) -> Self {
        reporter.start_on(ring.describe().to_string());
        let (errors, speed) = (ErrorCounts::default(), RecentSpeed::new(1.0));
        let (busy, rest_owed) = (Duration::ZERO, Duration::ZERO);
        Self { ring, reporter, errors, load, speed, busy, rest_owed, has_replanned: false }
    }

    /// Moves to a plan that is right for any operands. What the slots held is lost.
    pub(crate) fn into_proved(self) -> Result<Self> {
        Ok(Self { ring: self.ring.into_proved()?, ..self })
    }

    /// Moves to a plan with more margin, if there is one.
    pub(crate) fn make_safer(&mut self) -> Result<()> {
        if self.ring.make_safer()? {
            let arithmetic = self.ring.describe();
            self.warn(format_args!("moved to a safer plan: {arithmetic}"));
            self.reporter.progress.plan = arithmetic.to_string();
        }
        Ok(())
    }

    pub(crate) fn note(&self, line: impl Display) {
        self.reporter.watcher.note(line);
    }

    pub(crate) fn warn(&self, line: impl Display) {
        self.reporter.watcher.warn(line);
    }

    /// Counts the iterations up to `done` of `total` as done since the last call.
    pub(crate) fn advance_to(&mut self, done: u64, total: u64) {
        self.reporter.advance_to(done as f64 / total as f64);
        self.show_iterations(done, total);
    }

    /// Goes to iteration `done` of `total` after a start-up or a rollback.
    pub(crate) fn restart_at(&mut self, done: u64, total: u64) {
        self.reporter.restart_at(done as f64 / total as f64);
        self.show_iterations(done, total);
    }

    fn show_iterations(&mut self, done: u64, total: u64) {
        let iterations = self.reporter.progress.iterations.get_or_insert_default();
        (iterations.done, iterations.total) = (done, total);
    }

    /// Has `work` do from 1 to `most` iterations, as many as fit a slice. Returns how many.
    pub(crate) fn slice(
        &mut self,
        most: u64,
        work: impl FnOnce(&mut dyn Ring, u64) -> Result<()>,
    ) -> Result<u64> {
        let target = if self.load == Load::FULL { SLICE_SECONDS } else { SHARED_SLICE_SECONDS };
        let fitting = match self.speed.seconds_per_unit() {
            Some(seconds) => target / seconds,
            None => FIRST_SLICE_SECONDS / self.ring.estimated_seconds(),
        };
        // Equal slices of about the right length leave no costly sliver at the end.
        let slices = (most as f64 / fitting.max(1.0)).round().max(1.0);
        let count = most.div_ceil(slices as u64);

        let started = Instant::now();
        work(self.ring.as_mut(), count)?;
        let time = started.elapsed();
        self.speed.record(count as f64, time);
        self.busy += time;
        self.rest_owed += time.mul_f64(self.load.rest());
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

    /// Takes `x` through these `bits` of an exponent of the ring's base, pausing between slices.
    pub(crate) fn raise(&mut self, x: Slot, exponent: &UBig, bits: Range<usize>) -> Result<()> {
        let mut top = bits.end;
        while top > bits.start {
            if top < bits.end {
                self.pause()?;
            }
            let step = |ring: &mut dyn Ring, count| {
                ring.raise(x, &bits_of(exponent, top - count as usize..top))
            };
            top -= self.slice((top - bits.start) as u64, step)? as usize;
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
        TestError::Unreliable { device, fault }.into()
    }

    /// Counts and reports the errors that the ring has corrected by itself.
    pub(crate) fn note_recoveries(&mut self) {
        for recovery in self.ring.take_recoveries() {
            self.errors.roundoff =
                self.errors.roundoff.saturating_add(recovery.is_roundoff().into());
            self.has_replanned |= matches!(recovery, Recovery::Replanned { .. });
            self.warn(recovery);
        }
        self.reporter.progress.errors = self.errors.total();
    }
}
