//! Lets other programs go first.
#![allow(unsafe_code, reason = "the system's calls for priorities")]

use std::io;

/// Lowers the priority of the process, unless it is as low already. On Linux this reaches the calling
/// thread and those that it starts later.
#[cfg(unix)]
pub fn lower() -> io::Result<()> {
    /// Low enough to leave a desktop smooth, and high enough to keep a card fed under load.
    const NICENESS: libc::c_int = 10;
    // SAFETY: neither call takes a pointer, and 0 names the caller.
    let has_failed = unsafe {
        libc::getpriority(libc::PRIO_PROCESS, 0) < NICENESS
            && libc::setpriority(libc::PRIO_PROCESS, 0, NICENESS) != 0
    };
    if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Lowers the priority of the process, unless it is as low already.
#[cfg(windows)]
pub fn lower() -> io::Result<()> {
    use windows_sys::Win32::System::Threading::{
        BELOW_NORMAL_PRIORITY_CLASS, GetCurrentProcess, GetPriorityClass, IDLE_PRIORITY_CLASS,
        SetPriorityClass,
    };
    // SAFETY: the handle of the current process is always valid.
    let has_failed = unsafe {
        GetPriorityClass(GetCurrentProcess()) != IDLE_PRIORITY_CLASS
            && SetPriorityClass(GetCurrentProcess(), BELOW_NORMAL_PRIORITY_CLASS) == 0
    };
    if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
