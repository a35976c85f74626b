//! One write at a time on a thread of its own, so that a slow disk never holds up a device.

use std::panic;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

/// At most one piece of work, under way or finished. Dropping it waits for the work.
pub struct Background<T> {
    thread: Option<JoinHandle<Option<T>>>,
    /// The result of work that had to be done on the caller's thread.
    done: Option<T>,
}

impl<T: Send + 'static> Background<T> {
    /// Starts `work`, or does it now if the system gives no thread. The result of any earlier work
    /// must have been taken.
    pub fn start<F: FnOnce() -> T + Send + 'static>(&mut self, work: F) {
        // The thread only shares the work, since a failed `spawn` would drop it.
        let work = Arc::new(Mutex::new(Some(work)));
        let run = move || work.lock().take().map(|work| work());
        let writer = thread::Builder::new().name("saver".into());
        self.thread = writer.spawn(run.clone()).ok();
        self.done = self.thread.is_none().then(run).flatten();
    }

    /// Whether work is under way.
    pub fn is_busy(&self) -> bool {
        self.thread.as_ref().is_some_and(|thread| !thread.is_finished())
    }

    /// Waits for the work, and takes its result. There is none if no work was started.
    pub fn wait(&mut self) -> Option<T> {
        let join =
            |thread: JoinHandle<_>| thread.join().unwrap_or_else(|it| panic::resume_unwind(it));
        self.thread.take().and_then(join).or_else(|| self.done.take())
    }
}

impl<T> Default for Background<T> {
    fn default() -> Self {
        Self { thread: None, done: None }
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
