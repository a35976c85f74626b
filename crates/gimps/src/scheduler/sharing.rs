//! Dividing a processor among the tests at the head of the queue.

use std::path::Path;
use std::time::{Duration, Instant};

use residuum_device::Cpu;
use residuum_job::{Load, Result, Watcher};
use residuum_primality::Job;

use super::slot::bits_of_test;
use super::{Request, obstacle, test_cost};
use crate::WorkFile;

/// Tests share a processor only if their sizes are within this factor of the first one's.
const ALIKE: f64 = 1.25;

/// How a processor is divided. The first job decides, and those that join it follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sharing {
    /// The tests that run at a time, and the threads of each.
    pub tests: usize,
    pub threads: usize,
    /// The size of the first test.
    pub bits: u64,
    /// The next number of tests that was left out only for lack of lines.
    untried: Option<usize>,
}

impl Sharing {
    /// The best division among so many `lines` like this `test`, of those that the disk `has_room` for.
    pub fn choose(
        test: &Job,
        cpu: &Cpu,
        lines: usize,
        has_room: impl Fn(usize) -> bool,
        go_on: &dyn Fn() -> bool,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let mut splits = test.splits(cpu)?;
        splits.retain(|split| split.tests == 1 || has_room(split.tests));
        let (possible, others) = splits.split_at(splits.partition_point(|it| it.tests <= lines));
        let split = test.best_split(cpu, possible, go_on, watcher);
        if split.tests > 1 {
            watcher.note(format_args!("running {split}"));
        }
        let (bits, untried) = (test.exponent(), others.first().map(|split| split.tests));
        Ok(Self { tests: split.tests, threads: split.threads, bits, untried })
    }

    /// Whether so many `lines` would leave threads idle, or allow a division that was not tried.
    pub fn is_outdated_by(&self, lines: usize) -> bool {
        (1..self.tests).contains(&lines) || self.untried.is_some_and(|tests| lines >= tests)
    }
}

/// Whether a test of `other` bits may share a processor that was divided for `bits`.
pub fn is_alike(bits: u64, other: u64) -> bool {
    bits.max(other) as f64 <= ALIKE * bits.min(other) as f64
}

/// When timing must end in a run with a `deadline`: after a tenth of it, or at once in a short one.
pub fn end_of_timing(now: Instant, deadline: Instant) -> Instant {
    let left = deadline.saturating_duration_since(now);
    if left < Duration::from_secs(60) { now } else { now + left / 10 }
}

/// Whether the first so many `tests` each keep their proof's power, for which a proof asks twice the
/// bytes `needed`. What those lines have `held` counts as `free`, but not what later lines have.
pub fn fit_disk(tests: usize, needed: u64, free: u64, held: &[u64]) -> bool {
    let room = held.iter().take(tests).fold(free, |sum, &bytes| sum.saturating_add(bytes));
    needed.saturating_mul(2 * tests as u64) <= room
}

/// The size of the files under a folder.
pub fn bytes_in(dir: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some(if metadata.is_dir() { bytes_in(&entry.path()) } else { metadata.len() })
    };
    dir.read_dir().into_iter().flatten().flatten().filter_map(size).sum()
}

/// The most that tests would keep on disk together, if a processor ran as many at a time as it may.
pub fn shared_disk_bytes(request: &Request, work: &WorkFile) -> u64 {
    let most = if request.settings.load == Load::FULL { request.most_on_cpu() } else { 1 };
    let (mut first, mut count, mut together, mut greatest) = (None, 0, 0, 0);
    for (_, line) in work.queue().filter(|(_, line)| obstacle(&request.folder, line).is_none()) {
        let bits = bits_of_test(line);
        if count >= most || !first.zip(bits).is_some_and(|(first, bits)| is_alike(first, bits)) {
            (first, count, together) = (bits, 0, 0);
        }
        count += 1;
        let cost = bits.and_then(|_| test_cost(line, request.options));
        together += cost.map_or(0, |cost| cost.disk_bytes());
        greatest = greatest.max(if count > 1 { together } else { 0 });
    }
    greatest
}
