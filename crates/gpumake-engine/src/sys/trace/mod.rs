//! Watches which programs a program starts, and stands in for some of them.
//!
//! This is how a compiler's wrapper is understood without reading it: it runs as it always does,
//! under `ptrace`, and its call of the real compiler is answered by the caller.

#![allow(
    unsafe_code,
    reason = "the standard library has no pre_exec hook that is safe"
)]

mod alone;
mod tracee;

use std::collections::HashMap;
use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;

use super::capture::Capture;
use super::process::{self, Child};
use crate::{Command, Output};
pub use alone::run_alone;
use tracee::{Event, Tracee};

/// The system calls with which a process waits for a child, reads the rest of its script and ends.
const WINDING_UP: [libc::c_long; 16] = [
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

/// How a traced program ended.
#[derive(Debug)]
pub struct Traced {
    /// Its status, and its messages with those of the stand-ins.
    pub output: Output,
    /// Whether it did anything but wait and exit once a stand-in had begun.
    pub worked_afterwards: bool,
}

/// Runs `command`, and offers `stand_in` each program that it starts. If that gives an output, the
/// program prints it and exits, without running. A program is offered only if this process could
/// run it to the same effect: its input and messages are not redirected, and it has our view of the files.
///
/// It fails if the system forbids tracing, or if the command cannot work while it is traced. The
/// command may then have run in part.
pub fn run(
    command: &Command,
    stand_in: impl FnMut(&Command) -> Option<Output> + Send,
) -> io::Result<Traced> {
    let (capture, streams) = Capture::new()?;
    // A tracer is a thread. It waits for its own children alone, and lets go of any at its end.
    std::thread::scope(|scope| {
        let tracer = std::thread::Builder::new()
            .spawn_scoped(scope, || trace(command, streams, stand_in))?;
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
            },
            worked_afterwards,
        })
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Watch {
    /// It is known from its parent, and has yet to stop for the first time.
    Unborn,
    /// It has started no process, so it runs at full speed.
    Events,
    /// It is a parent, or a copy of one, so each of its system calls is seen.
    SystemCalls,
}

struct Tracer<F> {
    /// The standard output and error that the root process began with.
    streams: [PipeWriter; 2],
    stand_in: F,
    watched: HashMap<Tracee, Watch>,
    has_stood_in: bool,
    worked_afterwards: bool,
}

/// Gives the status of `command`, and whether it worked after a stand-in.
fn trace(
    command: &Command,
    streams: [PipeWriter; 2],
    stand_in: impl FnMut(&Command) -> Option<Output>,
) -> io::Result<(ExitStatus, bool)> {
    let mut process = command.to_process();
    // SAFETY: the closure makes system calls, and neither allocates nor locks.
    unsafe { process.pre_exec(tracee::ask_to_be_traced) };
    let root = Child::start(
        command,
        process,
        [streams[0].try_clone()?, streams[1].try_clone()?],
    )?;
    let mut tracer = Tracer {
        streams,
        stand_in,
        watched: HashMap::new(),
        has_stood_in: false,
        worked_afterwards: false,
    };
    let status = tracer.follow().inspect_err(|_| {
        process::end_tree(root.pid);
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
            // A process whose first stop is not taken would stay stopped for ever.
            let is_unborn = |watch: &Watch| *watch == Watch::Unborn;
            if let Some(status) = root_status.filter(|_| !self.watched.values().any(is_unborn)) {
                return Ok(status);
            }
            let (tracee, event) = tracee::next_event()?;
            if let (Event::Ended(status), true) = (&event, tracee == root) {
                root_status = Some(*status);
            }
            self.take(tracee, event)?;
        }
    }

    fn take(&mut self, tracee: Tracee, event: Event) -> io::Result<()> {
        let watch = self.watched.get(&tracee).copied().unwrap_or(Watch::Unborn);
        match event {
            Event::Ended(_) => drop(self.watched.remove(&tracee)),
            Event::Signal(_) if watch == Watch::Unborn => {
                self.resume(tracee, Watch::SystemCalls, 0)
            }
            Event::Signal(signal) => self.resume(tracee, watch, signal),
            Event::Forked(child) => {
                // The child's own events may have come first, even its end.
                if child.is_alive() {
                    self.watched.entry(child).or_insert(Watch::Unborn);
                }
                self.resume(tracee, Watch::SystemCalls, 0);
            }
            Event::SystemCall(Some(libc::SYS_ptrace)) => {
                return Err(io::Error::other("it traces programs itself"));
            }
            Event::SystemCall(number) => {
                let is_work = number.is_some_and(|number| !WINDING_UP.contains(&number));
                self.worked_afterwards |= self.has_stood_in && is_work;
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
        let Some(output) = (tracee.command(streams)).and_then(|command| (self.stand_in)(&command))
        else {
            return Ok(());
        };
        // What another process does meanwhile is unseen, unless its system calls are watched.
        let is_unseen =
            |(other, watch): (&Tracee, &Watch)| *other != tracee && *watch == Watch::Events;
        self.worked_afterwards |= self.watched.iter().any(is_unseen);
        self.has_stood_in = true;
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
