//! How many tests a processor should run at a time, each on an equal part of its threads.
//!
//! One test on all threads loses time where they meet. One test on each may overflow the shared
//! cache, and then waits for memory. Which loses less depends on the machine, so long work is timed.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use dashu_int::UBig;
use residuum_device::{Cpu, Device, ErrorClass, Team};
use residuum_dwt::{MersenneRing, Plan, Register};
use residuum_job::Watcher;

use crate::ring::host_copy_bytes;
use crate::{Error, Job, Result, Workload};

/// Timing takes from seconds to a minute, which only work as long as this repays.
const LONG_SECONDS: f64 = 600.0;
/// The time for which a split runs in each round of [`Job::best_split`].
const ROUND_SECONDS: f64 = 0.3;
/// The first and last squarings of a call cost more than the others.
const LEAST_SQUARINGS: u64 = 16;
/// Fewer tests end sooner and take less disk, so more must take less than this part of the time.
const CLEAR_GAIN: f64 = 0.96;
/// A split's least time counts as confirmed by another within this factor.
const AGREEMENT: f64 = 1.04;
/// The most rounds at one start, and at all starts together.
const ROUNDS_AT_ONCE: u32 = 4;
const MOST_ROUNDS: u32 = 12;

/// A way to divide a processor's threads equally among tests.
#[derive(Clone, Debug)]
pub struct Split {
    /// The tests that run at a time.
    pub tests: usize,
    /// The threads that each may use.
    pub threads: usize,
    /// The plan of each.
    pub plan: Plan,
}

impl Split {
    /// One test on all threads, and then each split whose tests fit half of the spare memory.
    pub fn all(workload: &Workload, cpu: &Cpu) -> Result<Vec<Self>> {
        Self::within(workload, cpu, Cpu::spare_memory_bytes().min(cpu.memory_bytes) / 2)
    }

    fn within(workload: &Workload, cpu: &Cpu, bytes: u64) -> Result<Vec<Self>> {
        let split = |tests| {
            let threads = cpu.threads / tests;
            let plan = workload.plan(&[Device::Cpu(Cpu { threads, ..cpu.clone() })]);
            plan.map(|plan| Self { tests, threads, plan })
        };
        let others = (2..=cpu.threads).filter(|&tests| cpu.threads.is_multiple_of(tests));
        let others = others.filter_map(|tests| split(tests).ok());
        Ok([split(1)?].into_iter().chain(others.filter(|it| it.memory_bytes() <= bytes)).collect())
    }

    /// The memory that all its tests take.
    pub fn memory_bytes(&self) -> u64 {
        let each = self.plan.memory_bytes(4) + host_copy_bytes(self.plan.modulus().bits());
        self.tests as u64 * each
    }

    fn estimated_seconds(&self) -> f64 {
        self.plan.estimated_seconds() / self.tests as f64
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [tests, threads] = [self.tests, self.threads].map(|it| if it == 1 { "" } else { "s" });
        write!(f, "{} test{tests} at a time, on {} thread{threads} each", self.tests, self.threads)
    }
}

/// The place of the best among the `seconds` of splits with more and more tests.
pub fn best_of_splits(seconds: &[f64]) -> usize {
    let least = seconds.iter().copied().fold(f64::INFINITY, f64::min);
    seconds.iter().position(|&it| CLEAR_GAIN * it <= least).unwrap_or(0)
}

/// Times the splits of one workload. Every test squares one value equally often, and must agree
/// with all before it.
pub struct SplitTimer {
    start: UBig,
    squarings: u64,
    residue: Option<UBig>,
}

impl SplitTimer {
    /// A timer whose runs should take about so many `seconds`, on this `split` or another.
    pub fn new(split: &Split, seconds: f64) -> Self {
        let modulus = split.plan.modulus();
        let mut bytes = vec![0; (modulus.bits() as usize - 1) / 8];
        fastrand::Rng::with_seed(modulus.bits()).fill(&mut bytes);
        let squarings = seconds / (split.plan.estimated_seconds() * split.threads as f64);
        let squarings = (squarings as u64).max(LEAST_SQUARINGS);
        Self { start: UBig::from_le_bytes(&bytes), squarings, residue: None }
    }

