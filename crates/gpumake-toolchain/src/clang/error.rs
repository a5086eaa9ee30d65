//! Why clang cannot compile a build's CUDA or HIP.

use crate::host::HostError;
use crate::text::NotText;

/// No usable clang or ROCm, or something that they cannot build.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum ClangError {
    #[error(
        "found no ROCm, which HIP sources need\nhint: install ROCm or your distribution's package hipcc, or set ROCM_PATH to its folder"
    )]
    NoRocm,
    /// The machine has a part missing, or one that does not fit.
    #[error("{problem}\nhint: {hint}")]
    Unfit { problem: String, hint: String },
    /// The build asks for what this clang cannot do.
    #[error("{problem}\nhint: {hint}")]
    Unsupported { problem: String, hint: String },
    #[error("nvcc's flag `{flag}` cannot be given to clang\nhint: {hint}")]
    Flag { flag: String, hint: &'static str },
    #[error(transparent)]
    Host(#[from] HostError),
    #[error(transparent)]
    NotText(#[from] NotText),
}

impl ClangError {
    /// The flag that is at fault.
    pub fn flag(&self) -> Option<&str> {
        match self {
            Self::Flag { flag, .. } => Some(flag),
            _ => None,
        }
    }

    pub(crate) fn unfit(problem: impl Into<String>, hint: impl Into<String>) -> Self {
        let (problem, hint) = (problem.into(), hint.into());
        Self::Unfit { problem, hint }
    }

    pub(crate) fn unsupported(problem: impl Into<String>, hint: impl Into<String>) -> Self {
        let (problem, hint) = (problem.into(), hint.into());
        Self::Unsupported { problem, hint }
    }
}
