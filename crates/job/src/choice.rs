//! Choosing a job's device: by estimate, and by timing where estimates leave a doubt.

use std::slice;

use residuum_device::{Device, candidates, fastest};

use crate::{Result, Watcher};

/// Timing takes some seconds on each device, which only a job as long as this repays.
const LONG_SECONDS: f64 = 600.0;
/// No estimate for a known kind of device should be off by enough to hide so great a gap.
const DOUBT: f64 = 5.0;
/// A device must take less than this part of the time of the estimate's choice to replace it.
const CLEAR_GAIN: f64 = 0.9;
/// A device whose timings have ended the process this often in a row is passed over.
const MOST_UNFINISHED: u32 = 2;

/// A brief piece of a job's own kind of work, by which devices are compared.
pub struct Trial<'a> {
    /// What is timed. Trials of one name share their remembered results.
    name: String,
    slowdown: Box<Slowdown<'a>>,
}

type Slowdown<'a> = dyn Fn(&Device) -> Result<f64> + 'a;

impl<'a> Trial<'a> {
    /// `slowdown` works on a device for about a second, and gives the time taken over the time
    /// estimated. It should take the least of several times.
    pub fn new(name: String, slowdown: impl Fn(&Device) -> Result<f64> + 'a) -> Self {
        Self { name, slowdown: Box::new(slowdown) }
    }

    /// The least slowdown that the device has shown. It is timed if it has none, or if `again`.
    fn on(
        &self,
        device: &Device,
        again: bool,
        notes: &dyn Notes,
        watcher: &dyn Watcher,
    ) -> Result<f64> {
        let parse = |note: String| {
            let (least, unfinished) = note.split_once(' ')?;
            Some((least.parse().ok().filter(|&least| least > 0.0)?, unfinished.parse().ok()?))
        };
        let (least, unfinished): (f64, u32) =
            notes.get(device, &self.name).and_then(parse).unwrap_or((f64::INFINITY, 0));
        if unfinished >= MOST_UNFINISHED {
            return Err(crate::Error::failed(format!("its last {unfinished} timings never ended")));
        }
        if least.is_finite() && !again {
            return Ok(least);
        }
        watcher.note(format_args!("timing {} on {device}", self.name));
        // A driver may hang or crash, and must not do so at every start.
        notes.set(device, &self.name, &format!("{least} {}", unfinished + 1));
        let timed = (self.slowdown)(device).map(|slowdown| slowdown.min(least));
        notes.set(device, &self.name, &format!("{} 0", timed.as_ref().unwrap_or(&least)));
        timed
    }
}

/// Where timings are remembered.
trait Notes {
    fn get(&self, device: &Device, topic: &str) -> Option<String> {
        device.recall(topic)
    }

    fn set(&self, device: &Device, topic: &str, note: &str) {
        device.remember(topic, note);
    }
}

struct CacheFolder;

impl Notes for CacheFolder {}

/// The device expected to finish a job first. The watcher hears of each card that is left out.
///
/// Short work stays on the CPU, and then no driver is loaded. `threads` is as for [`Device::cpu`].
/// If no device can do the work, the error is the CPU's.
pub fn fastest_device(
    estimate: impl Fn(&[Device]) -> Result<f64>,
    threads: Option<usize>,
    watcher: &dyn Watcher,
) -> Result<Device> {
    fastest(
        |device| estimate(slice::from_ref(device)),
        threads,
        |it, why| pass_over(it, why, watcher),
    )
}

/// As [`fastest_device`], but for a long job the devices whose estimates are close run the `trial`.
/// Their times are remembered in the cache folder.
pub fn fastest_in_trial(
    estimate: impl Fn(&[Device]) -> Result<f64>,
    trial: Option<Trial>,
    threads: Option<usize>,
    watcher: &dyn Watcher,
) -> Result<Device> {
    let Some(trial) = trial else { return fastest_device(estimate, threads, watcher) };
    let seconds_on = |device: &Device| estimate(slice::from_ref(device));
    let ranked = candidates(seconds_on, threads, |it, why| pass_over(it, why, watcher))?;
    Ok(choose(&ranked, &trial, &CacheFolder, watcher).clone())
}

/// `ranked` has each device's estimate, the least first.
fn choose<'a>(
    ranked: &'a [(f64, Device)],
    trial: &Trial,
    notes: &dyn Notes,
    watcher: &dyn Watcher,
) -> &'a Device {
    let (rivals, favourite) = (rivals(ranked), &ranked[0]);
    let time = |(estimate, device): &(f64, Device), again| {
        let timed = trial.on(device, again, notes, watcher);
        timed
            .map(|slowdown| estimate * slowdown)
            .map_err(|why| pass_over(device, why, watcher))
            .ok()
    };
    let (mut chosen, mut times) = (&favourite.1, Vec::new());
    if !rivals.is_empty() {
        let mut own = time(favourite, false);
        times.extend(rivals.into_iter().map(|rival| (time(rival, false), &rival.1)));
        let timed = times.iter().filter_map(|&(seconds, device)| Some((seconds?, device)));
        if let Some((best, rival)) = timed.min_by(|a, b| a.0.total_cmp(&b.0)) {
            let loses = |own: Option<f64>| own.is_none_or(|own| best < CLEAR_GAIN * own);
            // Other programs can only slow a device, so an upset is checked again at every start.
            if own.is_some() && loses(own) {
                own = time(favourite, true);
            }
            chosen = if loses(own) { rival } else { chosen };
        }
        times.push((own, &favourite.1));
    }

    let time_of = |device| times.iter().find(|it| it.1 == device).map(|it| it.0);
    for (_, device) in ranked.iter().filter(|it| it.1 != *chosen) {
        let why = match (time_of(device), time_of(chosen).flatten()) {
            (Some(Some(seconds)), Some(least)) => {
                format!(
                    "it was timed at {:.0}% of the speed of {}",
                    100.0 * least / seconds,
                    chosen.label()
                )
            }
            (None, _) if matches!(device, Device::Gpu(_)) => {
                format!("{} should be at least as fast", chosen.label())
            }
            _ => continue,
        };
        pass_over(device, why, watcher);
    }
    chosen
}

