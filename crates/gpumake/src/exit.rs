//! Turns a command's result into a message and an exit status.

use std::process::ExitCode;

use anstyle::AnsiColor;

/// What a command gives back: the status to exit with, or the reason that it could not work.
pub(crate) type Outcome = anyhow::Result<ExitCode>;

/// Marks an error as the user's mistake, in the arguments or in the manifest: exit status 2.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) struct Usage(anyhow::Error);

/// Wraps `error` as a [`Usage`] error.
pub(crate) fn usage(error: impl Into<anyhow::Error>) -> anyhow::Error {
    Usage(error.into()).into()
}

/// Prints a warning to standard error.
pub(crate) fn warn(message: impl std::fmt::Display) {
    let style = AnsiColor::Yellow.on_default().bold();
    anstream::eprintln!("{style}warning{style:#}: {message}");
}

/// Prints the error, if any, and chooses the exit status.
pub(crate) fn finish(outcome: Outcome) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        let style = AnsiColor::Red.on_default().bold();
        anstream::eprintln!("{style}error{style:#}: {error}");
        for cause in error.chain().skip(1) {
            anstream::eprintln!("  cause: {cause}");
        }
        ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
    })
}
