//! The results of runs, and how a caller hears of them.

use gpumake_engine::Command;
use serde::Serialize;

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It exited with 0.
    Passed,
    /// It exited with its skip status, or needs a GPU and there is none.
    Skipped,
    /// It exited with another status, or could not start.
    Failed,
    /// A signal ended it.
    Crashed,
    /// It was killed at its time limit.
    TimedOut,
}

impl Status {
    /// Whether the command as a whole fails for it.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::Skipped)
    }
}

/// The result of one run.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// The run's name.
    pub name: String,
    /// How it ended.
    pub status: Status,
    /// Why, unless it passed.
    pub reason: Option<String>,
    /// Its wall time.
    pub seconds: f64,
    /// The end of what it printed, if that was captured.
    pub output: String,
}

/// Is notified of each run, from many threads.
pub trait Listener: Sync {
    /// A run starts.
    fn start(&self, name: &str, command: &Command);
    /// A run has ended.
    fn end(&self, outcome: &Outcome);
}
