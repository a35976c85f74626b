//! The Rust sessions behind a Python one: one for each call that runs at the same time.

use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use residuum::Session;
use residuum::session::{Options, Result};

use crate::call::{PythonWatcher, detached};

pub struct Pool {
    options: Options,
    watcher: PythonWatcher,
    /// Locked only with the interpreter's lock held, so that a fork never finds it taken.
    #[allow(clippy::vec_box, reason = "a session is large, and moves twice in each call")]
    idle: Mutex<Vec<Box<Session>>>,
}

impl Pool {
    pub fn open(
        py: Python<'_>,
        options: Options,
        progress: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        if progress.as_ref().is_some_and(|progress| !progress.is_callable()) {
            return Err(PyTypeError::new_err("progress must be callable"));
        }
        let watcher = PythonWatcher(progress.map(|progress| Arc::new(progress.unbind())));
        let pool = Self { options, watcher, idle: Mutex::default() };
        // Bad options are refused now.
        pool.run(py, |_| Ok(())).map(|()| pool)
    }

    /// Does `work` outside the interpreter's lock.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Session) -> Result<T> + Send,
    ) -> PyResult<T> {
        let idle = self.idle.lock().pop();
        let mut session = match idle {
            Some(session) => session,
            None => {
                let mut session = detached(py, || Session::open(&self.options))?;
                session.watch(self.watcher.clone());
                session.into()
            }
        };
        let result = detached(py, || work(&mut session));
        self.idle.lock().push(session);
        result
    }
}
