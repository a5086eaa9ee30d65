//! Cleans up when the user or the system ends the process, as with Ctrl-C.

use std::sync::{Arc, Once};

use crate::lock::held_file;
use crate::sys::process;
use crate::sys::signals::Termination;
use crate::{budget, temporary};

/// Makes a termination signal kill all child processes, return the jobserver's tokens, and remove
/// all temporary files and locks before it ends this process.
///
/// The heartbeat thread waits for the signal between its beats, since hundreds of launchers can run
/// at once under a limit on threads. If that thread cannot start, signals keep their default effect.
pub fn clean_up_on_interrupt() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let install = || {
            let termination = Arc::new(Termination::new()?);
            let waiter = Arc::clone(&termination);
            held_file::start_heartbeat(move |timeout| waiter.wait(timeout, clean_up))?;
            termination.catch()
        };
        if let Err(error) = install() {
            log::warn!("an interrupt will leave temporary files behind: {error}");
        }
    });
}

fn clean_up() {
    process::kill_all();
    budget::return_all_tokens();
    temporary::remove_all();
    held_file::release_all();
}
