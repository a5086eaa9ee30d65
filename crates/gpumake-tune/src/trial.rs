//! The record of evaluating one configuration.

use std::fmt;

use gpumake_project::tuning::Values;
use serde::{Deserialize, Serialize};

use crate::statistics::median;

/// How a trial ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It gave the right answer, and was timed.
    Correct,
    /// It gave the right answer, and was too slow to be worth timing fully.
    Dropped,
    /// The compiler refused it, crashed or hung.
    CompileError,
    /// It needs more than the device or the kernel allows, and was never run.
    CannotLaunch,
    /// It ended its process, or failed on the device.
    Crashed,
    /// It did not end in time.
    TimedOut,
    /// It wrote to a guard zone or to an input.
    OutOfBounds,
    /// An output differs from the reference's.
    Wrong,
}

impl Status {
    /// Whether it gave the right answer.
    pub fn is_correct(self) -> bool {
        matches!(self, Self::Correct | Self::Dropped)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Correct => "correct",
            Self::Dropped => "dropped as slow",
            Self::CompileError => "did not compile",
            Self::CannotLaunch => "could not launch",
            Self::Crashed => "crashed",
            Self::TimedOut => "timed out",
            Self::OutOfBounds => "wrote out of bounds",
            Self::Wrong => "gave a wrong answer",
        })
    }
}

/// The result of compiling, checking and timing a configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialResult {
    /// How it ended.
    pub status: Status,
    /// The time of each launch, if it gave the right answer.
    pub microseconds: Vec<f64>,
    /// What went wrong.
    pub message: String,
}

impl TrialResult {
    pub(crate) fn timed(status: Status, microseconds: Vec<f64>) -> Self {
        Self {
            status,
            microseconds,
            message: String::new(),
        }
    }

    pub(crate) fn failure(status: Status, message: impl Into<String>) -> Self {
        Self {
            status,
            microseconds: Vec::new(),
            message: message.into(),
        }
    }

    /// The median time; a failure has none.
    pub fn time(&self) -> Option<f64> {
        median(&self.microseconds)
    }
}

/// One configuration, evaluated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The configuration.
    pub parameters: Values,
    /// The hash of its compiled code and launch dimensions, if it compiled.
    pub fingerprint: Option<String>,
    /// The configuration with the same fingerprint that ran in its place.
    pub same_as: Option<Values>,
    /// How long it waited for the compiler or the cache.
    pub compile_seconds: f64,
    /// Its status and times.
    #[serde(flatten)]
    pub result: TrialResult,
}
