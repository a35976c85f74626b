//! A whole search: level by level, each on the fastest kernel that has not failed.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use fastrand::Rng;
use residuum_device::Device;
use residuum_job::{Progress, Watcher};

use crate::audit::MIN_KERNEL_BATCH;
use crate::backend::{self, LevelKernel, in_parallel};
use crate::level::{Batch, Level};
use crate::member::{self, Member, Trial};
use crate::method::MIN_KERNEL_BITS;
use crate::workers::{Work, Workers};
use crate::{Error, Method, Result, Search, Tally, distrust, host};

/// A level that takes this long repays compiling and timing every kernel for it.
const LONG_SECONDS: f64 = 3.0;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// How a search is run. No setting changes the answer.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The only kernel to use; by default, the fastest at each bit level.
    pub method: Option<Method>,
    /// How long the device rests for each second of work.
    pub rest: f64,
}

/// Continues a search from `tally` to its end; [`Tally::factors`] then has the answer.
///
/// However it ends, `tally` holds only audited work, and is the state to save.
pub fn run(
    search: &Search,
    tally: &mut Tally,
    device: &Device,
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<()> {
    let report = &mut |_: &Tally, progress| watcher.progress(progress);
    search_on(search, tally, &device.members(), settings, watcher, report)
}

/// A callback for the tally, about five times a second, and at once when a failed audit takes
/// work back. `Break` ends the search with [`Error::Stopped`], once the batches in hand are done.
pub(crate) type Report<'a> = &'a mut dyn FnMut(&Tally, Progress) -> ControlFlow<()>;

/// As [`run`], on one or more devices. Each takes its next batch when it is ready for one, so they
/// divide the work by their speed. The watcher gets only the messages.
pub(crate) fn search_on(
    search: &Search,
    tally: &mut Tally,
    devices: &[Device],
    settings: &Settings,
    watcher: &dyn Watcher,
    report: Report,
) -> Result<()> {
    tally.check(search)?;
    if let Some(method) = settings.method {
        let is_beyond = |level: &Level| needs_kernel(level) && !method.bits().contains(&level.bits);
        if let Some(Level { bits, .. }) = search.levels().find(is_beyond) {
            return Err(Error::OutOfReach { method, bits });
        }
    }
    // The runner's clock starts here, so opening the devices counts.
    let runner = Runner::new(search, tally, settings, watcher, report);
    let open =
        |device| Member::new(device, member::open(device, settings.rest > 0.0)?, settings.method);
    runner.run(&mut in_parallel(devices, open).into_iter().collect::<Result<Vec<_>>>()?)
}

pub(crate) fn needs_kernel(level: &Level) -> bool {
    level.bits >= MIN_KERNEL_BITS && level.class_length() >= MIN_KERNEL_BATCH.into()
}

pub(crate) struct Runner<'a> {
    search: &'a Search,
    tally: &'a mut Tally,
    settings: &'a Settings,
    watcher: &'a dyn Watcher,
    report: Report<'a>,
    total: u128,
    ghz_days: f64,
    speed: Option<f64>,
    reported: Instant,
    is_stopping: bool,
}

impl<'a> Runner<'a> {
    pub fn new(
        search: &'a Search,
        tally: &'a mut Tally,
        settings: &'a Settings,
        watcher: &'a dyn Watcher,
        report: Report<'a>,
    ) -> Self {
        Self {
            search,
            tally,
            settings,
            watcher,
            report,
            total: search.candidates(),
            ghz_days: search.ghz_days(),
            speed: None,
            reported: Instant::now(),
            is_stopping: false,
        }
    }

    pub fn run(mut self, members: &mut [Member]) -> Result<()> {
        let ended = self.run_levels(members);
        self.count_time();
        ended
    }

    fn run_levels(&mut self, members: &mut [Member]) -> Result<()> {
        let levels: Vec<_> =
            self.search.levels().map(|level| (level.candidates(), level)).collect();
        loop {
            members.iter_mut().for_each(|member| self.drop_distrusted(member));
            // A failed audit may have gone back to an earlier level.
            let mut place = self.tally.done();
            let is_unfinished = |(candidates, _): &&(u128, Level)| {
                place.checked_sub(*candidates).map(|rest| place = rest).is_none()
            };
            let Some((candidates, level)) = levels.iter().find(is_unfinished) else {
                return Ok(());
            };
            if self.is_stopping {
                return Err(Error::Stopped);
            }
            let end = self.tally.done() - place + candidates;
            let is_whole = self.run_level(members, level, place)?;
            if is_whole && !self.is_stopping && self.tally.done() != end {
                let reason = format!("its batches came to {}, and not {end}", self.tally.done());
                return Err(Error::BadTally(reason));
            }
        }
    }

