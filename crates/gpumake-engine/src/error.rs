//! The engine's errors.

use std::io;
use std::path::PathBuf;

/// The result of the engine's work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure other than a program's own, which is reported through its exit status.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An input, an output or a temporary file could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A program did not start.
    #[error("cannot run `{}`", program.display())]
    Start {
        /// The program.
        program: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// A variable has a value that makes no sense.
    #[error("{name} is `{value}`\nhint: it takes {expected}")]
    Variable {
        /// The variable.
        name: &'static str,
        /// Its value.
        value: String,
        /// The values that it takes.
        expected: &'static str,
    },
    /// `GPUMAKE_VERIFY` found a reuse that would have been wrong.
    #[error(
        "verification failed: the reused `{}` differs from a fresh one\n\
         hint: report this with the source and the command; `gpumake cache clear` drops the entry",
        output.display()
    )]
    Mismatch {
        /// The output that differs.
        output: PathBuf,
    },
}

/// An error's message with those of its causes, before its hint.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let text = error.to_string();
    let (message, hint) = text.split_at(text.find("\nhint: ").unwrap_or(text.len()));
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    let causes: String = causes.map(|cause| format!(": {cause}")).collect();
    format!("{message}{causes}{hint}")
}
