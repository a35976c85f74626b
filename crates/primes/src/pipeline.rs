//! Jobs run side by side, and their results are taken on one thread.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::mpsc;
use std::{iter, thread};

use parking_lot::Mutex;

/// Runs `work` on each job, in a thread for each of `workers`, and hands the results to `take` on
/// this thread. At most `depth` results for each worker wait their turn, which bounds the memory.
///
/// The first error ends it, once the jobs under way are done.
pub fn in_order<W: Send, J: Send, R: Send, E>(
    workers: &mut [W],
    depth: usize,
    jobs: impl Iterator<Item = J>,
    work: impl Fn(&mut W, J) -> R + Sync,
    mut take: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let mut jobs = jobs.fuse();
    let window = depth * workers.len();
    let first: Vec<J> = jobs.by_ref().take(workers.len()).collect();
    let threads = first.len();
    let mut jobs = first.into_iter().chain(jobs);
    if threads <= 1 {
        return jobs.try_for_each(|job| take(work(&mut workers[0], job)));
    }

    let (sender, waiting) = mpsc::channel::<(J, mpsc::SyncSender<R>)>();
    let waiting = Mutex::new(waiting);
    let next = || waiting.lock().recv().ok();
    thread::scope(|scope| {
        for worker in &mut workers[..threads] {
            scope.spawn(|| {
                while let Some((job, reply)) = next() {
                    let _ = reply.send(work(worker, job));
                }
            });
        }
        let mut replies = VecDeque::new();
        let ended = loop {
            for job in jobs.by_ref().take(window - replies.len()) {
                let (reply, receiver) = mpsc::sync_channel(1);
                let _ = sender.send((job, reply));
                replies.push_back(receiver);
            }
            // A reply goes missing only if its thread panicked, which the scope passes on.
            match replies.pop_front().and_then(|reply| reply.recv().ok()).map(&mut take) {
                Some(Ok(())) => {}
                ended => break ended.unwrap_or(Ok(())),
            }
        };
        drop(sender);
        while next().is_some() {}
        ended
    })
}

/// Has each of `workers`, in a thread of its own, call `next` until that gives nothing, and hands the
/// results to `take` on this thread as they come. Workers of any speeds thus share the work.
///
/// The first error ends it, once the jobs under way are done.
pub fn as_they_come<W: Send, R: Send, E>(
    workers: &mut [W],
    next: impl Fn(&mut W) -> Option<R> + Sync,
    take: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    if let [worker] = workers {
        return iter::from_fn(|| next(worker)).try_for_each(take);
    }
    let (sender, results) = mpsc::sync_channel(4 * workers.len());
    thread::scope(|scope| {
        for worker in workers {
            let (sender, next) = (sender.clone(), &next);
            scope.spawn(move || iter::from_fn(|| next(worker)).all(|it| sender.send(it).is_ok()));
        }
        drop(sender);
        results.into_iter().try_for_each(take)
    })
}

/// A range that threads cut their parts from, each in turn and to its own length.
pub struct Supply(Mutex<Range<u64>>);

impl Supply {
    pub fn new(range: Range<u64>) -> Self {
        Self(Mutex::new(range))
    }

    /// The start of what is left, if anything is. `end` chooses where it ends, and is kept in range.
    pub fn cut(&self, end: impl FnOnce(&Range<u64>) -> u64) -> Option<Range<u64>> {
        let mut left = Some(self.0.lock()).filter(|left| !left.is_empty())?;
        let part = left.start..end(&left).clamp(left.start + 1, left.end);
        left.start = part.end;
        Some(part)
    }
}

/// [`in_order`] for work that has no state and cannot fail.
pub fn for_each<J: Send, R: Send>(
    threads: usize,
    jobs: impl Iterator<Item = J>,
    work: impl Fn(J) -> R + Sync,
    mut take: impl FnMut(R),
) {
    let take = |result| {
        take(result);
        Ok::<_, Infallible>(())
    };
    let Ok(()) = in_order(&mut vec![(); threads], 8, jobs, |(), job| work(job), take);
}

/// `range` in parts of `len`, the last perhaps shorter.
pub fn parts(range: Range<u64>, len: u64) -> impl Iterator<Item = Range<u64>> + Clone {
    let end = range.end;
    range.step_by(len as usize).map(move |start| start..end.min(start + len))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn results_come_in_order_and_an_error_ends_an_endless_supply() {
        let (started, mut expected) = (AtomicUsize::new(0), 0);
        let work = |(): &mut (), job| {
            started.fetch_add(1, Relaxed);
            job
        };
        let ended = in_order(&mut [(); 3], 2, 0.., work, |job| {
            assert_eq!(job, expected);
            assert!(started.load(Relaxed) <= job + 6);
            expected += 1;
            if job < 500 { Ok(()) } else { Err(job) }
        });
        assert_eq!(ended, Err(500));
    }

    #[test]
    fn a_worker_that_is_stuck_holds_up_nobody() {
        let (supply, (release, stuck)) = (Supply::new(0..1000), mpsc::channel());
        let next = |stuck: &mut Option<mpsc::Receiver<()>>| {
            let part = supply.cut(|left| left.start + 7)?;
            stuck.as_ref().map(mpsc::Receiver::recv);
            Some(part)
        };
        let mut done = Vec::new();
        let Ok(()) = as_they_come(&mut [Some(stuck), None], next, |part| {
            done.extend(part);
            if done.len() > 990 {
                release.send(()).unwrap();
            }
            Ok::<_, Infallible>(())
        });
        done.sort_unstable();
        assert!(done.into_iter().eq(0..1000));
    }
}
