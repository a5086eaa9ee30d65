//! What can stop a call, other than the compiler itself.

use std::path::PathBuf;

/// Why a call gave no exit status of the compiler's.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// A file could not be read or written, or a program did not start.
    #[error(transparent)]
    Engine(#[from] gpumake_engine::Error),
    /// There is no such compiler, unless it is gpumake itself.
    #[error("cannot find the compiler `{}`\nhint: give its path, or put its folder on PATH", .0.display())]
    NoCompiler(PathBuf),
    /// `nvcc` is not on `PATH`, and no toolkit was found.
    #[error(transparent)]
    NoToolkit(Box<gpumake_toolchain::toolkit::ToolkitError>),
    /// An options file is past a limit.
    #[error("the options file `{}` {problem}", path.display())]
    OptionsFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}

impl CompileError {
    /// Whether the user must change the call or a variable.
    pub fn is_usage(&self) -> bool {
        use gpumake_engine::Error::Variable;
        matches!(
            self,
            Self::OptionsFile { .. } | Self::Engine(Variable { .. })
        )
    }
}

impl From<std::io::Error> for CompileError {
    fn from(error: std::io::Error) -> Self {
        Self::Engine(error.into())
    }
}
