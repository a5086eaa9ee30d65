//! Tests, benchmarks and tasks.

use std::path::PathBuf;
use std::time::Duration;

use super::id::TargetId;
use crate::manifest::{Mistake, Text};

/// Which command runs a `Run`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// `gpumake test`.
    Test,
    /// `gpumake bench`.
    Bench,
    /// `gpumake task`.
    Task,
}

impl Role {
    /// What one run of this role is called.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Bench => "benchmark",
            Self::Task => "task",
        }
    }
}

/// A test, a benchmark or a task.
#[derive(Debug)]
pub(crate) struct Run<Program = TargetId, Used = TargetId> {
    pub(crate) name: Text,
    pub(crate) role: Role,
    /// The program of the project that it runs, by itself or through its command.
    pub(crate) program: Option<Program>,
    /// What else is built before it.
    pub(crate) uses: Vec<Used>,
    /// An unset environment variable is reported only if this run is asked for.
    pub(crate) invocation: Result<Invocation, Mistake>,
}

impl Run {
    /// The targets that are built before it.
    pub(crate) fn needs(&self) -> impl Iterator<Item = TargetId> {
        self.program.iter().chain(&self.uses).copied()
    }
}

/// How a program is run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Invocation {
    /// A program and its first arguments. Without any, the run's own program starts.
    pub(crate) command: Vec<String>,
    pub(crate) args: Vec<String>,
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) directory: PathBuf,
    pub(crate) timeout: Option<Duration>,
    pub(crate) needs_gpu: bool,
    pub(crate) skip_status: u8,
}
