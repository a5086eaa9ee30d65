//! Converts between exit statuses and the codes that a shell shows.

use std::os::windows::process::ExitStatusExt;
use std::process::ExitStatus;

/// The status of a program that exited with `code`.
pub(crate) fn from_code(code: u8) -> ExitStatus {
    ExitStatus::from_raw(code.into())
}

/// The exit code, or 1 if that takes more than a byte.
pub(crate) fn to_code(status: ExitStatus) -> u8 {
    (status.code().and_then(|code| u8::try_from(code).ok())).unwrap_or(1)
}
