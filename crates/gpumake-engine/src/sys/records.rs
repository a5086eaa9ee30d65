//! What every platform reports of programs and processes.

use std::path::PathBuf;
use std::time::Duration;

use crate::Output;

/// What a program and its own children used.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub(crate) elapsed: Duration,
    pub(crate) cpu: Duration,
    pub(crate) peak_memory: u64,
}

/// What the system says about one process.
#[derive(Debug, PartialEq, Eq)]
pub struct ProcessInfo {
    /// The process id.
    pub id: u32,
    /// The start of its program's name.
    pub name: String,
    /// Its parent's process id.
    pub parent: u32,
    /// When it started, in the system's own units. This tells apart two processes with the same id.
    pub started: u64,
    /// Whether it has ended, and only its id is still in use.
    pub has_exited: bool,
}

/// How a traced program ended.
#[derive(Debug)]
pub struct Traced {
    /// Its status and messages, including the messages of intercepted programs.
    pub output: Output,
    /// Whether it did anything but wait and exit after a program was intercepted.
    pub worked_afterwards: bool,
}

/// The shared libraries of a program, as absolute paths.
pub(crate) struct Libraries {
    pub(crate) loaded: Vec<PathBuf>,
    /// Every file that the loader tries to open, whether or not it exists.
    pub(crate) tried: Vec<PathBuf>,
}
