//! Dividing a pass among threads in proportion to their recent speeds.
//!
//! Cores differ: by design, by their clocks, or because another program has the rest of the core.
//! A thread keeps its place in the order, so its data mostly stay in its own caches.

use std::time::Duration;

/// How far one pass moves the speeds, so that a thread's one interruption matters little.
const GAIN: f64 = 0.25;

/// The counts of consecutive runs of tiles or lines.
pub(super) type Partition = Vec<usize>;

#[derive(Default)]
pub(super) struct Balance {
    /// Each thread's part of the speed of all.
    speeds: Vec<f64>,
}

impl Balance {
    /// Divides `0..total` in order, to finish soonest. Each of the `threads` gets at least one.
    pub fn partition(&mut self, total: usize, threads: usize) -> Partition {
        if self.speeds.len() != threads {
            self.speeds = vec![1.0 / threads as f64; threads];
        }
        let surely = |speed: &f64| (((total - threads) as f64 * speed) as usize).max(1);
        let mut counts: Vec<_> = self.speeds.iter().map(surely).collect();
        for _ in counts.iter().sum()..total {
            let finish = |thread: &usize| (counts[*thread] + 1) as f64 / self.speeds[*thread];
            let soonest = (0..threads).min_by(|a, b| finish(a).total_cmp(&finish(b)));
            counts[soonest.unwrap_or(0)] += 1;
        }
        counts
    }

    /// Takes note of how many items each thread has `done`, and in what time.
    pub fn record(&mut self, done: impl Iterator<Item = (usize, Duration)> + Clone) {
        let speeds =
            || done.clone().map(|(count, time)| count as f64 / (time.as_secs_f64() + 1e-9));
        let total: f64 = speeds().sum();
        for (part, speed) in self.speeds.iter_mut().zip(speeds()) {
            *part += GAIN * (speed / total - *part);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tasks after many passes on threads that take so many microseconds for each item.
    fn settled(total: usize, costs: &[u64]) -> Partition {
        let mut balance = Balance::default();
        for _ in 0..50 {
            let tasks = balance.partition(total, costs.len());
            let done = |(&count, cost)| (count, Duration::from_micros(count as u64 * cost));
            balance.record(tasks.iter().zip(costs).map(done));
        }
        balance.partition(total, costs.len())
    }

    #[test]
    fn tasks_follow_speed() {
        assert_eq!(settled(64, &[10, 30]), [48, 16]);
        assert_eq!(settled(8, &[10, 11, 9, 10]), [2, 2, 2, 2]);
    }

    #[test]
    fn no_thread_goes_without() {
        assert_eq!(settled(16, &[1_000_000, 0, 1_000_000]), [1, 14, 1]);
        assert_eq!(settled(3, &[1, 100, 1]), [1, 1, 1]);
    }
}
