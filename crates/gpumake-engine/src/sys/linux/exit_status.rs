//! Converts between exit statuses and the codes that a shell shows.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// The status of a program that exited with `code`.
pub(crate) fn from_code(code: u8) -> ExitStatus {
    ExitStatus::from_raw(i32::from(code) << 8)
}

/// The exit code, or 128 plus the number of the signal that killed the program.
pub(crate) fn to_code(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
