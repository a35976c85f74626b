//! Timing kernels against each other, so that the choice survives a busy machine.
//!
//! Other programs can only slow a kernel. So the kernels take many short turns, each is judged by its
//! best, and a later start adds its own best to the remembered ones.

use std::fmt;
use std::time::Duration;

use crate::level::Batch;

/// A kernel gives way to one that is less likely to be fast only below this part of that one's speed.
const CLEAR_LOSS: f64 = 0.98;
/// A choice is settled once this many starts in a row have made it.
const AGREEMENT: u32 = 2;

/// How kernels are timed.
#[derive(Clone, Copy)]
pub(crate) struct Turns {
    /// How long each turn should take.
    pub length: Duration,
    /// How many turns of that length each kernel gets.
    pub count: u32,
}

impl Turns {
    /// Shorter than a scheduler's time slice, so that some turns run undisturbed.
    pub const PROCESSOR: Self = Self { length: Duration::from_millis(2), count: 24 };
    /// Long enough to fill a GPU, and to hide the launch and the audit.
    pub const STEADY: Self = Self { length: Duration::from_millis(10), count: 5 };

    /// The best candidates a second of each of `kernels`. `time` runs the kernel with this number on
    /// so many candidates, which are at most `longest`.
    pub fn speeds<E>(
        self,
        kernels: usize,
        longest: u32,
        mut time: impl FnMut(usize, u32) -> Result<Duration, E>,
    ) -> Result<Vec<f64>, E> {
        let len_at = |speed: f64| {
            ((speed * self.length.as_secs_f64()) as u32).max(Batch::FIRST_LEN).min(longest)
        };
        let (mut speeds, mut full_rounds) = (vec![0.0; kernels], 0);
        // The first launch may load or compile code, so it takes one round more.
        while full_rounds <= self.count {
            let mut is_full = true;
            for (kernel, best) in speeds.iter_mut().enumerate() {
                let len = len_at(*best);
                *best = best.max(f64::from(len) / time(kernel, len)?.as_secs_f64().max(1e-7));
                is_full &= len_at(*best) - len <= len / 2;
            }
            full_rounds += u32::from(is_full);
        }
        Ok(speeds)
    }
}

/// What timings have shown of some kernels, which stand in the order of their likely speed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record {
    /// The best speed that each kernel has shown.
    pub speeds: Vec<f64>,
    /// The latest starts in a row that made the present choice.
    starts: u32,
}

impl Record {
    /// Reads a record of so many kernels as it is displayed. Any other note gives an empty record.
    pub fn from_note(note: Option<&str>, kernels: usize) -> Self {
        let parse = |note: &str| {
            let (starts, speeds) = note.split_once(' ')?;
            let speed =
                |text: &str| text.parse().ok().filter(|it: &f64| it.is_normal() && *it > 0.0);
            let speeds = speeds.split(' ').map(speed).collect::<Option<Vec<_>>>()?;
            (speeds.len() == kernels).then_some(Self { speeds, starts: starts.parse().ok()? })
        };
        note.and_then(parse).unwrap_or_else(|| Self { speeds: vec![0.0; kernels], starts: 0 })
    }

    /// Takes in the speeds of one more start.
    pub fn add(&mut self, speeds: &[f64]) {
        let before = self.choice();
        self.speeds.iter_mut().zip(speeds).for_each(|(best, &speed)| *best = best.max(speed));
        self.starts = if self.choice() == before { self.starts + 1 } else { 1 };
    }

    /// The number of the kernel to use.
    pub fn choice(&self) -> usize {
        let best = self.speeds.iter().copied().fold(0.0, f64::max);
        self.speeds.iter().position(|&speed| speed >= CLEAR_LOSS * best).unwrap_or(0)
    }

    /// Whether the kernels need no more timing.
    pub fn is_settled(&self) -> bool {
        self.starts >= AGREEMENT
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.starts)?;
        self.speeds.iter().try_for_each(|speed| write!(f, " {speed:e}"))
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// The speeds of one start, when each turn has `delay` added to its true time.
    fn start(turns: Turns, rates: &[f64], mut delay: impl FnMut() -> f64) -> Vec<f64> {
        let time = |kernel: usize, len: u32| {
            Ok::<_, ()>(Duration::from_secs_f64(2e-4 + f64::from(len) / rates[kernel] + delay()))
        };
        turns.speeds(rates.len(), Batch::MAX_LEN, time).unwrap()
    }

    fn first_choice(speeds: &[f64]) -> usize {
        let mut record = Record::from_note(None, speeds.len());
        record.add(speeds);
        record.choice()
    }

    #[test]
    fn turns_grow_until_a_fast_device_shows_its_speed() {
        let rates = [2e11, 5e9, 1e8];
        for (speed, rate) in start(Turns::STEADY, &rates, || 0.0).into_iter().zip(rates) {
            assert!(speed > 0.97 * rate && speed < rate, "{speed} for {rate}");
        }
    }

    #[test]
    fn the_fastest_kernel_wins_though_most_turns_are_interrupted() {
        let rates = [2.2e8, 3e8, 1.7e8, 1e8];
        for seed in 0..200 {
            let mut random = Rng::with_seed(seed);
            let delay = || if random.f64() < 0.6 { 0.02 * random.f64() } else { 0.0 };
            assert_eq!(first_choice(&start(Turns::PROCESSOR, &rates, delay)), 1, "seed {seed}");
        }
    }

    #[test]
    fn a_choice_is_settled_only_when_two_starts_agree() {
        let mut note = None;
        let mut start = |speeds: [f64; 2]| {
            let mut record = Record::from_note(note.as_deref(), 2);
            record.add(&speeds);
            note = Some(record.to_string());
            (record.choice(), record.is_settled())
        };
        // The first kernel is slowed at the first start and at the third.
        assert_eq!(start([1e8, 2e8]), (1, false));
        assert_eq!(start([3e8, 2e8]), (0, false));
        assert_eq!(start([1e8, 2e8]), (0, true));
    }

    #[test]
    fn a_slight_lead_does_not_displace_the_likelier_kernel() {
        assert_eq!([[100.0, 101.0], [100.0, 103.0]].map(|it| first_choice(&it)), [0, 1]);
    }

    #[test]
    fn a_note_of_another_form_is_no_record() {
        assert!(Record::from_note(Some("2 1e8 2e8"), 2).is_settled());
        for note in ["", "2", "2 1e8", "2 1 2 3", "2 inf 1", "2 NaN 1", "2 -1 1", "x 1 2"] {
            assert_eq!(Record::from_note(Some(note), 2), Record::from_note(None, 2), "{note}");
        }
    }
}
