//! The threads that keep the devices busy through one level.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use residuum_job::Redundant;

use crate::level::{Batch, Cursor};
use crate::{Error, Result};

/// Long enough to hide the audit, and short enough to keep a display and Ctrl-C responsive.
const BATCH_TIME: Duration = Duration::from_millis(100);
/// The longest wait for news, and the longest sleep of a resting thread.
const TICK: Duration = Duration::from_millis(200);

/// Finds the divisors in a batch, for the worker with this number.
pub(crate) type Work<'a> = dyn Fn(usize, &Batch) -> Result<Vec<u128>> + Sync + 'a;

/// A batch's place in its level, its length and its divisors.
type Done = (u128, u32, Vec<u128>);

pub(crate) struct Workers<'a> {
    pub count: usize,
    /// Seconds of rest for each second of work.
    pub rest: f64,
    pub work: &'a Work<'a>,
}

impl Workers<'_> {
    /// Does the candidates from `place` on, which `cursor` holds, and at least one batch of them.
    ///
    /// `advance` is told of each further stretch that is done with no gap before it, and of the
    /// divisors found anywhere. `advance` runs at least every [`TICK`], and may end the work early.
    ///
    /// Gives the error of each worker that failed, with its number.
    pub fn run(
        &self,
        cursor: Cursor,
        mut place: u128,
        mut advance: impl FnMut(u128, Vec<u128>) -> ControlFlow<()>,
    ) -> Vec<(usize, Error)> {
        let (cursor, is_ending) = (Mutex::new(Redundant::new(cursor)), AtomicBool::new(false));
        let (sender, receiver) = mpsc::sync_channel(16 * self.count);
        thread::scope(|scope| {
            let mut failures = Vec::new();
            for worker in 0..self.count {
                let (sender, cursor, is_ending) = (sender.clone(), &cursor, &is_ending);
                let serve = move || self.serve(worker, cursor, is_ending, &sender);
                if let Err(error) = thread::Builder::new().spawn_scoped(scope, serve) {
                    failures.extend((worker == 0).then_some((0, Error::Thread(error))));
                    break;
                }
            }
            drop(sender);

            let mut ahead = BTreeMap::new();
            loop {
                let (before, mut divisors) = (place, Vec::new());
                match receiver.recv_timeout(TICK) {
                    Ok((_, Ok((start, len, found)))) => {
                        ahead.insert(start, len);
                        divisors = found;
                    }
                    Ok((worker, Err(error))) => failures.push((worker, error)),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return failures,
                }
                while let Some(len) = ahead.remove(&place) {
                    place += u128::from(len);
                }
                if !failures.is_empty() || advance(place - before, divisors).is_break() {
                    is_ending.store(true, Ordering::Relaxed);
                }
            }
        })
    }

    fn serve(
        &self,
        worker: usize,
        cursor: &Mutex<Redundant<Cursor>>,
        is_ending: &AtomicBool,
        results: &SyncSender<(usize, Result<Done>)>,
    ) {
        let take = |limit| cursor.lock().update(|cursor| cursor.take(limit));
        let mut limit = Batch::FIRST_LEN;
        while let Some((start, batch)) = take(limit) {
            let started = Instant::now();
            let found = (self.work)(worker, &batch);
            let taken = started.elapsed();
            let has_failed = found.is_err();
            let done = found.map(|found| (start, batch.len, found));
            if results.send((worker, done)).is_err() || has_failed {
                return;
            }
            if batch.len >= limit / 2 {
                let growth = BATCH_TIME.div_duration_f64(taken).min(16.0);
                limit = ((f64::from(batch.len) * growth) as u32)
                    .clamp(Batch::FIRST_LEN, Batch::MAX_LEN);
            }

            let mut rest =
                Duration::try_from_secs_f64(taken.as_secs_f64() * self.rest).unwrap_or_default();
            while !rest.is_zero() && !is_ending.load(Ordering::Relaxed) {
                thread::sleep(rest.min(TICK));
                rest = rest.saturating_sub(TICK);
            }
            if is_ending.load(Ordering::Relaxed) {
                return;
            }
        }
    }
}
