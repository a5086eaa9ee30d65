//! What this process does with a signal.

#![allow(unsafe_code, reason = "the standard library has no sigaction")]

/// Whether `signal` is ignored, as `nohup` leaves SIGHUP.
pub fn is_signal_ignored(signal: i32) -> bool {
    // SAFETY: sigaction is a struct of integers and an optional function, for which zero is valid.
    let mut current: libc::sigaction = unsafe { std::mem::zeroed() };
    // SAFETY: a null action changes nothing, and `current` outlives the call.
    let status = unsafe { libc::sigaction(signal, std::ptr::null(), &mut current) };
    status == 0 && current.sa_sigaction == libc::SIG_IGN
}
