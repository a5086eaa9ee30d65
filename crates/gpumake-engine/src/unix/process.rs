//! Starts programs, measures them, and makes sure that they do not outlive gpumake.

#![allow(unsafe_code, reason = "the standard library has no wait4 or pdeathsig")]

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};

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

/// A program that has started. Its messages are held in memory, where a full disk cannot cut them.
pub(super) struct Child {
    pub(super) pid: Pid,
    pub(super) stdout: File,
    pub(super) stderr: File,
}

impl Child {
    pub(super) fn start(mut process: std::process::Command) -> io::Result<Self> {
        let capture = || memfd_create("gpumake", MemfdFlags::CLOEXEC).map(File::from);
        let (stdout, stderr) = (capture()?, capture()?);
        process
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe {
            process.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?));
        }
        let mut children = children();
        let pid = Pid::from_child(&process.spawn()?);
        children.push(pid);
        Ok(Self {
            pid,
            stdout,
            stderr,
        })
    }

    /// What it printed before it ended with `status`.
    pub(super) fn output(self, status: ExitStatus) -> io::Result<Output> {
        Ok(Output {
            status,
            stdout: read_all(&self.stdout)?,
            stderr: read_all(&self.stderr)?,
        })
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
    let child = Child::start(process).map_err(|source| Error::Start {
        program: command.program.clone(),
        source,
    })?;
    let (status, resources) = wait(child.pid)?;
    let output = child.output(status)?;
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

fn read_all(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
