//! A problem that `gpumake doctor` reports, made from any of gpumake's errors.

use std::error::Error;

use serde::Serialize;

/// Something wrong, and its remedy.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// What is wrong.
    pub problem: String,
    /// What to do.
    pub fix: String,
}

impl Problem {
    pub(super) fn new(problem: impl ToString, fix: &str) -> Self {
        Self {
            problem: problem.to_string(),
            fix: fix.to_owned(),
        }
    }

    /// Splits one of gpumake's messages at its hint.
    pub(super) fn from_message(message: &str) -> Self {
        let (problem, fix) = message
            .split_once("\nhint: ")
            .unwrap_or((message, "check the files that it names"));
        Self::new(problem, fix)
    }
}

impl<E: Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::from_message(&gpumake_engine::with_causes(&error))
    }
}
