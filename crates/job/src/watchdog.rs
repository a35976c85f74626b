//! Ends a process whose GPU driver has hung, or that gets a second signal.
//!
//! Nothing can interrupt a call into a driver, so the only cure is to exit, and to let a service
//! manager start the program again. Only a program's `main` should start the watchdog.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

use parking_lot::Mutex;
use residuum_device::{DriverCall, driver_calls, note_exit};

use crate::{Error, Result, RoughTime, signals};

const FAILED: u8 = 1;
/// The watchdog's time counts ticks and not the clock, which runs on while a process is suspended.
const TICK: Duration = Duration::from_millis(100);
/// `timeout` and service managers send a signal twice in a moment, which must not cut a save short.
const REPEAT_WINDOW: Duration = Duration::from_millis(400);
/// After a stop was asked for, a call gets an eighth of its usual limit, and at most this.
const LONGEST_GRACE: Duration = Duration::from_secs(30);
/// The time that the jobs on other devices get to save.
const SAVING_TIME: Duration = Duration::from_secs(10);
const TIMEOUT_VARIABLE: &str = "RESIDUUM_DRIVER_TIMEOUT";

static DEADLINE: Mutex<Option<Instant>> = Mutex::new(None);
static HAS_FOUND_HANG: AtomicBool = AtomicBool::new(false);

/// Starts the watchdog's thread, once. If the system refuses the thread, the program runs without.
///
/// # Errors
/// If `RESIDUUM_DRIVER_TIMEOUT` is not a positive number of seconds.
pub fn start() -> Result<()> {
    static STARTED: Once = Once::new();
    let parse = |text: String| {
        let seconds = text.trim().parse().ok().filter(|&seconds| seconds > 0.0);
        let message = format!("{TIMEOUT_VARIABLE} must be a positive number of seconds: {text:?}");
        seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).ok_or(Error::invalid(message))
    };
    let text = env::var(TIMEOUT_VARIABLE).ok().filter(|text| !text.is_empty());
    let timer = CallTimer { timeout: text.map(parse).transpose()?, ages: HashMap::new() };
    let builder = thread::Builder::new().name("watchdog".into()).stack_size(256 << 10);
    STARTED.call_once(|| drop(builder.spawn(|| watch(timer))));
    Ok(())
}

/// Tells the watchdog when the time limit asks for a stop, and returns that time.
pub fn set_time_limit(limit: Option<Duration>) -> Option<Instant> {
    let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
    *DEADLINE.lock() = deadline;
    deadline
}

/// Has the watchdog cover the drivers' exit handlers too, and returns the status to exit with:
/// `status`, or 1 if a driver has hung.
pub fn finish(status: u8) -> u8 {
    note_exit();
    if HAS_FOUND_HANG.load(Ordering::Relaxed) { FAILED } else { status }
}

fn watch(mut timer: CallTimer) {
    let (mut since_signal, mut since_stop) = (Duration::ZERO, Duration::ZERO);
    let mut saving_time = None;
    loop {
        thread::sleep(TICK);
        let calls = driver_calls();
        let is_interrupted = signals::take_interrupt();
        if is_interrupted || !since_signal.is_zero() {
            since_signal += TICK;
            if is_interrupted && since_signal > REPEAT_WINDOW {
                let busy =
                    calls.first().map(|it| format!(", while {} was {}", it.device, it.action));
                print_error(format!(
                    "ended at once by a second signal{}",
                    busy.unwrap_or_default()
                ));
                exit();
            }
        }

        let is_late = DEADLINE.lock().is_some_and(|deadline| Instant::now() >= deadline);
        let is_stopping = is_late || signals::is_stop_requested();
        since_stop = if is_stopping { since_stop + TICK } else { Duration::ZERO };
        match saving_time {
            Some(time) if since_stop >= time => exit(),
            Some(_) => {}
            None => {
                if let Some((call, age)) = timer.tick(&calls, is_stopping) {
                    HAS_FOUND_HANG.store(true, Ordering::Relaxed);
                    signals::request_stop();
                    saving_time = Some(SAVING_TIME.min(timer.grace(&call)));
                    print_error(hang_message(&call, age, is_stopping));
                }
            }
        }
    }
}

