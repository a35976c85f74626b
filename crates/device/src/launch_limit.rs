//! How many blocks a launch may have, from the time that a queue's earlier blocks took.
//!
//! A card that drives a display stutters during a long launch, and Windows resets it after 2 s.

use std::time::Duration;

/// A fifth of the 50 ms that no launch should pass, since a queue's kernels differ in their blocks' times.
const TARGET: Duration = Duration::from_millis(10);

/// The most blocks that a launch can have and stay within [`TARGET`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaunchLimit(pub u32);

impl LaunchLimit {
    pub const NONE: Self = Self(u32::MAX);

    /// Takes in that so many `blocks` took between `least` and `most`. The limit moves only as far as
    /// that proves it wrong, so a host that was busy or suspended changes nothing.
    pub fn observe(&mut self, blocks: u64, [least, most]: [Duration; 2]) {
        let fitting = |time| (blocks as f64 * TARGET.div_duration_f64(time)) as u32;
        // The wait for short work is mostly latency.
        if least > TARGET {
            self.0 = self.0.min(fitting(least));
        }
        self.0 = self.0.max(fitting(most));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_follows_the_card_and_not_the_host() {
        let mut limit = LaunchLimit::NONE;
        let mut after = |blocks, milliseconds: [u64; 2]| {
            limit.observe(blocks, milliseconds.map(Duration::from_millis));
            limit.0
        };
        assert_eq!(after(64_000, [3, 4]), u32::MAX);
        assert_eq!(after(10, [0, 60_000]), u32::MAX);
        assert_eq!(after(64_000, [5120, 5200]), 125);
        // Launches that were in flight say the same again.
        assert_eq!(after(64_000, [5120, 20_000]), 125);
        assert_eq!(after(8000, [0, 1000]), 125);
        // Whatever shared the card has ended.
        assert_eq!(after(8000, [30, 40]), 2000);
    }
}
