//! Catches the signals that ask a process to end.

#![allow(unsafe_code, reason = "the standard library has no sigaction")]

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::{flag, low_level};

/// Hands termination signals to a waiting thread.
pub(crate) struct Termination {
    /// The number of the signal that was caught, or zero.
    caught: Arc<AtomicUsize>,
    /// A socket pair on which the signal handler wakes the waiting thread.
    wake_up: (UnixStream, UnixStream),
}

impl Termination {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self {
            caught: Arc::default(),
            wake_up: UnixStream::pair()?,
        })
    }

    /// From now on a signal ends the process only through [`Self::wait`].
    pub(crate) fn catch(&self) -> io::Result<()> {
        // `nohup`, and a shell that starts a background job, rely on an ignored signal staying so.
        let signals = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter();
        for signal in signals.filter(|signal| !is_ignored(*signal)) {
            flag::register_usize(signal, Arc::clone(&self.caught), signal as usize)?;
            low_level::pipe::register(signal, self.wake_up.1.try_clone()?)?;
        }
        Ok(())
    }

    /// Waits up to `timeout` for a signal. If one comes, calls `clean_up` and dies of that signal.
    pub(crate) fn wait(&self, timeout: Duration, clean_up: fn()) {
        let mut socket = &self.wake_up.0;
        let _ = (socket.set_read_timeout(Some(timeout))).and_then(|()| socket.read(&mut [0]));
        let signal = self.caught.load(Ordering::SeqCst);
        if signal != 0 {
            clean_up();
            let _ = low_level::emulate_default_handler(signal as i32);
        }
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: sigaction is a struct of integers and an optional function, for which zero is valid.
    let mut current: libc::sigaction = unsafe { std::mem::zeroed() };
    // SAFETY: a null action changes nothing, and `current` outlives the call.
    let status = unsafe { libc::sigaction(signal, std::ptr::null(), &mut current) };
    status == 0 && current.sa_sigaction == libc::SIG_IGN
}
