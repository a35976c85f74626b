//! Work outside the interpreter's lock: its progress, its log, Ctrl-C, and its exceptions.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError, PyZeroDivisionError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use pyo3::{IntoPyObjectExt, create_exception, intern};
use residuum::bigint;
use residuum::session::{self, ErrorKind, Progress, Watcher};

create_exception!(residuum, Error, PyRuntimeError, "A device, the disk or the system failed.");
create_exception!(residuum, InvalidProofError, Error, "A proof does not hold.");

/// Follows every refusal of an exponent.
pub const EXPONENT_HINT: &str = ". The exponent p stands for the number 2**p - 1. To test a number \
    itself, use residuum.test(n); to factor a small one, residuum.factorize(n)";

/// `logging.INFO`.
const INFO: i64 = 20;

thread_local! {
    /// What Python raised while it followed this thread's work, which is now stopping.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
    /// Spares a wait for the interpreter's lock for each note. It lasts until the next report or call.
    static ARE_NOTES_IGNORED: Cell<bool> = const { Cell::new(false) };
}

/// Does `work` while other threads run Python.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> session::Result<T> + Send,
) -> PyResult<T> {
    ARE_NOTES_IGNORED.set(false);
    let result = py.detach(work);
    match (RAISED.take(), result) {
        // A failure to save must not pass for a clean stop.
        (Some(raised), Err(error)) if error.kind() != ErrorKind::Stopped => {
            let failure = exception(error);
            failure.set_cause(py, Some(raised));
            Err(failure)
        }
        (Some(raised), _) => Err(raised),
        (None, result) => result.map_err(exception),
    }
}

#[cold]
pub fn exception(error: impl Into<residuum::Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    match error.kind() {
        _ if matches!(error.downcast_ref(), Some(bigint::Error::DivisionByZero)) => {
            PyZeroDivisionError::new_err(message)
        }
        ErrorKind::Invalid if message.starts_with("the exponent ") => {
            PyValueError::new_err(message + EXPONENT_HINT)
        }
        ErrorKind::Invalid => PyValueError::new_err(message),
        ErrorKind::TooLarge => PyMemoryError::new_err(message),
        ErrorKind::InvalidProof => InvalidProofError::new_err(message),
        ErrorKind::Stopped | ErrorKind::Failed => Error::new_err(message),
    }
}

/// Raises `MemoryError` where allocating `bytes` would abort the interpreter.
pub fn check_room(bytes: usize) -> PyResult<()> {
    residuum::device::check_room(bytes).map_err(exception)
}

/// What `__reduce__` gives for an object that `function` makes from these keywords.
pub fn remade_by<'py>(
    function: Bound<'py, PyAny>,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = function.py();
    let call = py.import("functools")?.call_method("partial", (function,), Some(keywords))?;
    (call, ()).into_bound_py_any(py)
}

/// Runs signal handlers and the caller's progress function, and passes messages to `logging`.
#[derive(Clone)]
pub struct PythonWatcher(pub Option<Arc<Py<PyAny>>>);

impl Watcher for PythonWatcher {
    fn progress(&self, Progress { fraction, time_left, .. }: Progress) -> ControlFlow<()> {
        if RAISED.with_borrow(Option::is_some) {
            return ControlFlow::Break(());
        }
        ARE_NOTES_IGNORED.set(false);
        in_python(|py| {
            py.check_signals()?;
            let arguments = (fraction, time_left.map(|time| time.as_secs_f64()));
            self.0.iter().try_for_each(|progress| progress.call1(py, arguments).map(drop))
        })
    }

    fn message(&self, line: &dyn Display, is_warning: bool) {
        if !is_warning && ARE_NOTES_IGNORED.get() {
            return;
        }
        // Any Python code may run a signal's handler. What that raises stops the next report.
        let _ = in_python(|py| {
            let logger = logger(py)?;
            if !is_warning && effective_level(logger)? > INFO {
                ARE_NOTES_IGNORED.set(true);
                return Ok(());
            }
            let level = if is_warning { intern!(py, "warning") } else { intern!(py, "info") };
            logger.call_method1(level, ("%s", line.to_string())).map(drop)
        });
    }
}

fn logger(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let open = || py.import("logging")?.call_method1("getLogger", ("residuum",)).map(Bound::unbind);
    Ok(LOGGER.get_or_try_init(py, open)?.bind(py))
}

/// As `getEffectiveLevel`, without the interpreter's loop, which is slow once out of the caches.
fn effective_level(logger: &Bound<'_, PyAny>) -> PyResult<i64> {
    let py = logger.py();
    match logger.getattr(intern!(py, "level"))?.extract()? {
        0 => match logger.getattr(intern!(py, "parent"))? {
            parent if parent.is_none() => Ok(0),
            parent => effective_level(&parent),
        },
        level => Ok(level),
    }
}

/// `Break` if `work` raises, or if the interpreter is ending.
fn in_python(work: impl FnOnce(Python<'_>) -> PyResult<()>) -> ControlFlow<()> {
    // The work may itself call the library, which must not take this exception for its own.
    let earlier = RAISED.take();
    let ended = Python::try_attach(work);
    let is_ending = ended.is_none();
    RAISED.set(earlier.or(ended.and_then(Result::err)));
    match is_ending || RAISED.with_borrow(Option::is_some) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    }
}
