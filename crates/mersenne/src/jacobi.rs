//! The Jacobi check of LL states, on a thread beside the test.
//!
//! S(n+1) − 2 is 12 times a square, and (12 | M) = −1. An error leaves a term x whose successors
//! all have the symbol of x² − 4, which is −1 for half of all x.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use residuum_bigint::{Calculator, Error, IBig, Options, Progress};
use residuum_transform::reduce;

use crate::chain::State;
use crate::residue;

/// The rest after a check is this many times as long as the check, so checks take 1% of a core.
const REST_RATIO: u32 = 100;

/// Checks one state at a time.
pub(crate) struct Auditor {
    exponent: u64,
    running: Option<Audit>,
    rests_until: Instant,
}

/// A state, and whether it passed. The host may lack the memory or a thread to tell.
pub(crate) type Verdict = (Arc<State>, Result<bool, Error>);

struct Audit {
    state: Arc<State>,
    ended: Receiver<(Result<bool, Error>, Duration)>,
    is_cancelled: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Auditor {
    pub(crate) fn new(exponent: u64) -> Self {
        Self { exponent, running: None, rests_until: Instant::now() }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub(crate) fn is_due(&self) -> bool {
        self.running.is_none() && Instant::now() >= self.rests_until
    }

    /// Starts on `state`, in place of any other.
    pub(crate) fn start(&mut self, state: Arc<State>) {
        self.cancel();
        let (sender, ended) = mpsc::channel();
        let is_cancelled = Arc::new(AtomicBool::new(false));
        let check = {
            let (state, is_cancelled) = (Arc::clone(&state), Arc::clone(&is_cancelled));
            let (exponent, sender) = (self.exponent, sender.clone());
            move || {
                let began = Instant::now();
                let _ = sender.send((passes(&state, exponent, &is_cancelled), began.elapsed()));
            }
        };
        let thread = thread::Builder::new().name("jacobi".into()).spawn(check);
        let thread =
            thread.map_err(|error| sender.send((Err(Error::Threads(error)), Duration::ZERO)));
        self.running = Some(Audit { state, ended, is_cancelled, thread: thread.ok() });
    }

    /// Forgets the check under way. The next is due at once.
    pub(crate) fn cancel(&mut self) {
        (self.running, self.rests_until) = (None, Instant::now());
    }

    /// The end of the check under way, if it comes within `patience`.
    pub(crate) fn verdict(&mut self, patience: Duration) -> Option<Verdict> {
        let (passed, time) = match self.running.as_ref()?.ended.recv_timeout(patience) {
            Err(RecvTimeoutError::Timeout) => return None,
            ended => ended.expect("the Jacobi check does not panic"),
        };
        self.rests_until = Instant::now() + REST_RATIO * time;
        Some((Arc::clone(&self.running.take()?.state), passed))
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Tests the term after `state`. The symbol of x − 2 itself could pass an x that had just been
/// damaged, and then fail every later term, so that going back to x would never help.
fn passes(state: &State, exponent: u64, is_cancelled: &AtomicBool) -> Result<bool, Error> {
    let mut calculator = Calculator::new(&Options {
        device: Some(residuum_device::Device::cpu(Some(1))),
        ..Options::default()
    });
    calculator.set_observer(|_: &Progress| match is_cancelled.load(Ordering::Relaxed) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    });
    let square = reduce(&calculator.square(&state.unshifted(exponent))?, exponent);
    // 0 is no error: a factor of M may divide a term, and then divides this number ever after.
    Ok(calculator.jacobi(&(IBig::from(square) - 4), &residue::modulus(exponent))? != 1)
}
