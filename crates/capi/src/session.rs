//! Sessions, and the caller's functions that follow them.

use std::ffi::{c_char, c_void};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::ops::ControlFlow;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use residuum::session::{self, Progress, Result, Watcher};

use crate::memory::{allocate_text, claim, create, give, text};
use crate::status::{Status, c_string, guard};

/// How a session works. Zero or NULL in any field gives its default.
#[repr(C)]
pub struct Options {
    /// As for `--device`: auto, cpu, cuda:N, opencl:N, a list with commas, or all.
    pub device: *const c_char,
    /// The engine of tests and rings: fft, ntt, hybrid, hybrid32, hybrid32-wide, hybrid32-narrow or fft-ds.
    pub engine: *const c_char,
    /// Where long tests, searches and counts keep their state. By default, residuum-work.
    pub dir: *const c_char,
    /// Threads for the CPU. By default, all that the process may use.
    pub threads: usize,
    /// The most bytes that products of integers take on a GPU.
    pub device_memory: u64,
    /// The seconds between checkpoints. By default, 600.
    pub save_every: u64,
    /// Called up to ten times a second on the calling thread, with the part that is done, from 0 to 1,
    /// and the seconds left or -1. False stops the work.
    pub progress:
        Option<extern "C" fn(user: *mut c_void, fraction: f64, seconds_left: f64) -> bool>,
    /// Called with each line for a log.
    pub message: Option<extern "C" fn(user: *mut c_void, line: *const c_char, is_warning: bool)>,
    /// Passed to those two, for as long as the session or a ring of it lasts.
    pub user: *mut c_void,
}

/// Devices and settings. It keeps threads and plans between calls, so reuse one.
pub struct Session(Mutex<residuum::Session>);

pub fn enter(session: Option<&Session>) -> Result<MutexGuard<'_, residuum::Session>> {
    claim(session.map(|it| &it.0), "the session")
}

/// The caller's options, of which only the functions and `user` are still read.
struct Callbacks(Options);

// SAFETY: `user` is only handed back to the caller's functions, on a thread that the caller chose.
unsafe impl Send for Callbacks {}
// SAFETY: as above.
unsafe impl Sync for Callbacks {}

impl Watcher for Callbacks {
    fn progress(&self, Progress { fraction, time_left, .. }: Progress) -> ControlFlow<()> {
        let seconds_left = time_left.map_or(-1.0, |time| time.as_secs_f64());
        let goes_on = self.0.progress.is_none_or(|call| call(self.0.user, fraction, seconds_left));
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn message(&self, line: &dyn Display, is_warning: bool) {
        if let Some(call) = self.0.message {
            call(self.0.user, c_string(&line.to_string()).as_ptr(), is_warning);
        }
    }
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn residuum_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Allocates a line for each device: its name for `residuum_options`, a tab, and its model.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_devices(lines: Option<&mut MaybeUninit<*mut c_char>>) -> Status {
    let line = |device: residuum::Device| format!("{}\t{}\n", device.label(), device.name());
    give(lines, "lines", || {
        allocate_text(String::from_iter(session::devices().into_iter().map(line)))
    })
}

/// Opens a session. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_open(
    options: Option<&Options>,
    session: Option<&mut MaybeUninit<Option<Box<Session>>>>,
) -> Status {
    let open = || {
        let Some(options) = options else { return residuum::Session::open(&Default::default()) };
        // SAFETY: the header asks this of every pointer.
        let read = |pointer, name| unsafe { text(pointer, name) };
        let mut session = residuum::Session::open(&session::Options {
            device: read(options.device, "device")?.unwrap_or("auto").parse()?,
            engine: session::engine(read(options.engine, "engine")?.unwrap_or("auto"))?,
            dir: read(options.dir, "dir")?.map(Into::into),
            threads: (options.threads > 0).then_some(options.threads),
            device_memory: (options.device_memory > 0).then_some(options.device_memory),
            save_every: (options.save_every > 0).then(|| Duration::from_secs(options.save_every)),
            ..Default::default()
        })?;
        session.watch(Callbacks(Options { ..*options }));
        Ok(session)
    };
    create(session, || Ok(Session(open()?.into())))
}

/// Closes a session. It takes NULL.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_close(session: Option<Box<Session>>) {
    discard(session);
}

/// Drops an object, with no panic crossing the boundary.
pub fn discard<T>(object: Option<Box<T>>) {
    guard(move || {
        drop(object);
        Ok(())
    });
}
