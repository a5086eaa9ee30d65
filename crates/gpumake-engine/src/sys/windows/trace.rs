//! Tells a program that does its own work from a wrapper that starts another. What a wrapper starts
//! cannot be intercepted here, so its calls are not cached.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use windows_sys::Win32::System::Threading::DETACHED_PROCESS;

use super::job_object::JobObject;
pub use crate::sys::records::Traced;
use crate::{Command, Output};

/// Fails, without running anything.
pub fn run(
    _command: &Command,
    _intercept: impl FnMut(&Command) -> Option<Output> + Send,
) -> io::Result<Traced> {
    let message = "programs cannot be traced on Windows";
    Err(io::Error::new(io::ErrorKind::Unsupported, message))
}

/// Runs the binary `program` with `args`, and returns its status. Returns `None` for a wrapper: a
/// program that starts another.
pub fn status_unless_wrapper(program: &Path, args: &[&OsStr]) -> io::Result<Option<ExitStatus>> {
    let mut command = std::process::Command::new(program);
    command.args(args).stdin(Stdio::null());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    // A new console would be one more process in the job.
    let (job, mut child) = JobObject::start(&mut command, DETACHED_PROCESS)?;
    let status = child.wait()?;
    job.release()?;
    Ok((job.process_count()? == 1).then_some(status))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_starts_another_is_a_wrapper() {
        let status =
            |line| status_unless_wrapper("cmd.exe".as_ref(), &["/d", "/c", line].map(OsStr::new));
        assert_eq!(status("exit 3").unwrap().unwrap().code(), Some(3));
        assert_eq!(status("cmd.exe /c exit 3").unwrap(), None);
    }
}
