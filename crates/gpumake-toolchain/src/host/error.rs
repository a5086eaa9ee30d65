//! Why a build has no host compiler.

use std::io;
use std::path::PathBuf;

use crate::Dialect;

/// No usable host compiler.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum HostError {
    #[error(
        "{variable} is `{value}`, which names no compiler\nhint: set it to a name on PATH or a path, such as g++"
    )]
    BadVariable {
        variable: &'static str,
        value: String,
    },
    #[error("cannot run {program}")]
    Run { program: PathBuf, source: io::Error },
    #[error("{0} is neither gcc nor clang\nhint: set CXX to g++ or clang++")]
    Unknown(PathBuf),
    #[error("`{0}` is not a Linux target\nhint: write a triple such as aarch64-linux-gnu")]
    BadTarget(String),
    #[error("{problem}\nhint: {hint}")]
    NoneFits {
        problem: String,
        hint: String,
        /// Set if a compiler of this dialect is older than the project's minimum.
        too_old: Option<Dialect>,
    },
    #[error(transparent)]
    NotText(#[from] crate::text::NotText),
}