    /// Runs a split's tests side by side, and gives the seconds between squarings of any of them.
    pub fn time(&mut self, split: &Split) -> Result<f64> {
        let mut team = Team::new(split.tests);
        let mut tests = Vec::from_iter((0..split.tests).map(|_| Err(Error::stopped())));
        team.run(&mut tests, |test| *test = TimedTest::open(&split.plan, &self.start));
        let tests = tests.into_iter().map(|test| Ok((test?, Err(Error::stopped()))));
        let (mut tests, busy) = (tests.collect::<Result<Vec<_>>>()?, AtomicUsize::new(0));
        // A test on more threads does more batches, so that all splits run about as long.
        team.run(&mut tests, |(test, speed)| {
            *speed = test.speed(split.threads, self.squarings, &busy);
        });
        let mut total = 0.0;
        for (mut test, speed) in tests {
            total += speed?;
            let residue = test.ring.read(test.result)?;
            if *self.residue.get_or_insert_with(|| residue.clone()) != residue {
                let message = format!("with {split}, equal squarings gave different residues");
                return Err(Error::new(ErrorClass::WrongResult, message));
            }
        }
        Ok(total.recip())
    }
}

struct TimedTest {
    ring: MersenneRing,
    start: Register,
    result: Register,
}

impl TimedTest {
    fn open(plan: &Plan, value: &UBig) -> Result<Self> {
        let mut ring = MersenneRing::open(plan.clone())?;
        let (start, result) = (ring.register()?, ring.register()?);
        // The system gives each buffer its pages at its first use, which must not be timed.
        for register in [start, result] {
            ring.write(register, value)?;
            ring.square(register, 1)?;
        }
        Ok(Self { ring, start, result })
    }

    /// The squarings a second, over `batches` of so many. `busy` counts the tests that are timing.
    fn speed(&mut self, batches: usize, squarings: u64, busy: &AtomicUsize) -> Result<f64> {
        busy.fetch_add(1, Ordering::Relaxed);
        let mut seconds = 0.0;
        let timed = (0..batches).try_for_each(|_| {
            self.ring.copy(self.result, self.start)?;
            let began = Instant::now();
            self.ring.square(self.result, squarings)?;
            seconds += began.elapsed().as_secs_f64();
            Ok::<_, Error>(())
        });
        busy.fetch_sub(1, Ordering::Relaxed);
        timed?;
        // Tests on slower cores must not get the caches and the memory to themselves.
        let ended = Instant::now();
        while busy.load(Ordering::Relaxed) > 0 && ended.elapsed().as_secs_f64() < seconds {
            self.ring.square(self.start, squarings / 8)?;
        }
        Ok(batches as f64 * squarings as f64 / seconds)
    }
}

/// What is known of one split's time. Other programs can only slow it, so the least counts.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Times {
    least: f64,
    second: f64,
    rounds: u32,
}

impl Times {
    const NONE: Self = Self { least: f64::INFINITY, second: f64::INFINITY, rounds: 0 };

    fn parse(note: &str) -> Option<Self> {
        let [least, second, rounds] = *Vec::from_iter(note.split(' ')) else { return None };
        let [least, second] = [least, second].map(|it| it.parse().ok().filter(|&it| it > 0.0));
        Some(Self { least: least?, second: second?, rounds: rounds.parse().ok()? })
    }

    fn note(self) -> String {
        format!("{} {} {}", self.least, self.second, self.rounds)
    }

    fn add(&mut self, seconds: f64) {
        self.second = self.second.min(seconds.max(self.least));
        self.least = self.least.min(seconds);
        self.rounds = self.rounds.saturating_add(1);
    }

    fn is_settled(&self) -> bool {
        self.rounds >= MOST_ROUNDS || self.rounds >= 3 && self.second <= AGREEMENT * self.least
    }
}

