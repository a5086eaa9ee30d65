//! Starts programs, measures them, and makes sure that they do not outlive gpumake.

#![allow(unsafe_code, reason = "the standard library has no wait4 or pdeathsig")]

use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{
    Pid, PidfdFlags, Resource, Rlimit, Signal, WaitId, WaitIdOptions, getrlimit, kill_process,
    kill_process_group, pidfd_open, set_parent_process_death_signal, setrlimit, waitid,
};

use super::capture::{Capture, POLL_INTERVAL};
use crate::config::NESTED_VARIABLE;
pub(crate) use crate::sys::records::Usage;
use crate::{Command, Ended, Error, Output, Result};

/// Every child that is running: compilers, their wrappers, tests and tasks.
static CHILDREN: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// A running program, listed for [`kill_all`] until this is dropped.
pub(super) struct Child {
    pub(super) pid: Pid,
}

impl Child {
    /// Starts `process`, which was made from `command`.
    pub(super) fn start(command: &Command, mut process: std::process::Command) -> io::Result<Self> {
        let stack = command.stack_limit.map(|current| Rlimit {
            current: Some(current),
            ..getrlimit(Resource::Stack)
        });
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            process.pre_exec(move || {
                stack.map_or(Ok(()), |stack| setrlimit(Resource::Stack, stack))?;
                Ok(set_parent_process_death_signal(Some(Signal::TERM))?)
            });
        }
        let mut children = children();
        let pid = Pid::from_child(&process.spawn()?);
        children.push(pid);
        Ok(Self { pid })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        children().retain(|child| *child != self.pid);
    }
}

/// Runs `command`, and captures what it prints. It is stopped once `goes_on`, which is told how
/// long it has run, says no.
pub(crate) fn run(
    command: &Command,
    goes_on: &mut dyn FnMut(Duration) -> bool,
) -> Result<(Ended, Usage)> {
    let started = Instant::now();
    let (capture, [stdout, stderr]) = Capture::new()?;
    let mut process = command.to_process();
    process
        .env(NESTED_VARIABLE, "1")
        .stdout(stdout)
        .stderr(stderr);
    let child = Child::start(command, process).map_err(|source| Error::Start {
        program: command.program.clone(),
        source,
    })?;
    let mut is_stopped = false;
    let printed = capture.collect(|| {
        let has_ended = has_ended(child.pid);
        is_stopped = !has_ended && !goes_on(started.elapsed());
        has_ended || is_stopped
    });
    if is_stopped {
        kill_tree(child.pid);
    }
    let (status, resources) = wait(child.pid)?;
    let [stdout, stderr] = printed?;
    let output = Output {
        status,
        stdout,
        stderr,
        ..Output::default()
    };
    let usage = Usage {
        elapsed: started.elapsed(),
        cpu: duration(resources.ru_utime) + duration(resources.ru_stime),
        peak_memory: u64::try_from(resources.ru_maxrss).unwrap_or(0) * 1024,
    };
    Ok(match is_stopped {
        true => (Ended::Stopped(output), usage),
        false => (Ended::Exited(output), usage),
    })
}

/// The language of a child's messages, as far as no variable decides it. Here they all do.
pub fn message_locale() -> Option<String> {
    None
}

/// Runs `command` with no input, and then kills whatever it left running. Its output goes to `log`,
/// or else to this process's own. Returns `None` if it was killed at its time `limit`.
pub fn run_in_group(
    command: &Command,
    log: Option<&File>,
    limit: Option<Duration>,
) -> io::Result<Option<ExitStatus>> {
    let mut process = command.to_process();
    process.stdin(Stdio::null()).process_group(0);
    if let Some(log) = log {
        process.stdout(log.try_clone()?).stderr(log.try_clone()?);
    }
    let (started, child) = (Instant::now(), Child::start(command, process)?);
    // Before Linux 5.3 there is no pidfd, and `poll` only sleeps.
    let pidfd = pidfd_open(child.pid, PidfdFlags::empty()).ok();
    let mut exit = pidfd.as_ref().map(|fd| PollFd::new(fd, PollFlags::IN));
    while !has_ended(child.pid) && limit.is_none_or(|limit| started.elapsed() < limit) {
        let _ = poll(exit.as_mut_slice(), Some(&POLL_INTERVAL));
    }
    let is_in_time = has_ended(child.pid);
    kill_tree(child.pid);
    let (status, _) = wait(child.pid)?;
    Ok(is_in_time.then_some(status))
}

/// Replaces this process with `command`, which thus gets its signals and gives its exit status.
/// Returns only if the program cannot start.
pub fn replace_process(command: &mut std::process::Command) -> io::Error {
    command.exec()
}

/// Has this process asked to end when its parent does, however that ends.
pub fn end_with_parent() -> io::Result<()> {
    Ok(set_parent_process_death_signal(Some(Signal::TERM))?)
}

/// Asks another gpumake to end, so that it can clean up.
pub fn ask_to_end(child: &mut std::process::Child) -> io::Result<()> {
    Ok(kill_process(Pid::from_child(child), Signal::TERM)?)
}

/// Whether a program was ended by a fault or a signal, and so gave no status of its own.
pub fn has_crashed(status: ExitStatus) -> bool {
    status.code().is_none()
}

/// Whether the program died of SIGKILL, or is a shell that reports this of its child.
pub(crate) fn was_killed(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGKILL) || status.code() == Some(128 + libc::SIGKILL)
}

/// Kills every child with its descendants, for a process that is about to exit. The list stays
/// locked, so no thread starts another program or reports the death of one.
pub(crate) fn kill_all() {
    let children = children();
    children.iter().copied().for_each(kill_tree);
    std::mem::forget(children);
}

/// The jobserver of a parent make or Cargo, if there is one.
pub(crate) fn inherited_jobserver() -> Option<jobserver::Client> {
    // SAFETY: the descriptors are checked to be pipes, and are duplicated rather than taken over.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}

/// Kills a child, its descendants, and the process group that it leads, if it leads one.
pub(super) fn kill_tree(pid: Pid) {
    // It is stopped first, so that it neither forks again nor reports its children's death.
    let _ = kill_process(pid, Signal::STOP);
    let raw = pid.as_raw_nonzero();
    let listed = std::fs::read_to_string(format!("/proc/{raw}/task/{raw}/children"));
    (listed.unwrap_or_default().split_whitespace())
        .filter_map(|child| Pid::from_raw(child.parse().ok()?))
        .for_each(kill_tree);
    let _ = kill_process_group(pid, Signal::KILL);
    let _ = kill_process(pid, Signal::KILL);
}

/// Whether a child has exited. It is not reaped.
pub(super) fn has_ended(pid: Pid) -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(waitid(WaitId::Pid(pid), peek), Ok(None))
}

fn children() -> MutexGuard<'static, Vec<Pid>> {
    CHILDREN.lock().expect("no holder of this lock panics")
}

fn wait(pid: Pid) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: rusage is a struct of integers, for which zero is valid.
    let mut resources: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to locals that outlive the call.
    while unsafe { libc::wait4(pid.as_raw_nonzero().get(), &mut status, 0, &mut resources) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok((ExitStatus::from_raw(status), resources))
}

fn duration(time: libc::timeval) -> Duration {
    Duration::from_secs(time.tv_sec.unsigned_abs())
        + Duration::from_micros(time.tv_usec.unsigned_abs())
}
