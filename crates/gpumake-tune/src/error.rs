//! The errors that stop the tuner. A failed candidate is reported as a trial's status instead.

use std::io;

use gpumake_compile::CompileError;
use gpumake_project::manifest::Mistake;
use gpumake_project::tuning::ResultsError;
use gpumake_toolchain::embed::EmbedError;

use crate::Selector;

/// Why tuning cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A formula fails for some configuration. [`crate::Tuner::run`] gives it its line, and
    /// returns it as [`Self::Manifest`].
    #[error("a formula of the manifest fails")]
    Formula(Mistake),
    /// The manifest has a mistake.
    #[error(transparent)]
    Manifest(#[from] gpumake_project::Error),
    /// The device that was asked for is not there.
    #[error(
        "there is no device {selector}: {reason}\nhint: `gpumake tune --list-devices` shows those that there are"
    )]
    NoDevice {
        /// What was asked for.
        selector: Selector,
        /// What the driver said.
        reason: String,
    },
    /// One problem cannot be tuned, for example because its reference fails. The others go on.
    #[error("{0}")]
    Problem(String),
    /// The results cannot be read or written.
    #[error(transparent)]
    Results(#[from] ResultsError),
    /// nvcc cannot be run.
    #[error(transparent)]
    Compile(#[from] CompileError),
    /// OpenCL's compiler cannot be run.
    #[error(transparent)]
    Engine(#[from] gpumake_engine::Error),
    /// A file cannot be read or written, or a worker cannot be started.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// Whether the user must change the manifest, the results or a variable.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Manifest(error) => error.is_usage(),
            Self::Results(error) => !matches!(error, ResultsError::Io(_)),
            Self::Compile(error) => error.is_usage(),
            _ => false,
        }
    }
}

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Self {
        Self::Formula(mistake)
    }
}

impl From<EmbedError> for Error {
    fn from(error: EmbedError) -> Self {
        Self::Problem(error.to_string())
    }
}