    /// Does a level from `place` on, unless a stop comes first. Says `false` if a kernel was dropped.
    fn run_level(&mut self, members: &mut [Member], level: &Level, place: u128) -> Result<bool> {
        let exponent = level.exponent;
        if !needs_kernel(level) {
            let workers = members.iter().map(|it| it.backend.workers).max().unwrap_or(1);
            let workers = workers.min(1 + (level.candidates() >> 12) as usize);
            let work = |_, batch: &Batch| Ok(host::search(batch, exponent));
            self.tally.begin([(members[0].device.identifier(), None)]);
            let failure = self.work_through(level, place, workers, &work).pop();
            return failure.map_or(Ok(true), |(_, error)| Err(error));
        }

        let Some(kernels) = self.choose(members, level, place)? else { return Ok(false) };
        let uses = members.iter().zip(&kernels);
        self.tally.begin(uses.map(|(it, kernel)| (it.device.identifier(), Some(kernel.method))));
        // For each thread: its device, and its number among that device's.
        let posts_of =
            |index: usize| (0..members[index].backend.workers).map(move |own| (index, own));
        let posts: Vec<_> = (0..members.len()).flat_map(posts_of).collect();
        let work = |thread: usize, batch: &Batch| {
            let (index, worker) = posts[thread];
            kernels[index].search(worker, batch, &mut Rng::new())
        };

        // A failed audit takes work back, so no other error may hide it.
        let (mut ended, mut dropped) = (Ok(()), Vec::new());
        for (thread, error) in self.work_through(level, place, posts.len(), &work) {
            match (posts[thread].0, error) {
                (index, Error::Audit { .. }) if dropped.contains(&index) => {}
                (index, error @ Error::Audit { method, .. }) => {
                    dropped.push(index);
                    self.drop_method(&mut members[index], method, error);
                }
                (_, error) => ended = Err(error),
            }
        }
        ended.map(|()| dropped.is_empty())
    }

    /// Gives the error of each thread that failed.
    fn work_through(
        &mut self,
        level: &Level,
        place: u128,
        workers: usize,
        work: &Work,
    ) -> Vec<(usize, Error)> {
        let (started, first) = (Instant::now(), self.tally.done());
        let workers = Workers { count: workers, rest: self.settings.rest, work };
        workers.run(level.cursor(place), place, |candidates, divisors| {
            for q in self.tally.advance(candidates, &divisors) {
                self.watcher.note(format_args!("found the divisor {q}"));
            }
            if self.tally.done() > first {
                self.speed =
                    Some((self.tally.done() - first) as f64 / started.elapsed().as_secs_f64());
            }
            if self.reported.elapsed() >= PROGRESS_INTERVAL {
                self.report();
            }
            if self.is_stopping { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    /// Each device's kernel for a level, or `None` if a failed audit has taken work back.
    fn choose(
        &mut self,
        members: &mut [Member],
        level: &Level,
        place: u128,
    ) -> Result<Option<Vec<LevelKernel>>> {
        let rate: f64 = members.iter().map(|it| backend::estimated_rate(it.device)).sum();
        let is_long = (level.candidates() - place) as f64 / rate > LONG_SECONDS;
        let (before, is_alone) = (self.tally.done(), members.len() == 1);
        loop {
            let trials = in_parallel(members.iter_mut(), |it| it.try_kernels(level, is_long));
            let take_in = |(member, trial): (&mut Member, Result<Trial>)| {
                let Trial { kernel, failed, note } = trial?;
                for (method, error) in failed {
                    self.drop_method(member, method, error);
                }
                let on =
                    if is_alone { String::new() } else { format!("on {} ", member.device.label()) };
                note.iter().for_each(|note| self.watcher.note(format_args!("{on}{note}")));
                Ok(kernel)
            };
            // Every failed audit is taken in, whatever has befallen another device.
            let chosen: Vec<Result<_>> = members.iter_mut().zip(trials).map(take_in).collect();
            match chosen.into_iter().collect::<Result<Vec<_>>>()?.into_iter().collect() {
                _ if self.tally.done() != before => return Ok(None),
                Some(chosen) => return Ok(Some(chosen)),
                None => {}
            }
        }
    }

    /// Drops the kernels that have failed in any search of this process, and takes back their work.
    fn drop_distrusted(&mut self, member: &mut Member) {
        for (method, error) in distrust::failures(member.device) {
            match self.tally.has_used(&member.device.identifier(), method) {
                true => self.drop_method(member, method, error),
                false => member.drop_method(method, error),
            }
        }
    }

    fn drop_method(&mut self, member: &mut Member, method: Method, error: Error) {
        let (device, before) = (member.device, self.tally.done());
        if matches!(error, Error::Audit { .. }) {
            self.tally.disown(&device.identifier(), method);
        }
        let sequel = match before - self.tally.done() {
            0 => String::new(),
            redone => format!(" again, and {redone} candidates are redone"),
        };
        self.watcher.warn(format_args!("{error}; it is not used on {}{sequel}", device.label()));
        member.drop_method(method, error);
        self.report();
    }

    fn report(&mut self) {
        self.count_time();
        let mut progress = self.tally.progress(self.total, self.ghz_days);
        progress.set_pace(self.speed.map(|speed| self.total as f64 / speed));
        self.is_stopping |= (self.report)(self.tally, progress).is_break();
    }

    fn count_time(&mut self) {
        let since = std::mem::replace(&mut self.reported, Instant::now());
        self.tally.add_time(self.reported - since);
    }
}
