//! Runs a program under `ptrace`, and intercepts the programs that it starts.

#![allow(
    unsafe_code,
    reason = "the standard library has no pre_exec hook that is safe"
)]

use std::collections::HashMap;
use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;

use super::super::capture::Capture;
use super::super::process::{self, Child};
use super::tracee::{self, Event, Tracee};
use crate::sys::records::Traced;
use crate::{Command, Output};

/// The system calls that a wrapper needs to wait for a child, read the rest of its script and exit.
/// Any other call after the compiler has started counts as further work.
const WAIT_AND_EXIT_CALLS: [libc::c_long; 16] = [
    libc::SYS_brk,
    libc::SYS_close,
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_getpid,
    libc::SYS_ioctl,
    libc::SYS_lseek,
    libc::SYS_munmap,
    libc::SYS_read,
    libc::SYS_restart_syscall,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sigaltstack,
    libc::SYS_wait4,
    libc::SYS_waitid,
];

/// Runs `command`, and calls `intercept` for each program that it starts. If `intercept` returns an
/// output, the program does not run, but appears to have given that output and status.
///
/// A program is offered only if this process could run it to the same effect: its standard streams
/// are not redirected, and it has the same mounts, limits and credentials.
///
/// It fails if the system forbids tracing, or if the command cannot work while it is traced. The
/// command may then have run in part.
pub fn run(
    command: &Command,
    intercept: impl FnMut(&Command) -> Option<Output> + Send,
) -> io::Result<Traced> {
    let (capture, streams) = Capture::new()?;
    // Linux ties tracees to a thread. A new thread waits only for its own children, and its exit
    // detaches any tracee that is left.
    std::thread::scope(|scope| {
        let tracer = std::thread::Builder::new()
            .spawn_scoped(scope, || trace(command, streams, intercept))?;
        let printed = capture.collect(|| tracer.is_finished());
        let (status, worked_afterwards) = tracer
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let [stdout, stderr] = printed?;
        Ok(Traced {
            output: Output {
                status,
                stdout,
                stderr,
                ..Output::default()
            },
            worked_afterwards,
        })
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Watch {
    /// Its parent has reported the fork, but it has not yet stopped for the first time.
    Starting,
    /// It has started no process, so it runs at full speed.
    Events,
    /// It has forked, or is a fork that has not called `exec`, so it stops at each system call.
    SystemCalls,
}

struct Tracer<F> {
    /// The standard output and error that the root process began with.
    streams: [PipeWriter; 2],
    intercept: F,
    watched: HashMap<Tracee, Watch>,
    has_intercepted: bool,
    worked_afterwards: bool,
}

/// Returns the status of `command`, and whether it did more work after an interception.
fn trace(
    command: &Command,
    streams: [PipeWriter; 2],
    intercept: impl FnMut(&Command) -> Option<Output>,
) -> io::Result<(ExitStatus, bool)> {
    let mut process = command.to_process();
    // SAFETY: the closure makes system calls, and neither allocates nor locks.
    unsafe { process.pre_exec(tracee::ask_to_be_traced) };
    process
        .stdout(streams[0].try_clone()?)
        .stderr(streams[1].try_clone()?);
    let root = Child::start(command, process)?;
    let mut tracer = Tracer {
        streams,
        intercept,
        watched: HashMap::new(),
        has_intercepted: false,
        worked_afterwards: false,
    };
    let status = tracer.follow().inspect_err(|_| {
        process::kill_tree(root.pid);
        tracer.watched.keys().for_each(|tracee| tracee.kill());
        // A process that was just forked is known only by its first stop.
        while let Ok((tracee, event)) = tracee::next_event() {
            if !matches!(event, Event::Ended(_)) {
                tracee.kill();
            }
        }
    })?;
    Ok((
        status,
        tracer.worked_afterwards || !tracer.watched.is_empty(),
    ))
}

impl<F: FnMut(&Command) -> Option<Output>> Tracer<F> {
    /// Follows the root process to its end. A daemon that it leaves behind goes on untraced.
    fn follow(&mut self) -> io::Result<ExitStatus> {
        let (root, first) = tracee::next_event()?;
        if let Event::Ended(status) = first {
            return Ok(status);
        }
        root.follow_descendants()?;
        root.check_privileges()?;
        self.resume(root, Watch::Events, 0);
        let mut root_status = None;
        loop {
            // A new process would stay stopped for ever unless its first stop is handled.
            let is_starting = |watch: &Watch| *watch == Watch::Starting;
            if let Some(status) = root_status.filter(|_| !self.watched.values().any(is_starting)) {
                return Ok(status);
            }
            let (tracee, event) = tracee::next_event()?;
            if let (Event::Ended(status), true) = (&event, tracee == root) {
                root_status = Some(*status);
            }
            self.handle(tracee, event)?;
        }
    }

    fn handle(&mut self, tracee: Tracee, event: Event) -> io::Result<()> {
        let watch = self
            .watched
            .get(&tracee)
            .copied()
            .unwrap_or(Watch::Starting);
        match event {
            Event::Ended(_) => drop(self.watched.remove(&tracee)),
            Event::Signal(_) if watch == Watch::Starting => {
                self.resume(tracee, Watch::SystemCalls, 0)
            }
            Event::Signal(signal) => self.resume(tracee, watch, signal),
            Event::Forked(child) => {
                // The child's own events may have come first, even its end.
                if child.is_alive() {
                    self.watched.entry(child).or_insert(Watch::Starting);
                }
                self.resume(tracee, Watch::SystemCalls, 0);
            }
            Event::SystemCall(Some(libc::SYS_ptrace)) => {
                return Err(io::Error::other("it traces programs itself"));
            }
            Event::SystemCall(number) => {
                let is_work = number.is_some_and(|number| !WAIT_AND_EXIT_CALLS.contains(&number));
                self.worked_afterwards |= self.has_intercepted && is_work;
                self.resume(tracee, watch, 0);
            }
            Event::Executed { formerly } => {
                self.watched.remove(&formerly);
                self.watched.insert(tracee, Watch::Events);
                tracee.check_privileges()?;
                self.offer(tracee)?;
                self.resume(tracee, Watch::Events, 0);
            }
        }
        Ok(())
    }

    fn offer(&mut self, tracee: Tracee) -> io::Result<()> {
        let streams = self.streams.each_ref();
        let Some(output) = (tracee.command(streams)).and_then(|command| (self.intercept)(&command))
        else {
            return Ok(());
        };
        // Another process that runs at full speed could do anything meanwhile.
        let is_unseen =
            |(other, watch): (&Tracee, &Watch)| *other != tracee && *watch == Watch::Events;
        self.worked_afterwards |= self.watched.iter().any(is_unseen);
        self.has_intercepted = true;
        for (mut stream, text) in streams.into_iter().zip([&output.stdout, &output.stderr]) {
            stream.write_all(text)?;
        }
        tracee.exit_with(output.exit_code())
    }

    fn resume(&mut self, tracee: Tracee, watch: Watch, signal: libc::c_int) {
        self.watched.insert(tracee, watch);
        tracee.resume(watch == Watch::SystemCalls, signal);
    }
}
