//! A whole search: level by level, each on the fastest kernel that has not failed.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use fastrand::Rng;
use residuum_device::Device;

use crate::audit::{Auditor, MIN_KERNEL_BATCH};
use crate::crew::{Crew, Work};
use crate::level::{Batch, Level};
use crate::machine::{self, Machine, Sifter};
use crate::method::MIN_KERNEL_BITS;
use crate::{Error, Event, Method, Observer, Progress, Result, Search, Settings, Tally};
use crate::{choose, host};

/// A level that takes this long repays compiling and timing every kernel for it.
const LONG_SECONDS: f64 = 3.0;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Continues a search from `tally` to its end; [`Tally::factors`] then has the answer.
///
/// However it ends, `tally` holds only audited work, and is the state to save.
pub fn run(
    search: &Search,
    tally: &mut Tally,
    device: &Device,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<()> {
    tally.check(search)?;
    if let Some(method) = settings.method {
        let is_beyond = |level: &Level| needs_kernel(level) && !method.bits().contains(&level.bits);
        if let Some(Level { bits, .. }) = search.levels().find(is_beyond) {
            return Err(Error::OutOfReach { method, bits });
        }
    }
    // Its clock starts here, so opening the device counts.
    let runner = Runner::new(search, tally, device, settings, observer);
    runner.run(machine::open(device, settings)?.as_mut())
}

fn needs_kernel(level: &Level) -> bool {
    level.bits >= MIN_KERNEL_BITS && level.class_length() >= MIN_KERNEL_BATCH.into()
}

pub(crate) struct Runner<'a> {
    search: &'a Search,
    tally: &'a mut Tally,
    device: &'a Device,
    settings: &'a Settings,
    observer: &'a mut dyn Observer,
    total: u128,
    ghz_days: f64,
    /// The methods still in use, the fastest first.
    methods: Vec<Method>,
    /// Why the last one was dropped.
    last_failure: Option<Error>,
    /// The methods and radices that were last timed against each other.
    timed: Vec<(Method, (u32, bool))>,
    speed: Option<f64>,
    reported: Instant,
    is_stopping: bool,
}

impl<'a> Runner<'a> {
    pub fn new(
        search: &'a Search,
        tally: &'a mut Tally,
        device: &'a Device,
        settings: &'a Settings,
        observer: &'a mut dyn Observer,
    ) -> Self {
        Self {
            search,
            tally,
            device,
            settings,
            observer,
            total: search.candidates(),
            ghz_days: search.ghz_days(),
            methods: Vec::new(),
            last_failure: None,
            timed: Vec::new(),
            speed: None,
            reported: Instant::now(),
            is_stopping: false,
        }
    }

    pub fn run(mut self, machine: &mut dyn Machine) -> Result<()> {
        self.methods = machine.methods();
        if let Some(method) = self.settings.method {
            if !self.methods.contains(&method) {
                return Err(Error::NeedsFp64 { method, device: self.device.to_string() });
            }
            self.methods = vec![method];
        }
        let ended = self.run_levels(machine);
        self.count_time();
        ended
    }

    fn run_levels(&mut self, machine: &mut dyn Machine) -> Result<()> {
        let levels: Vec<_> =
            self.search.levels().map(|level| (level.candidates(), level)).collect();
        loop {
            // A failed audit may have gone back to an earlier level.
            let mut place = self.tally.done;
            let is_unfinished = |(candidates, _): &&(u128, Level)| {
                place.checked_sub(*candidates).map(|rest| place = rest).is_none()
            };
            let Some((candidates, level)) = levels.iter().find(is_unfinished) else {
                return Ok(());
            };
            if self.is_stopping {
                return Err(Error::Stopped);
            }
            let end = self.tally.done - place + candidates;
            let faults = self.tally.faults;
            self.run_level(machine, level, place)?;
            if !self.is_stopping && self.tally.faults == faults && self.tally.done != end {
                let reason = format!("its batches came to {}, and not {end}", self.tally.done);
                return Err(Error::BadTally(reason));
            }
        }
    }

    /// Does a level from `place` on, unless a stop or a failed audit comes first.
    fn run_level(&mut self, machine: &mut dyn Machine, level: &Level, place: u128) -> Result<()> {
        let (exponent, workers) = (level.exponent, machine.workers());
        if !needs_kernel(level) {
            let workers = workers.min(1 + (level.candidates() >> 12) as usize);
            let work = |_, batch: &Batch| Ok(host::search(batch, exponent));
            return self.work_through(level, place, None, workers, &work);
        }

        let before = self.tally.done;
        let (method, sifter) = self.choose(machine, level, place)?;
        if self.tally.done != before {
            return Ok(());
        }
        let work = |worker, batch: &Batch| {
            let sifter = sifter.as_ref();
            Auditor { exponent, method, sifter, worker, random: Rng::new() }.search(batch)
        };
        match self.work_through(level, place, Some(method), workers, &work) {
            Err(error @ Error::Audit { .. }) => self.drop_method(method, error),
            ended => return ended,
        }
        Ok(())
    }