/// Times all splits in turn, so that a busy spell slows them alike, until each has settled. A round
/// that was stopped goes on where it was.
fn settle(
    times: &mut [Times],
    mut time: impl FnMut(usize, &mut Times) -> Result<()>,
) -> Result<()> {
    for _ in 0..ROUNDS_AT_ONCE as usize * times.len() {
        let is_over = times.iter().all(Times::is_settled);
        let next = times.iter_mut().enumerate().min_by_key(|(_, it)| it.rounds);
        let Some((index, times)) = next.filter(|_| !is_over) else { break };
        time(index, times)?;
    }
    Ok(())
}

impl Job {
    /// The ways in which tests like this one could divide a processor: see [`Split::all`].
    pub fn splits(&self, cpu: &Cpu) -> Result<Vec<Split>> {
        Split::all(&self.workload(), cpu)
    }

    /// Which of these `splits` of a processor does the most such tests a day. For short tests that is
    /// estimated. Long ones are timed while `go_on` allows, and the times kept in the cache folder.
    /// There must be at least one split.
    pub fn best_split<'a>(
        &self,
        cpu: &Cpu,
        splits: &'a [Split],
        go_on: &dyn Fn() -> bool,
        watcher: &dyn Watcher,
    ) -> &'a Split {
        let estimates = Vec::from_iter(splits.iter().map(Split::estimated_seconds));
        let estimated = &splits[best_of_splits(&estimates)];
        let seconds = estimated.plan.estimated_seconds() * self.workload().iterations as f64;
        if splits.len() == 1 || seconds < LONG_SECONDS {
            return estimated;
        }
        let device = Device::Cpu(cpu.clone());
        let topic = |Split { tests, plan, .. }: &Split| {
            // The plan's text without its bits a word, so that all exponents of a length share it.
            let layout = plan.to_string().split(" of ").next().map(str::to_owned);
            format!("{tests} tests by {layout:?}, {}", plan.is_montgomery())
        };
        let recall = |split| Times::parse(&device.recall(&topic(split))?);
        let mut times = Vec::from_iter(splits.iter().map(|it| recall(it).unwrap_or(Times::NONE)));
        if !times.iter().all(Times::is_settled) && go_on() {
            watcher.note("timing how many tests the processor should run at a time");
            let mut timer = SplitTimer::new(&splits[0], ROUND_SECONDS);
            let ended = settle(&mut times, |index, times| {
                go_on().then_some(()).ok_or_else(Error::stopped)?;
                times.add(timer.time(&splits[index])?);
                device.remember(&topic(&splits[index]), &times.note());
                Ok(())
            });
            if let Some(error) = ended.err().filter(|error| !error.is_stop()) {
                watcher.warn(format_args!("the timing failed: {error}"));
                return &splits[0];
            }
        }
        best_by_times(&times).map_or(estimated, |best| &splits[best])
    }
}