/// Keeps the age of each driver call in flight.
struct CallTimer {
    /// Replaces every call's own limit.
    timeout: Option<Duration>,
    ages: HashMap<u64, Duration>,
}

impl CallTimer {
    /// Counts one tick, and returns the oldest call that is overdue, with its age.
    fn tick(&mut self, calls: &[DriverCall], is_stopping: bool) -> Option<(DriverCall, Duration)> {
        self.ages.retain(|&id, _| calls.iter().any(|call| call.id == id));
        // A driver may hold up its other calls for as long as it compiles.
        let is_compiling = calls.iter().any(|call| call.compiles);
        for call in calls.iter().filter(|call| call.compiles || !is_compiling) {
            *self.ages.entry(call.id).or_default() += TICK;
        }
        calls.iter().find_map(|call| {
            let allowed = if is_stopping { self.grace(call) } else { self.limit(call) };
            self.ages.get(&call.id).filter(|&&age| age > allowed).map(|&age| (*call, age))
        })
    }

    fn limit(&self, call: &DriverCall) -> Duration {
        self.timeout.unwrap_or(call.limit)
    }

    fn grace(&self, call: &DriverCall) -> Duration {
        (self.limit(call) / 8).min(LONGEST_GRACE)
    }
}

fn hang_message(
    DriverCall { device, action, .. }: &DriverCall,
    age: Duration,
    is_stopping: bool,
) -> String {
    let when = if is_stopping { ", and went on after a stop was asked for" } else { "" };
    format!(
        "{device} has stopped answering: it has been {action} for {}{when}. The process \
         ends here, and the same command continues from any checkpoint",
        RoughTime(age)
    )
}

/// Standard error may be a full pipe, which must not hold up the exit.
fn print_error(message: String) {
    let write = move || io::stderr().write_all(format!("error: {message}\n").as_bytes());
    let Ok(writer) = thread::Builder::new().spawn(write.clone()) else { return drop(write()) };
    for _ in (0..10).take_while(|_| !writer.is_finished()) {
        thread::sleep(TICK / 2);
    }
}

/// Exit handlers are skipped, since the driver's own would wait for the call that hangs.
fn exit() -> ! {
    signal_hook::low_level::exit(FAILED.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(id: u64, seconds: u64, compiles: bool) -> DriverCall {
        DriverCall {
            id,
            device: "card",
            action: "busy",
            limit: Duration::from_secs(seconds),
            compiles,
        }
    }

    /// The first call that is found overdue in an hour, and after how many whole seconds.
    fn overdue(calls_at: impl Fn(u64) -> Vec<DriverCall>, stop_at: u64) -> Option<(u64, u64)> {
        let mut timer = CallTimer { timeout: None, ages: HashMap::new() };
        let mut seconds = (0..36_000).map(|tick| tick / 10);
        seconds.find_map(|now| Some((timer.tick(&calls_at(now), now >= stop_at)?.0.id, now)))
    }

    #[test]
    fn a_call_gets_its_limit_and_less_after_a_stop() {
        assert_eq!(overdue(|_| vec![call(7, 120, false)], u64::MAX), Some((7, 120)));
        assert_eq!(overdue(|_| vec![call(7, 120, false)], 0), Some((7, 15)));
        assert_eq!(overdue(|_| vec![call(7, 120, false)], 50), Some((7, 50)));
        assert_eq!(overdue(|_| vec![call(7, 1800, true)], 0), Some((7, 30)));
    }

    #[test]
    fn slow_calls_that_return_are_never_overdue() {
        assert_eq!(overdue(|now| vec![call(now / 100, 120, false)], u64::MAX), None);
        assert_eq!(overdue(|now| vec![call(now / 10, 120, false)], 0), None);
    }

    #[test]
    fn time_behind_a_compiler_does_not_count() {
        let both = [call(1, 120, false), call(2, 1800, true)];
        let calls_at = |now| both[..if now < 1000 { 2 } else { 1 }].to_vec();
        assert_eq!(overdue(calls_at, u64::MAX), Some((1, 1120)));
    }
}
