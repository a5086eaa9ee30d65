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
    #[error("{0} is neither gcc nor clang nor MSVC\nhint: set CXX to g++, clang++, cl or clang-cl")]
    Unknown(PathBuf),
    #[error(
        "`{0}` is not a Linux or Windows target\nhint: write a triple such as aarch64-linux-gnu or x86_64-w64-mingw32"
    )]
    BadTarget(String),
    #[error(
        "this machine's nvcc cannot compile host code for {0}\nhint: embed the kernels, and load them with the driver API; or build on Windows, with cl"
    )]
    NotForNvcc(String),
    #[error("MSVC's tools take no sysroot\nhint: list the target's folders in INCLUDE and LIB")]
    MsvcSysroot,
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
