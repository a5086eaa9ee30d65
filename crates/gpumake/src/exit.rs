//! Turns a command's result into a message and an exit status.

use std::process::ExitCode;

use anstyle::AnsiColor;
use gpumake_compile::CompileError;
use gpumake_project::tuning::ResultsError;
use gpumake_report::kernels::BaselineError;
use gpumake_toolchain::arch::ArchError;
use gpumake_toolchain::embed::EmbedError;
use gpumake_toolchain::flags::FlagError;

/// What a command gives back: the status to exit with, or the reason that it could not work.
pub(crate) type Outcome = anyhow::Result<ExitCode>;

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Usage(anyhow::Error);

/// Marks an error as the user's mistake where its type does not say so, as for a missing file
/// that an argument names.
pub(crate) fn usage(error: impl Into<anyhow::Error>) -> anyhow::Error {
    Usage(error.into()).into()
}

/// The exit status of a command that has already printed its own result.
pub(crate) fn failure_if(has_failed: bool) -> Outcome {
    Ok(ExitCode::from(u8::from(has_failed)))
}

/// Prints the error, if any, and chooses the exit status.
pub(crate) fn finish(outcome: Outcome) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        let style = AnsiColor::Red.on_default().bold();
        anstream::eprintln!("{style}error{style:#}: {error}");
        for cause in error.chain().skip(1) {
            anstream::eprintln!("  cause: {cause}");
        }
        ExitCode::from(if is_usage(&error) { 2 } else { 1 })
    })
}

/// Whether the error lies in the arguments, a variable or a file that the user wrote.
fn is_usage(error: &anyhow::Error) -> bool {
    error.is::<Usage>()
        || error.is::<FlagError>()
        || (error.downcast_ref()).is_some_and(gpumake_project::Error::is_usage)
        || (error.downcast_ref()).is_some_and(gpumake_tune::Error::is_usage)
        || (error.downcast_ref()).is_some_and(CompileError::is_usage)
        || (error.downcast_ref()).is_some_and(BaselineError::is_usage)
        || (error.downcast_ref()).is_some_and(|it| !matches!(it, ArchError::Toolkit(_)))
        || (error.downcast_ref()).is_some_and(|it| !matches!(it, EmbedError::Io(_)))
        || (error.downcast_ref()).is_some_and(|it| !matches!(it, ResultsError::Io(_)))
        || matches!(
            error.downcast_ref(),
            Some(gpumake_engine::Error::Variable { .. })
        )
}
