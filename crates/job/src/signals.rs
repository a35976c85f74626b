//! Turns Ctrl-C and its relatives into a request to save and stop.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{Error, Result};

static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static INTERRUPT: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Tells whether a signal, or the [watchdog](crate::watchdog), has asked the process to stop.
#[derive(Clone)]
pub struct StopSignal(Arc<AtomicBool>);

impl StopSignal {
    /// From now on SIGINT, SIGTERM and their relatives ask for a stop, and do not end the process.
    /// On Windows so do closing the console, logging off and shutting down.
    /// The watchdog ends it at a second SIGINT or SIGTERM.
    pub fn install() -> Result<Self> {
        let stops = [SIGINT, SIGTERM].into_iter().chain(more_signals()).map(|it| (it, &STOP));
        let refusal = |error| Error::failed(format!("cannot catch signals: {error}"));
        for (signal, flag) in stops.chain([(SIGINT, &INTERRUPT), (SIGTERM, &INTERRUPT)]) {
            signal_hook::flag::register(signal, Arc::clone(flag)).map_err(refusal)?;
        }
        #[cfg(windows)]
        crate::windows::catch_notices().map_err(refusal)?;
        Ok(Self(STOP.clone()))
    }

    /// A stop signal that is never raised, for work that a signal may simply end.
    pub fn never() -> Self {
        Self(Arc::default())
    }

    /// Whether the work should save and stop.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub(crate) fn request_stop() {
    STOP.store(true, Ordering::Relaxed);
}

/// Does what SIGINT does.
#[cfg(windows)]
pub(crate) fn interrupt() {
    request_stop();
    INTERRUPT.store(true, Ordering::Relaxed);
}

pub(crate) fn is_stop_requested() -> bool {
    STOP.load(Ordering::Relaxed)
}

/// Whether a SIGINT or SIGTERM has come since the last call.
pub(crate) fn take_interrupt() -> bool {
    INTERRUPT.swap(false, Ordering::Relaxed)
}

/// Batch schedulers send SIGUSR1 before a job's time limit. A closed terminal should save too, but
/// `nohup` takes both outputs off the terminal, and its SIGHUP must stay ignored.
#[cfg(unix)]
fn more_signals() -> Vec<c_int> {
    use std::io::{self, IsTerminal};

    use signal_hook::consts::{SIGHUP, SIGUSR1};
    let has_terminal = io::stdout().is_terminal() || io::stderr().is_terminal();
    if has_terminal { vec![SIGUSR1, SIGHUP] } else { vec![SIGUSR1] }
}

#[cfg(not(unix))]
fn more_signals() -> Vec<c_int> {
    Vec::new()
}
