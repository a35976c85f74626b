//! How a call ends: a code, a message, and never a panic.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use residuum::session::{ErrorKind, Result};

/// How a call ended.
#[repr(C)]
#[allow(clippy::enum_variant_names, reason = "C has one namespace")]
pub enum Status {
    /// It is done.
    ResiduumOk = 0,
    /// A device, the disk or the system failed.
    ResiduumFailed = 1,
    /// The request is at fault, so repeating it cannot help.
    ResiduumInvalid = 2,
    /// The request needs more memory than the host or the device has.
    ResiduumTooLarge = 3,
    /// The progress function stopped it. A test, search or count was saved, and the same call goes on.
    ResiduumStopped = 4,
    /// A proof does not hold.
    ResiduumInvalidProof = 5,
    /// The library has a bug. The session or ring refuses all further work.
    ResiduumBug = 6,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failed call failed. The text lasts until its next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported function.
pub fn guard(body: impl FnOnce() -> Result<()>) -> Status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return Status::ResiduumOk,
        Ok(Err(error)) => (status_of(error.kind()), error.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            (Status::ResiduumBug, format!("a bug in Residuum: {text}"))
        }
    };
    // A thread that is ending has nowhere to keep it.
    let _ = MESSAGE.try_with(|kept| kept.replace(c_string(&message)));
    status
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

fn status_of(kind: ErrorKind) -> Status {
    match kind {
        ErrorKind::Failed => Status::ResiduumFailed,
        ErrorKind::Invalid => Status::ResiduumInvalid,
        ErrorKind::TooLarge => Status::ResiduumTooLarge,
        ErrorKind::Stopped => Status::ResiduumStopped,
        ErrorKind::InvalidProof => Status::ResiduumInvalidProof,
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_code_and_a_message() {
        assert!(matches!(guard(|| panic!("at\0{}", 7)), Status::ResiduumBug));
        // SAFETY: nothing else has failed on this thread since.
        let message = unsafe { CStr::from_ptr(residuum_error()) };
        assert_eq!(message, c"a bug in Residuum: at\\07");
    }
}
