//! One traced thread, as `ptrace` and `/proc` show it.

#![allow(unsafe_code, reason = "the standard library has no ptrace")]

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeWriter};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use libc::{c_int, c_long};

use crate::sys::files::is_same_file;
use crate::{Command, search};

/// The lines of `/proc/PID/status` that decide what a process may read, and how it makes files.
const CREDENTIALS: [&str; 4] = ["Umask:", "Uid:", "Gid:", "Groups:"];

/// The line of `/proc/PID/limits` that a [`Command`] carries.
const STACK_LIMIT: &str = "Max stack size";

/// Paths that name a different file in each process.
const PER_PROCESS_FILES: [&str; 3] = ["/dev/fd/", "/dev/stdin", "/proc/self/"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tracee(libc::pid_t);

/// Why a thread stopped or ended.
pub(super) enum Event {
    Ended(ExitStatus),
    Signal(c_int),
    Forked(Tracee),
    /// It has loaded a program, which has yet to run. A thread that does so takes its process's id.
    Executed {
        formerly: Tracee,
    },
    /// It enters the system call with this number, or leaves one.
    SystemCall(Option<c_long>),
}

/// Makes the parent thread this process's tracer. Signals stay blocked until the tracer unblocks
/// them: a signal before `exec` would stop this process while its parent still waits for the `exec`.
pub(super) fn ask_to_be_traced() -> io::Result<()> {
    // SAFETY: the set is a local that is filled before it is read, and the request has no arguments.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&mut signals);
        libc::sigdelset(&mut signals, libc::SIGTRAP);
        libc::sigprocmask(libc::SIG_SETMASK, &signals, std::ptr::null_mut());
        checked(libc::ptrace(libc::PTRACE_TRACEME, 0, 0_usize, 0_usize))
    }
}

/// Waits for any child or tracee of this thread.
pub(super) fn next_event() -> io::Result<(Tracee, Event)> {
    let mut status = 0;
    let tracee = loop {
        // SAFETY: the pointer is to a local that outlives the call.
        let id = unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD) };
        match checked(id.into()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            waited => break waited.map(|()| Tracee(id))?,
        }
    };
    let event = match (libc::WSTOPSIG(status), status >> 16) {
        _ if !libc::WIFSTOPPED(status) => Event::Ended(ExitStatus::from_raw(status)),
        (signal, 0) if signal == libc::SIGTRAP | 0x80 => Event::SystemCall(tracee.system_call()),
        (signal, 0) => Event::Signal(signal),
        (_, libc::PTRACE_EVENT_EXEC) => Event::Executed {
            formerly: tracee.subject_of_event(),
        },
        _ => Event::Forked(tracee.subject_of_event()),
    };
    Ok((tracee, event))
}

impl Tracee {
    /// Makes this stopped process and its descendants report each `fork` and `exec`, and unblocks
    /// its signals.
    pub(super) fn follow_descendants(self) -> io::Result<()> {
        exit_code(0).ok_or_else(|| io::Error::other("this processor is not supported"))?;
        self.registers()?;
        let (request, blocked) = (libc::PTRACE_SETSIGMASK, 0_u64);
        // SAFETY: the kernel reads that many bytes of a local that outlives the call.
        checked(unsafe {
            libc::ptrace(request, self.0, size_of_val(&blocked), &raw const blocked)
        })?;
        let options = libc::PTRACE_O_TRACESYSGOOD
            | libc::PTRACE_O_TRACEEXEC
            | libc::PTRACE_O_TRACEFORK
            | libc::PTRACE_O_TRACEVFORK
            | libc::PTRACE_O_TRACECLONE;
        // SAFETY: this request takes a number.
        checked(unsafe { libc::ptrace(libc::PTRACE_SETOPTIONS, self.0, 0_usize, options as usize) })
    }

