//! Shares of a pass that follow each thread's recent speed.
//!
//! Cores differ: by design, by their clocks, or because another program has the rest of the core.
//! A thread keeps its place in the order, so its data mostly stay in its own caches.

use std::ops::Range;
use std::time::Duration;

/// How far one pass moves the speeds, so that a thread's one interruption matters little.
const GAIN: f64 = 0.25;

/// Each thread's share.
pub(super) type Cut = Vec<Range<usize>>;

#[derive(Default)]
pub(super) struct Balance {
    /// Each thread's part of the speed of all.
    speeds: Vec<f64>,
}

impl Balance {
    /// Cuts `0..total` in order, to finish soonest. Each of the `threads` gets at least one.
    pub fn cut(&mut self, total: usize, threads: usize) -> Cut {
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
        let mut end = 0;
        let range = |count| {
            end += count;
            end - count..end
        };
        counts.into_iter().map(range).collect()
    }

    /// Takes note of the `times` that the threads took over their shares.
    pub fn record(&mut self, cut: &Cut, times: &[Duration]) {
        let speed = |(share, time): (&Range<usize>, &Duration)| {
            share.len() as f64 / (time.as_secs_f64() + 1e-9)
        };
        let speeds = || cut.iter().zip(times).map(speed);
        let total: f64 = speeds().sum();
        for (part, speed) in self.speeds.iter_mut().zip(speeds()) {
            *part += GAIN * (speed / total - *part);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shares after many passes on threads that take so many microseconds for each item.
    fn settled(total: usize, costs: &[u64]) -> Cut {
        let mut balance = Balance::default();
        for _ in 0..50 {
            let shares = balance.cut(total, costs.len());
            let time = |(share, cost): (&Range<usize>, _)| {
                Duration::from_micros(share.len() as u64 * cost)
            };
            balance.record(&shares, &shares.iter().zip(costs).map(time).collect::<Vec<_>>());
        }
        balance.cut(total, costs.len())
    }

    #[test]
    fn shares_follow_speed() {
        assert_eq!(settled(64, &[10, 30]), [0..48, 48..64]);
        assert_eq!(settled(8, &[10, 11, 9, 10]), [0..2, 2..4, 4..6, 6..8]);
    }

    #[test]
    fn no_thread_goes_without() {
        assert_eq!(settled(16, &[1_000_000, 0, 1_000_000]), [0..1, 1..15, 15..16]);
        assert_eq!(settled(3, &[1, 100, 1]), [0..1, 1..2, 2..3]);
    }
}