/// The devices that might beat the first, one of each model, if the job is long.
fn rivals(ranked: &[(f64, Device)]) -> Vec<&(f64, Device)> {
    let is_guess =
        |device: &Device| matches!(device, Device::Gpu(gpu) if gpu.architecture.is_guess);
    let (least, favourite) = &ranked[0];
    let is_rival = |&(index, (seconds, device)): &(usize, &(f64, Device))| {
        let is_new =
            ranked[..index].iter().all(|it| it.1.name() != device.name() || it.0 != *seconds);
        is_new && (*seconds < DOUBT * least || is_guess(device) || is_guess(favourite))
    };
    let others = ranked.iter().enumerate().skip(1).filter(|_| *least >= LONG_SECONDS);
    others.filter(is_rival).map(|(_, rival)| rival).collect()
}

fn pass_over(device: impl std::fmt::Display, why: impl std::fmt::Display, watcher: &dyn Watcher) {
    watcher.note(format_args!("passed over {device}: {why}"));
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::HashMap;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use residuum_device::testing::cards::named;

    use super::*;
    use crate::{Error, Silent};

    #[derive(Default)]
    struct Memory(RefCell<HashMap<String, String>>);

    impl Notes for Memory {
        fn get(&self, device: &Device, _: &str) -> Option<String> {
            self.0.borrow().get(device.name()).cloned()
        }

        fn set(&self, device: &Device, _: &str, note: &str) {
            self.0.borrow_mut().insert(device.name().into(), note.into());
        }
    }

    const FAILS: f64 = 0.0;
    const CRASHES: f64 = -1.0;

    /// Each card has its estimate and its slowdown. Gives the place of the chosen one, and of each that was timed.
    fn start(cards: &[(&str, f64, f64)], notes: &Memory) -> (usize, Vec<usize>) {
        let ranked = Vec::from_iter(cards.iter().map(|it| (it.1, Device::Gpu(named(it.0)))));
        let place = |device: &Device| ranked.iter().position(|it| it.1 == *device).unwrap();
        let timed = RefCell::new(Vec::new());
        let trial = Trial::new("work".into(), |device| {
            timed.borrow_mut().push(place(device));
            match cards[place(device)].2 {
                FAILS => Err(Error::failed("no memory")),
                CRASHES => panic!("the driver crashed"),
                slowdown => Ok(slowdown),
            }
        });
        (place(choose(&ranked, &trial, notes, &Silent)), timed.take())
    }

    #[test]
    fn nothing_is_timed_without_a_doubt_or_for_short_work() {
        for cards in [
            [("RTX 4070", 1e5, 9.0), ("Iris", 1e6, 0.1)],
            [("RTX 4070", 1e5, 9.0), ("RTX 4070", 1e5, 1.0)],
            [("RTX 4070", 100.0, 9.0), ("A770", 101.0, 1.0)],
        ] {
            assert_eq!(start(&cards, &Memory::default()), (0, vec![]));
        }
        let unknown = [("RX 580", 1e5, 1.0), ("OpenCLOn12", 1e8, 1e-4)];
        assert_eq!(start(&unknown, &Memory::default()), (1, vec![0, 1, 0]));
    }

    #[test]
    fn a_time_is_remembered_and_a_busy_card_is_not_held_to_it() {
        let notes = Memory::default();
        let pc = |own, rival| [("RTX 3060", 1e5, own), ("A770", 2e5, rival)];
        assert_eq!(start(&pc(4.0, 1.0), &notes), (1, vec![0, 1, 0]));
        assert_eq!(start(&pc(5.0, 9.0), &notes), (1, vec![0]));
        // A lead of 5% may be noise.
        assert_eq!(start(&pc(2.1, 9.0), &notes), (0, vec![0]));
        assert_eq!(start(&pc(9.0, 0.1), &notes), (0, vec![]));
    }

    #[test]
    fn a_failure_is_tried_again_but_not_a_driver_that_keeps_crashing() {
        let notes = Memory::default();
        let pc = |own| [("RTX 3060", 1e5, own), ("A770", 2e5, 1.0)];
        assert_eq!(start(&pc(FAILS), &notes), (1, vec![0, 1]));
        for _ in 0..MOST_UNFINISHED {
            assert!(catch_unwind(AssertUnwindSafe(|| start(&pc(CRASHES), &notes))).is_err());
        }
        assert_eq!(start(&pc(CRASHES), &notes), (1, vec![]));
        let hopeless = [("RTX 3060", 1e5, FAILS), ("A770", 2e5, FAILS)];
        assert_eq!(start(&hopeless, &Memory::default()), (0, vec![0, 1]));
    }
}
