//! Starts programs, measures them, and makes sure that they do not outlive gpumake.

#![allow(unsafe_code, reason = "the standard library has no wait4 or pdeathsig")]

use std::io::{self, PipeWriter};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, getrlimit, kill_process,
    set_parent_process_death_signal, setrlimit, waitid,
};

use super::capture::Capture;
use crate::config::NESTED_VARIABLE;
use crate::{Command, Error, Output, Result};

static CHILDREN: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// What a program and its own children used.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub(crate) elapsed: Duration,
    pub(crate) cpu: Duration,
    pub(crate) peak_memory: u64,
}

/// A program that has started, and that [`end_all`] knows of.
pub(super) struct Child {
    pub(super) pid: Pid,
}

impl Child {
    /// Starts `process`, which was made from `command`, with these as its standard output and error.
    pub(super) fn start(
        command: &Command,
        mut process: std::process::Command,
        [stdout, stderr]: [PipeWriter; 2],
    ) -> io::Result<Self> {
        process.stdout(stdout).stderr(stderr);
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

    fn has_ended(&self) -> bool {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(waitid(WaitId::Pid(self.pid), peek), Ok(None))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        children().retain(|child| *child != self.pid);
    }
}

/// Runs `command` to its end.
pub(crate) fn run(command: &Command) -> Result<(Output, Usage)> {
    let mut process = command.to_process();
    process.env(NESTED_VARIABLE, "1");
    let started = Instant::now();
    let (capture, streams) = Capture::new()?;
    let child = Child::start(command, process, streams).map_err(|source| Error::Start {
        program: command.program.clone(),
        source,
    })?;
    let printed = capture.collect(|| child.has_ended());
    let (status, resources) = wait(child.pid)?;
    let [stdout, stderr] = printed?;
    let output = Output {
        status,
        stdout,
        stderr,
    };
    let usage = Usage {
        elapsed: started.elapsed(),
        cpu: duration(resources.ru_utime) + duration(resources.ru_stime),
        peak_memory: u64::try_from(resources.ru_maxrss).unwrap_or(0) * 1024,
    };
    Ok((output, usage))
}

/// Whether the system killed the program outright, or a shell says so of its child.
pub(crate) fn was_killed(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGKILL) || status.code() == Some(128 + libc::SIGKILL)
}

/// Ends every running program with its descendants. No program starts or is reported afterwards.
pub(crate) fn end_all() {
    let children = children();
    children.iter().copied().for_each(end_tree);
    std::mem::forget(children);
}

/// Makes the jobserver of a parent make or Cargo ours, if there is one.
pub(crate) fn inherited_jobserver() -> Option<jobserver::Client> {
    // SAFETY: the descriptors are checked to be pipes, and are duplicated rather than taken over.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}

pub(super) fn end_tree(pid: Pid) {
    // Stopped first, so that it starts nothing more and does not report its children's end.
    let _ = kill_process(pid, Signal::STOP);
    let raw = pid.as_raw_nonzero();
    let listed = std::fs::read_to_string(format!("/proc/{raw}/task/{raw}/children"));
    (listed.unwrap_or_default().split_whitespace())
        .filter_map(|child| Pid::from_raw(child.parse().ok()?))
        .for_each(end_tree);
    let _ = kill_process(pid, Signal::KILL);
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