    /// Resumes the thread, delivering `signal` unless that is zero. If the thread has been killed
    /// meanwhile, its next event says so.
    pub(super) fn resume(self, to_system_call: bool, signal: c_int) {
        let request = if to_system_call {
            libc::PTRACE_SYSCALL
        } else {
            libc::PTRACE_CONT
        };
        // SAFETY: these requests take a number.
        unsafe { libc::ptrace(request, self.0, 0_usize, signal as usize) };
    }

    pub(super) fn kill(self) {
        // SAFETY: it takes two numbers. A tracee keeps its id until its tracer has seen it end.
        unsafe { libc::kill(self.0, libc::SIGKILL) };
    }

    pub(super) fn is_alive(self) -> bool {
        self.file("exe").read_link().is_ok()
    }

    /// Fails for a set-user-id program, to which the kernel gives no privileges while it is traced.
    pub(super) fn check_privileges(self) -> io::Result<()> {
        let gains = |file: std::fs::Metadata| file.mode() & (libc::S_ISUID | libc::S_ISGID) != 0;
        match self.file("exe").metadata().map(gains) {
            Ok(false) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            _ => Err(io::Error::other("it runs a program with privileges")),
        }
    }

    /// The command that the process has just executed, if this process could run it to the same
    /// effect. It must have our standard input, and these pipes as its output and error.
    pub(super) fn command(self, [stdout, stderr]: [&PipeWriter; 2]) -> Option<Command> {
        let of_stream = |pipe: &PipeWriter| format!("/proc/self/fd/{}", pipe.as_raw_fd());
        let streams = [
            "/proc/self/fd/0".to_owned(),
            of_stream(stdout),
            of_stream(stderr),
        ];
        let has_streams = (["fd/0", "fd/1", "fd/2"].into_iter().zip(streams))
            .all(|(name, stream)| is_same_file(&self.file(name), stream.as_ref()));
        let ours = execution_context(Path::new("/proc/self"))?;
        if !has_streams || execution_context(&self.file(""))? != ours || !self.is_native() {
            return None;
        }
        let names_per_process_file = |arg: &OsString| {
            PER_PROCESS_FILES
                .iter()
                .any(|start| search::contains(arg.as_bytes(), start))
        };
        let args = self
            .strings("cmdline")
            .filter(|args| !args.iter().any(names_per_process_file))?;
        let mut args = args.into_iter();
        let mut command = Command::new(args.next()?, self.file("cwd").read_link().ok()?).args(args);
        command.inherits_variables = false;
        command.stack_limit = self.stack_limit();
        for entry in self.strings("environ")? {
            let (name, value) = entry
                .as_bytes()
                .split_at(entry.as_bytes().iter().position(|byte| *byte == b'=')?);
            command =
                command.with_variable(OsStr::from_bytes(name), OsStr::from_bytes(&value[1..]));
        }
        // A compiler finds its parts by the name that it is called by, so that name must resolve to it.
        command.program = self.named_program(&command)?;
        Some(command)
    }

    /// Patches the program that was just executed to exit with `status` at its first instruction.
    pub(super) fn exit_with(self, status: u8) -> io::Result<()> {
        let patch = || {
            let start = self.registers()?.instruction_pointer as usize;
            for (index, word) in exit_code(status).into_iter().flatten().enumerate() {
                let (address, word) = (start + 8 * index, u64::from_ne_bytes(word));
                // SAFETY: this request takes two numbers, and writes only to the tracee's memory.
                checked(unsafe { libc::ptrace(libc::PTRACE_POKETEXT, self.0, address, word) })?;
            }
            Ok(())
        };
        patch().or_else(|error: io::Error| match error.raw_os_error() {
            // It was killed while its work was being done.
            Some(libc::ESRCH) => Ok(()),
            _ => Err(error),
        })
    }

    fn named_program(self, command: &Command) -> Option<PathBuf> {
        let (name, search) = (
            &command.program,
            command.variable("PATH").unwrap_or_default(),
        );
        let path = if name.components().count() > 1 {
            command.directory.join(name)
        } else {
            let folders = std::env::split_paths(&search);
            (folders.map(|folder| command.directory.join(folder).join(name)))
                .find(|path| path.is_file())?
        };
        is_same_file(&path, &self.file("exe")).then_some(path)
    }

