//! Starts programs, measures them, and makes sure that they do not outlive gpumake.

#![allow(
    unsafe_code,
    reason = "the standard library cannot wait with a time limit"
)]

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{STATUS_COMMITMENT_LIMIT, STATUS_NO_MEMORY, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

use super::capture::Capture;
use super::job_object::JobObject;
use super::process_table::{self, ProcessInfo};
use super::signals;
use crate::config::NESTED_VARIABLE;
pub(crate) use crate::sys::records::Usage;
use crate::{Command, Ended, Error, Output, Result};

/// How often a running program's pipes are read.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The jobs of all running children: compilers, tests and tasks.
static CHILDREN: Mutex<Vec<Arc<JobObject>>> = Mutex::new(Vec::new());

/// A running program, listed for [`kill_all`] until this is dropped.
struct Child {
    process: std::process::Child,
    job: Arc<JobObject>,
}

impl Child {
    fn start(mut command: std::process::Command) -> io::Result<Self> {
        let mut children = children();
        let (job, process) = JobObject::start(&mut command, 0)?;
        let job = Arc::new(job);
        children.push(job.clone());
        Ok(Self { process, job })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        children().retain(|job| !Arc::ptr_eq(job, &self.job));
    }
}

/// Runs `command`, and captures what it prints. It is stopped once `goes_on`, which is told how
/// long it has run, says no.
pub(crate) fn run(
    command: &Command,
    goes_on: &mut dyn FnMut(Duration) -> bool,
) -> Result<(Ended, Usage)> {
    let started = Instant::now();
    let ((mut stdout, to_stdout), (mut stderr, to_stderr)) = (Capture::new()?, Capture::new()?);
    let mut process = command.to_process();
    process.env(NESTED_VARIABLE, "1");
    process.stdout(to_stdout).stderr(to_stderr);
    let mut child = Child::start(process).map_err(|source| Error::Start {
        program: command.program.clone(),
        source,
    })?;
    let mut pause = POLL_INTERVAL;
    let is_stopped = loop {
        // The exit is checked before the read, so the last read gets everything.
        let has_ended = ends_within(&child.process, Some(pause));
        let is_printing = stdout.drain()? | stderr.drain()?;
        if has_ended || !goes_on(started.elapsed()) {
            break !has_ended;
        }
        pause = if is_printing {
            Duration::ZERO
        } else {
            POLL_INTERVAL
        };
    };
    match is_stopped {
        true => child.job.kill(),
        false => child.job.release()?,
    }
    let output = Output {
        status: child.process.wait()?,
        stdout: stdout.text,
        stderr: stderr.text,
        ..Output::default()
    };
    let usage = Usage {
        elapsed: started.elapsed(),
        cpu: child.job.cpu_time()?,
        peak_memory: child.job.peak_memory()?,
    };
    Ok(match is_stopped {
        true => (Ended::Stopped(output), usage),
        false => (Ended::Exited(output), usage),
    })
}

/// Runs `command` with no input, and then kills whatever it left running. Its output goes to `log`,
/// or else to this process's own. Returns `None` if it was killed at its time `limit`.
pub fn run_in_group(
    command: &Command,
    log: Option<&File>,
    limit: Option<Duration>,
) -> io::Result<Option<ExitStatus>> {
    let mut process = command.to_process();
    process.stdin(Stdio::null());
    if let Some(log) = log {
        process.stdout(log.try_clone()?).stderr(log.try_clone()?);
    }
    let mut child = Child::start(process)?;
    let is_in_time = ends_within(&child.process, limit);
    child.job.kill();
    Ok(is_in_time.then_some(child.process.wait()?))
}

/// Runs `command` as if it had replaced this process: Ctrl-C is its own to handle, and its exit
/// status becomes this one's. Returns only if the program cannot start.
pub fn replace_process(command: &mut std::process::Command) -> io::Error {
    signals::leave_to_child();
    let run = JobObject::start(command, 0).and_then(|(job, mut child)| {
        let status = child.wait()?;
        job.release().map(|()| status)
    });
    match run {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// Has this process end when its parent does, however that ends.
pub fn end_with_parent() -> io::Result<()> {
    let own = ProcessInfo::current().ok_or_else(io::Error::last_os_error)?;
    let parent = process_table::open(own.parent)?;
    let watch = move || {
        ends_within(&parent, None);
        std::process::exit(1);
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// Ends another gpumake, and with it its children. Ctrl-C cannot be sent to one process alone, so it
/// has no chance to remove its temporary files.
pub fn ask_to_end(child: &mut std::process::Child) -> io::Result<()> {
    child.kill()
}

/// Whether a program was ended by an exception, whose code is then its status.
pub fn has_crashed(status: ExitStatus) -> bool {
    status
        .code()
        .is_none_or(|code| code.cast_unsigned() >> 28 == 0xC)
}

/// Whether the system ended the program for lack of memory.
pub(crate) fn was_killed(status: ExitStatus) -> bool {
    matches!(
        status.code(),
        Some(STATUS_NO_MEMORY | STATUS_COMMITMENT_LIMIT)
    )
}

/// Kills every child with its descendants, for a process that is about to exit. The list stays
/// locked, so no thread starts another program or reports the death of one.
pub(crate) fn kill_all() {
    let children = children();
    children.iter().for_each(|job| job.kill());
    std::mem::forget(children);
}

/// The jobserver of a parent make or Cargo, if there is one.
pub(crate) fn inherited_jobserver() -> Option<jobserver::Client> {
    // SAFETY: here a jobserver is a semaphore that is opened by its name.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}

fn ends_within(process: &impl AsRawHandle, limit: Option<Duration>) -> bool {
    let milliseconds = limit.and_then(|limit| u32::try_from(limit.as_millis()).ok());
    // SAFETY: the handle is open.
    unsafe {
        WaitForSingleObject(process.as_raw_handle(), milliseconds.unwrap_or(INFINITE))
            != WAIT_TIMEOUT
    }
}

fn children() -> MutexGuard<'static, Vec<Arc<JobObject>>> {
    CHILDREN.lock().expect("no holder of this lock panics")
}

/// The language and the code page of a child's messages, as far as no variable decides them.
pub fn message_locale() -> Option<String> {
    windows_link::link!("kernel32.dll" "system" fn GetUserDefaultUILanguage() -> u16);
    windows_link::link!("kernel32.dll" "system" fn GetConsoleOutputCP() -> u32);
    // SAFETY: neither function takes an argument.
    let (language, code_page) = unsafe { (GetUserDefaultUILanguage(), GetConsoleOutputCP()) };
    Some(format!("language {language}, code page {code_page}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(line: &str) -> Command {
        Command::new("cmd.exe", std::env::temp_dir()).args(["/d", "/c", line])
    }

    #[test]
    fn both_streams_and_the_status_are_kept() {
        let (output, _) = run(&shell("echo one& echo two>&2& exit 3"), &mut |_| true).unwrap();
        let Ended::Exited(output) = output else {
            panic!("nothing stops it");
        };
        assert_eq!(
            (&*output.stdout, &*output.stderr),
            (&b"one\r\n"[..], &b"two\r\n"[..])
        );
        assert_eq!(output.exit_code(), 3);
        assert!(!has_crashed(output.status));
    }

    #[test]
    fn an_endless_program_is_stopped() {
        let endless = shell("for /l %i in (1,1,2000000000) do @rem");
        assert!(matches!(
            run(&endless, &mut |_| false),
            Ok((Ended::Stopped(_), _))
        ));
        let limit = Some(Duration::from_millis(50));
        assert_eq!(run_in_group(&endless, None, limit).unwrap(), None);
    }

    #[test]
    fn a_job_ends_its_program_when_its_owner_lets_go() {
        let mut waiting = Command::new("cmd.exe", std::env::temp_dir()).to_process();
        waiting.stdin(Stdio::piped()).stdout(Stdio::null());
        let (job, child) = JobObject::start(&mut waiting, 0).unwrap();
        assert!(!ProcessInfo::of(child.id()).unwrap().has_exited);
        drop(job);
        assert!(ends_within(&child, Some(Duration::from_secs(120))));
        assert!(ProcessInfo::of(child.id()).unwrap().has_exited);
    }
}