/// The place of the best split, once each has been timed.
fn best_by_times(times: &[Times]) -> Option<usize> {
    let least = Vec::from_iter(times.iter().map(|it| it.least));
    times.iter().all(|it| it.rounds > 0).then(|| best_of_splits(&least))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Probe;

    fn splits_within(threads: usize, bytes: u64) -> Vec<Split> {
        let workload = Probe::prp(110_503, 1).unwrap().workload();
        Split::within(&workload, &Cpu::detect(Some(threads)), bytes).unwrap()
    }

    #[test]
    fn splits_use_every_thread_and_fit_the_memory() {
        let shapes = |it: &[Split]| Vec::from_iter(it.iter().map(|it| (it.tests, it.threads)));
        let all = splits_within(6, u64::MAX);
        assert_eq!(shapes(&all), [(1, 6), (2, 3), (3, 2), (6, 1)]);
        assert_eq!(shapes(&splits_within(6, all[2].memory_bytes())), [(1, 6), (2, 3), (3, 2)]);
        assert_eq!(shapes(&splits_within(6, 0)), [(1, 6)]);
    }

    #[test]
    fn a_split_that_disagrees_gives_no_time() {
        let splits = splits_within(2, u64::MAX);
        let mut timer = SplitTimer::new(&splits[0], 0.0);
        assert!(splits.iter().all(|split| timer.time(split).unwrap().is_normal()));
        let modulus = (num_bigint::BigUint::from(1_u8) << 110_503) - 1_u8;
        let start = num_bigint::BigUint::from_bytes_le(&timer.start.to_le_bytes());
        let expected = (0..=LEAST_SQUARINGS).fold(start, |x, _| &x * &x % &modulus);
        assert_eq!(timer.residue, Some(UBig::from_le_bytes(&expected.to_bytes_le())));
        timer.start += 1_u8;
        assert!(timer.time(&splits[1]).unwrap_err().to_string().contains("different residues"));
    }

    #[test]
    fn more_tests_must_gain_clearly() {
        assert_eq!(best_of_splits(&[1.0, 0.97, 0.98]), 0);
        assert_eq!(best_of_splits(&[1.0, 0.8, 0.79, 1.5]), 1);
    }

    /// One start on splits that take 1 and 0.9 s, with each run slowed by the next of the `noise`.
    /// Gives the choice and the runs, and keeps the times as notes do.
    fn start(times: &mut [Times; 2], noise: &mut impl Iterator<Item = f64>) -> (usize, usize) {
        let mut runs = 0;
        let time = |index: usize, times: &mut Times| {
            runs += 1;
            times.add([1.0, 0.9][index] * noise.next().unwrap());
            Ok(())
        };
        settle(times, time).unwrap();
        *times = times.map(|it| Times::parse(&it.note()).unwrap());
        (best_by_times(times).unwrap(), runs)
    }

    #[test]
    fn a_choice_under_noise_is_timed_again_and_a_quiet_one_is_not() {
        let (mut times, quiet) = ([Times::NONE; 2], &mut std::iter::repeat(1.0));
        let mut busy = [1.0, 1.9, 1.0, 1.4, 1.0, 1.7, 1.0, 2.5].into_iter();
        assert_eq!(start(&mut times, &mut busy), (0, 8));
        assert_eq!(start(&mut times, quiet), (1, 4));
        assert_eq!(start(&mut times, quiet), (1, 0));
    }

    #[test]
    fn the_choice_survives_random_noise_and_its_timing_ends() {
        let mut random = fastrand::Rng::with_seed(19);
        let mut noise = std::iter::repeat_with(|| match random.u8(..3) {
            0 => 1.0 + random.f64(),
            _ => 1.0 + 0.02 * random.f64(),
        });
        let mut right = 0;
        for _ in 0..1000 {
            let mut times = [Times::NONE; 2];
            let starts = [(); 4].map(|()| start(&mut times, &mut noise));
            assert_eq!(starts[3].1, 0);
            right += starts[3].0;
        }
        assert!(right >= 980, "{right}");
    }

    #[test]
    fn starts_that_time_one_split_each_settle_too() {
        let mut times = [Times::NONE; 3];
        for _ in 0..9 {
            let mut is_first = true;
            let _ = settle(&mut times, |_, times| {
                std::mem::take(&mut is_first).then(|| times.add(1.0)).ok_or_else(Error::stopped)
            });
        }
        assert!(times.iter().all(Times::is_settled));
    }

    #[test]
    fn times_decide_only_when_every_split_has_one() {
        let mut times = [Times::NONE; 2];
        times[0].add(1.0);
        assert_eq!(best_by_times(&times), None);
        times[1].add(0.5);
        assert_eq!(best_by_times(&times), Some(1));
    }

    #[test]
    fn a_damaged_note_is_no_time() {
        for note in ["", "1 2", "0 1 3", "NaN 1 3", "-1 1 3", "1 1 3 4", "1 1 x"] {
            assert_eq!(Times::parse(note), None, "{note}");
        }
    }
}
