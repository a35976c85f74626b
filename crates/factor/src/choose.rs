//! Timing a kernel on the level that it is for.

use std::time::{Duration, Instant};

use crate::Result;
use crate::audit::Auditor;
use crate::level::{Batch, Level};

/// Long enough to fill a GPU, and to hide the launch and the audit.
const TRIAL: Duration = Duration::from_millis(10);
const FIRST_LENGTH: u32 = 1 << 16;

/// The kernel's speed in candidates a second. Its trials are audited, and count for nothing else.
pub(crate) fn speed(auditor: &mut Auditor, level: &Level) -> Result<f64> {
    let Some((_, class)) = level.cursor(0).take(Batch::MAX_LEN) else { return Ok(0.0) };
    let mut time = |len| {
        let started = Instant::now();
        auditor.search(&Batch { len, ..class }).map(|_| started.elapsed())
    };
    let mut len = FIRST_LENGTH.min(class.len);
    // The first launch may load or compile code.
    time(len)?;
    loop {
        let taken = time(len)?;
        if taken >= TRIAL || len == class.len {
            return Ok(f64::from(len) / taken.min(time(len)?).as_secs_f64());
        }
        let growth = (1.5 * TRIAL.div_duration_f64(taken)).min(64.0);
        len = ((f64::from(len) * growth) as u32).min(class.len);
    }
}
