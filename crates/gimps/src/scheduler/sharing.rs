//! Dividing a processor among the tests at the head of the queue.

use residuum_device::Cpu;
use residuum_job::{Result, Watcher};
use residuum_primality::Job;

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
    /// The best division among so many `lines` like this `test`, if the disk has `room` for so many.
    pub fn choose(
        test: &Job,
        cpu: &Cpu,
        [lines, room]: [usize; 2],
        go_on: &dyn Fn() -> bool,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let mut splits = test.splits(cpu)?;
        splits.retain(|split| split.tests <= room.max(1));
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