    fn work_through(
        &mut self,
        level: &Level,
        place: u128,
        method: Option<Method>,
        workers: usize,
        work: &Work,
    ) -> Result<()> {
        self.tally.begin_leg(&self.device.identifier(), method);
        let (started, first) = (Instant::now(), self.tally.done);
        let crew = Crew { workers, rest: self.settings.rest, work };
        crew.run(level.cursor(place), place, |candidates, divisors| {
            self.tally.done += candidates;
            for q in divisors {
                if self.tally.divisors.insert(q) {
                    self.observer.event(&Event::Found(q));
                }
            }
            if self.tally.done > first {
                self.speed =
                    Some((self.tally.done - first) as f64 / started.elapsed().as_secs_f64());
            }
            if self.reported.elapsed() >= PROGRESS_INTERVAL {
                self.report();
            }
            if self.is_stopping { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    /// The kernel for a level: by timing if the rest of it is long, and otherwise the likely one.
    fn choose(
        &mut self,
        machine: &mut dyn Machine,
        level: &Level,
        place: u128,
    ) -> Result<(Method, Box<dyn Sifter>)> {
        let seconds = (level.candidates() - place) as f64 / machine::estimated_rate(self.device);
        let is_long = seconds > LONG_SECONDS;
        loop {
            let mut rivals = self.methods.clone();
            rivals.retain(|method| method.bits().contains(&level.bits));
            if rivals.is_empty() {
                let last =
                    self.last_failure.take().expect("integers reach every level until dropped");
                let (device, bits) = (self.device.to_string(), level.bits);
                return Err(Error::NoKernel { device, bits, last: Box::new(last) });
            }
            let field: Vec<_> = rivals.iter().map(|&it| (it, it.radix(level.bits))).collect();
            let is_race =
                is_long && rivals.len() > 1 && !field.iter().all(|it| self.timed.contains(it));
            if is_race {
                self.timed = field;
            } else {
                rivals.truncate(1);
            }

            let mut able = Vec::new();
            for (&method, loaded) in rivals.iter().zip(machine.load(level, &rivals, is_long)?) {
                let time = |sifter: Box<dyn Sifter>| {
                    let (exponent, random) = (level.exponent, Rng::new());
                    let mut auditor =
                        Auditor { exponent, method, sifter: &*sifter, worker: 0, random };
                    let speed = if is_race { choose::speed(&mut auditor, level)? } else { 0.0 };
                    Ok((method, speed, sifter))
                };
                match loaded.and_then(time) {
                    Ok(timed) => able.push(timed),
                    Err(error) if is_kernels_own(&error) => self.drop_method(method, error),
                    Err(error) => return Err(error),
                }
            }
            able.sort_by(|a, b| b.1.total_cmp(&a.1));
            if is_race && !able.is_empty() {
                let speeds: Vec<_> =
                    able.iter().map(|&(method, speed, _)| (method, speed)).collect();
                self.observer.event(&Event::Timed { bits: level.bits, speeds: &speeds });
                let rank = |method| speeds.iter().position(|timed| timed.0 == method);
                self.methods.sort_by_key(|&method| rank(method).unwrap_or(usize::MAX));
            }
            if let Some((method, _, sifter)) = able.into_iter().next() {
                return Ok((method, sifter));
            }
        }
    }

    fn drop_method(&mut self, method: Method, error: Error) {
        self.methods.retain(|&kept| kept != method);
        let before = self.tally.done;
        if matches!(error, Error::Audit { .. }) {
            self.tally.disown(&self.device.identifier(), method);
        }
        self.observer.event(&Event::Dropped { error: &error, redone: before - self.tally.done });
        self.last_failure = Some(error);
        self.report();
    }

    fn report(&mut self) {
        self.count_time();
        let Self { total, ghz_days, speed, .. } = *self;
        let progress =
            Progress { tally: self.tally, total, ghz_days, candidates_per_second: speed };
        self.is_stopping |= self.observer.progress(&progress).is_break();
    }

    fn count_time(&mut self) {
        let since = std::mem::replace(&mut self.reported, Instant::now());
        self.tally.elapsed = self.tally.elapsed.saturating_add(self.reported - since);
    }
}

/// Whether another kernel may fare better.
fn is_kernels_own(error: &Error) -> bool {
    use residuum_device::Error::{Compile, Unsupported};
    matches!(error, Error::Audit { .. } | Error::Device(Compile { .. } | Unsupported { .. }))
}
