//! Catches the console's requests to end: Ctrl-C, Ctrl-Break, and the closing of its window.

#![allow(unsafe_code, reason = "the standard library has no console handler")]

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

use super::handle::check;

static IS_ASKED: (Mutex<bool>, Condvar) = (Mutex::new(false), Condvar::new());

static IS_LEFT_TO_CHILD: AtomicBool = AtomicBool::new(false);

/// Hands the requests to a waiting thread.
pub(crate) struct Termination;

impl Termination {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self)
    }

    /// From now on a request ends the process only through [`Self::wait`].
    pub(crate) fn catch(&self) -> io::Result<()> {
        // SAFETY: the handler is a function that may run on any thread at any time.
        check(unsafe { SetConsoleCtrlHandler(Some(handle), 1) })
    }

    /// Waits up to `timeout` for a request. If one comes, calls `clean_up` and exits as after Ctrl-C.
    pub(crate) fn wait(&self, timeout: Duration, clean_up: fn()) {
        let is_asked = IS_ASKED.0.lock().expect("no holder of this lock panics");
        let waited = IS_ASKED
            .1
            .wait_timeout_while(is_asked, timeout, |is_asked| !*is_asked);
        if waited.is_ok_and(|(is_asked, _)| *is_asked) {
            clean_up();
            std::process::exit(STATUS_CONTROL_C_EXIT);
        }
    }
}

/// Ignores the requests from now on. A child on the same console gets them too.
pub(super) fn leave_to_child() {
    IS_LEFT_TO_CHILD.store(true, Ordering::SeqCst);
    // Without the handler, Ctrl-C only ends the child sooner.
    let _ = Termination.catch();
}

/// The system runs this on a thread of its own, and may end the process once it returns.
extern "system" fn handle(_event: u32) -> i32 {
    if IS_LEFT_TO_CHILD.load(Ordering::SeqCst) {
        return 1;
    }
    *IS_ASKED.0.lock().expect("no holder of this lock panics") = true;
    IS_ASKED.1.notify_all();
    loop {
        std::thread::park();
    }
}
