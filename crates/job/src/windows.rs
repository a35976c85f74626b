//! Saves when Windows closes the console, logs the user off or shuts down. It sends no signal then.
//!
//! Each notice is a call, and the process is ended as soon as that returns. So the call asks for a stop
//! and never returns, and the main thread exits once it has saved.
//!
//! A process that has loaded `user32.dll`, as every GPU driver does, hears of a logoff or a shutdown
//! only through a window. So it keeps a hidden one.
#![allow(unsafe_code, reason = "calls into Windows")]

use std::ptr::{null, null_mut};
use std::sync::Once;
use std::{io, thread};

use windows_sys::Win32::Foundation::{HWND, LPARAM, LRESULT, WPARAM};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Shutdown::ShutdownBlockReasonCreate;
use windows_sys::Win32::System::Threading::SetProcessShutdownParameters;
use windows_sys::Win32::UI::WindowsAndMessaging::{
    CreateWindowExW, DefWindowProcW, DispatchMessageW, GetMessageW, MSG, RegisterClassW, WM_CLOSE,
    WM_ENDSESSION, WNDCLASSW,
};
use windows_sys::core::{BOOL, w};

use crate::signals;

/// The first level for applications, so that the console's own process is still there.
const SHUT_DOWN_EARLY: u32 = 0x3FF;

/// From now on each of Windows's notices asks for a stop.
pub(crate) fn catch_notices() -> io::Result<()> {
    static WINDOW: Once = Once::new();
    // SAFETY: the handler is a function of this program, with the signature asked for.
    if unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) } == 0 {
        return Err(io::Error::last_os_error());
    }
    // Without a desktop, as in a service, there is no window, and the console's handler is enough.
    WINDOW.call_once(|| drop(thread::Builder::new().name("window".into()).spawn(keep_window)));
    Ok(())
}

fn stop_and_await_exit() -> ! {
    signals::request_stop();
    loop {
        thread::park();
    }
}

extern "system" fn on_console_event(event: u32) -> BOOL {
    match event {
        CTRL_C_EVENT | CTRL_BREAK_EVENT => signals::interrupt(),
        _ => stop_and_await_exit(),
    }
    1
}

/// A top-level window that is never shown. One for messages alone would get no notice.
fn keep_window() {
    let name = w!("Residuum");
    let class =
        WNDCLASSW { lpfnWndProc: Some(on_message), lpszClassName: name, ..Default::default() };
    let (mut message, none) = (MSG::default(), null_mut());
    // SAFETY: the name is a constant, and `class` and `message` outlive the calls that take them.
    unsafe {
        SetProcessShutdownParameters(SHUT_DOWN_EARLY, 0);
        RegisterClassW(&class);
        let window = CreateWindowExW(0, name, name, 0, 0, 0, 0, 0, none, none, none, null());
        while !window.is_null() && GetMessageW(&mut message, none, 0, 0) > 0 {
            DispatchMessageW(&message);
        }
    }
}

extern "system" fn on_message(
    window: HWND,
    message: u32,
    first: WPARAM,
    second: LPARAM,
) -> LRESULT {
    match message {
        // `first` is 0 if the user has called the shutdown off.
        WM_ENDSESSION if first != 0 => {
            // SAFETY: the window is this thread's, and the text is a constant.
            unsafe { ShutdownBlockReasonCreate(window, w!("Saving its work")) };
            stop_and_await_exit()
        }
        // `taskkill` without /F sends this.
        WM_CLOSE => {
            signals::request_stop();
            0
        }
        // SAFETY: the arguments are those that Windows passed.
        _ => unsafe { DefWindowProcW(window, message, first, second) },
    }
}
