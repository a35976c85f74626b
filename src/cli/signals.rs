//! Turns Ctrl-C and its relatives into a request to save and stop.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::failure::{Failure, Result};

/// Tells whether a signal has asked the process to stop.
#[derive(Clone)]
pub struct StopSignal(Arc<AtomicBool>);

impl StopSignal {
    /// From now on these signals no longer end the process. A second one does not either: tools
    /// such as `timeout` send theirs twice, which must not cut a save short.
    pub fn install() -> Result<Self> {
        let signals = [SIGINT, SIGTERM].into_iter().chain(more_signals());
        let raised = Arc::default();
        for signal in signals {
            signal_hook::flag::register(signal, Arc::clone(&raised))
                .map_err(|error| Failure::Failed(format!("cannot catch signals: {error}")))?;
        }
        Ok(Self(raised))
    }

    /// One that is never raised, for work that a signal may simply end.
    pub fn never() -> Self {
        Self(Arc::default())
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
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
