//! The Jacobi check of a single LL chain, on a thread beside the test.
//!
//! S(n+1) − 2 is 12 times a square, and (12 | M) = −1. An error leaves a term x whose successors
//! all have the symbol of x² − 4, which is −1 for half of all x.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use residuum_bigint::{Calculator, Error, IBig, Options, Progress};
use residuum_device::{Cpu, Device};
use residuum_dwt::Error::Faulty;
use residuum_dwt::reduce;

use crate::chain::State;
use crate::residue;

/// The rest after a check is this many times as long as the check, so checks take 1% of a core.
const REST_RATIO: u32 = 100;
/// From this exponent on a check takes 50 MB or more, so it waits its turn and looks for room.
const LARGE_EXPONENT: u64 = 1 << 24;
const TURN_POLL: Duration = Duration::from_millis(50);

/// Checks one state at a time.
pub(crate) struct JacobiThread {
    exponent: u64,
    running: Option<Running>,
    rests_until: Instant,
}

/// How a check ended.
pub(crate) enum Verdict {
    Passed,
    Failed,
    /// The check itself went wrong, as only a faulty host makes it.
    Spoiled,
    /// The host lacked memory or a thread.
    Missed(Error),
}

struct Running {
    state: Arc<State>,
    ended: Receiver<(Result<bool, Error>, Duration)>,
    is_cancelled: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl JacobiThread {
    pub(crate) fn new(exponent: u64) -> Self {
        Self { exponent, running: None, rests_until: Instant::now() }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub(crate) fn is_due(&self) -> bool {
        self.running.is_none() && Instant::now() >= self.rests_until
    }

    /// Starts to check `state`, and cancels any other check.
    pub(crate) fn start(&mut self, state: Arc<State>) {
        self.cancel();
        let (sender, ended) = mpsc::channel();
        let is_cancelled = Arc::new(AtomicBool::new(false));
        let check = {
            let (state, is_cancelled) = (Arc::clone(&state), Arc::clone(&is_cancelled));
            let (exponent, sender) = (self.exponent, sender.clone());
            #[cfg(test)]
            let passes = crate::tests::rig::jacobi_check();
            move || {
                let _turn = (exponent >= LARGE_EXPONENT).then(|| take_turn(&is_cancelled));
                let began = Instant::now();
                let _ = sender.send((passes(&state, exponent, &is_cancelled), began.elapsed()));
            }
        };
        let thread = thread::Builder::new().name("jacobi".into()).spawn(check);
        let thread =
            thread.map_err(|error| sender.send((Err(Error::Threads(error)), Duration::ZERO)));
        self.running = Some(Running { state, ended, is_cancelled, thread: thread.ok() });
    }

    /// Forgets the check under way. The next is due at once.
    pub(crate) fn cancel(&mut self) {
        (self.running, self.rests_until) = (None, Instant::now());
    }

    /// The end of the check under way, if it comes within `wait`.
    pub(crate) fn verdict(&mut self, wait: Duration) -> Option<(Arc<State>, Verdict)> {
        let (verdict, time) = match self.running.as_ref()?.ended.recv_timeout(wait) {
            Err(RecvTimeoutError::Timeout) => return None,
            // The check's thread has panicked.
            Err(RecvTimeoutError::Disconnected) => (Verdict::Spoiled, Duration::ZERO),
            Ok((Ok(true), time)) => (Verdict::Passed, time),
            Ok((Ok(false), time)) => (Verdict::Failed, time),
            Ok((Err(Error::Product(Faulty { .. })), time)) => (Verdict::Spoiled, time),
            Ok((Err(error), time)) => (Verdict::Missed(error), time),
        };
        self.rests_until = Instant::now() + REST_RATIO * time;
        Some((Arc::clone(&self.running.take()?.state), verdict))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Waits until no other test of this process has a large check under way, or until cancelled.
fn take_turn(is_cancelled: &AtomicBool) -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    while !is_cancelled.load(Ordering::Relaxed) {
        if let Some(turn) = TURN.try_lock_for(TURN_POLL) {
            return Some(turn);
        }
    }
    None
}

/// Tests the term after `state`. The symbol of x − 2 itself could pass an x that had just been
/// damaged, and then fail every later term, so that going back to x would never help.
pub(crate) fn passes(
    state: &State,
    exponent: u64,
    is_cancelled: &AtomicBool,
) -> Result<bool, Error> {
    let mut calculator = Calculator::new(&Options {
        device: Some(Device::cpu(Some(1))),
        host_memory: (exponent >= LARGE_EXPONENT).then(|| {
            Cpu::spare_memory_bytes().saturating_sub(crate::ring::host_copy_bytes(exponent))
        }),
        ..Options::default()
    });
    calculator.set_observer(|_: Progress| match is_cancelled.load(Ordering::Relaxed) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    });
    let square = reduce(&calculator.square(&state.unshifted(exponent))?, exponent);
    // 0 is no error: a factor of M may divide a term, and then divides this number ever after.
    Ok(calculator.jacobi(&(IBig::from(square) - 4), &residue::modulus(exponent))? != 1)
}
