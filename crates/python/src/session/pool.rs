//! The Rust sessions behind a Python one: one for each call that runs at the same time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use residuum::session::{Options, Result};
use residuum::{Calculator, Session, bigint};

use crate::call::{PythonWatcher, detached, exception};

pub struct Pool {
    options: Options,
    watcher: PythonWatcher,
    /// Locked only with the interpreter's lock held, so that a fork never finds it taken.
    #[allow(clippy::vec_box, reason = "a session is large, and moves twice in each call")]
    idle: Mutex<Vec<Box<Session>>>,
    /// For work that is too brief to be worth leaving the interpreter's lock for. It has no watcher.
    brief: Mutex<Option<Session>>,
    has_calculator: AtomicBool,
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
        let (idle, brief, has_calculator) = Default::default();
        let pool = Self { options, watcher, idle, brief, has_calculator };
        // Bad options are refused now.
        pool.run(py, |_| Ok(())).map(|()| pool)
    }

    /// The arguments that open another like it.
    pub fn keywords<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let Options { device, threads, engine, dir, save_every, device_memory, .. } = &self.options;
        let keywords = PyDict::new(py);
        keywords.set_item("device", device.to_string())?;
        keywords.set_item("threads", threads)?;
        keywords.set_item("engine", engine.map_or("auto".into(), |engine| engine.to_string()))?;
        keywords.set_item("dir", dir)?;
        keywords.set_item("save_every", save_every.map(|time| time.as_secs_f64()))?;
        keywords.set_item("device_memory", device_memory)?;
        keywords.set_item("progress", self.watcher.0.as_deref())?;
        Ok(keywords)
    }

    /// Whether a calculator has taken the options. Until then no call may do without one, or it would hide their faults.
    #[inline]
    pub fn has_calculator(&self) -> bool {
        self.has_calculator.load(Relaxed)
    }

    /// Does `work` on huge integers: outside the interpreter's lock, unless it `is_brief`.
    #[inline]
    pub fn calculate<T: Send>(
        &self,
        py: Python<'_>,
        is_brief: bool,
        work: impl FnOnce(&mut Calculator) -> Result<T, bigint::Error> + Send,
    ) -> PyResult<T> {
        if !is_brief {
            return self.run(py, |it| Ok(work(it.calculator()?)?));
        }
        let session = &mut *self.brief.lock();
        let session = match session {
            Some(session) => session,
            none => self.open_into(none)?,
        };
        let calculator = session.calculator().map_err(exception)?;
        self.has_calculator.store(true, Relaxed);
        work(calculator).map_err(exception)
    }

    #[cold]
    fn open_into<'a>(&self, place: &'a mut Option<Session>) -> PyResult<&'a mut Session> {
        // Threads would cost more than they save.
        let options = Options { threads: Some(1), ..self.options.clone() };
        Ok(place.insert(Session::open(&options).map_err(exception)?))
    }

    /// Does `work` outside the interpreter's lock.
    #[inline(never)]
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