    fn stack_limit(self) -> Option<u64> {
        let limits = std::fs::read_to_string(self.file("limits")).ok()?;
        let soft = limits
            .split_once(STACK_LIMIT)?
            .1
            .split_whitespace()
            .next()?;
        Some(soft.parse().unwrap_or(libc::RLIM_INFINITY))
    }

    /// Whether its program has this process's instruction set.
    fn is_native(self) -> bool {
        const IS_64_BIT: u32 = 0x8000_0000;
        self.registers()
            .is_ok_and(|registers| registers.arch & IS_64_BIT != 0)
    }

    fn system_call(self) -> Option<c_long> {
        let registers = self.registers().ok()?;
        // SAFETY: the union holds only integers, and this is its member at a call's entry.
        (registers.op == libc::PTRACE_SYSCALL_INFO_ENTRY)
            .then_some(unsafe { registers.u.entry.nr } as c_long)
    }

    fn registers(self) -> io::Result<libc::ptrace_syscall_info> {
        // SAFETY: it is a struct of integers, for which zero is valid.
        let mut registers: libc::ptrace_syscall_info = unsafe { std::mem::zeroed() };
        let (request, size) = (libc::PTRACE_GET_SYSCALL_INFO, size_of_val(&registers));
        // SAFETY: the kernel writes at most `size` bytes, to a local that outlives the call.
        checked(unsafe { libc::ptrace(request, self.0, size, &raw mut registers) })?;
        Ok(registers)
    }

    /// The thread that its last event was about, or itself if it has been killed since.
    fn subject_of_event(self) -> Self {
        let mut id = self.0 as libc::c_ulong;
        // SAFETY: the kernel writes one number, to a local that outlives the call.
        unsafe { libc::ptrace(libc::PTRACE_GETEVENTMSG, self.0, 0_usize, &raw mut id) };
        Self(id as libc::pid_t)
    }

    fn strings(self, name: &str) -> Option<Vec<OsString>> {
        let bytes = std::fs::read(self.file(name)).ok()?;
        let strings = bytes.split_inclusive(|byte| *byte == 0);
        (strings.map(|string| Some(OsStr::from_bytes(string.strip_suffix(&[0])?).to_owned())))
            .collect()
    }

    fn file(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }
}

/// The mounts, root, limits and credentials of the process whose folder under `/proc` this is.
fn execution_context(process: &Path) -> Option<([PathBuf; 2], String, String)> {
    let link = |name| process.join(name).read_link().ok();
    let text = |name| std::fs::read_to_string(process.join(name)).ok();
    let is_credential = |line: &&str| CREDENTIALS.iter().any(|start| line.starts_with(start));
    let matters =
        |line: &&str| !line.starts_with(STACK_LIMIT) && !line.starts_with("Max core file");
    let limits = text("limits")?.lines().filter(matters).collect();
    let credentials = text("status")?.lines().filter(is_credential).collect();
    Some(([link("ns/mnt")?, link("root")?], limits, credentials))
}

/// This processor's instructions for `exit_group(status)`.
fn exit_code(status: u8) -> Option<[[u8; 8]; 2]> {
    match std::env::consts::ARCH {
        // mov edi, status; mov eax, 231; syscall
        "x86_64" => Some([
            [0xbf, status, 0, 0, 0, 0xb8, 0xe7, 0],
            [0, 0, 0x0f, 0x05, 0, 0, 0, 0],
        ]),
        // mov x0, status; mov x8, 94; svc 0
        "aarch64" => Some([
            [status << 5, status >> 3, 0x80, 0xd2, 0xc8, 0x0b, 0x80, 0xd2],
            [0x01, 0, 0, 0xd4, 0, 0, 0, 0],
        ]),
        _ => None,
    }
}

fn checked(result: c_long) -> io::Result<()> {
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}
