//! When the cut-off is tried: what the user asks for, and what the toolkit can do.

use gpumake_engine::{Command, Result};

use crate::nvcc::release::Release;

/// The variable that says when the cut-off is tried.
pub const CUTOFF_VARIABLE: &str = "GPUMAKE_CUTOFF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CutoffPolicy {
    Auto,
    Always,
    Off,
}

impl CutoffPolicy {
    pub(crate) fn of(command: &Command) -> Result<Self> {
        let parse = |text: &str| match text.to_ascii_lowercase().as_str() {
            "auto" => Some(Self::Auto),
            "always" => Some(Self::Always),
            "off" => Some(Self::Off),
            _ => None,
        };
        let policy = command.setting(CUTOFF_VARIABLE, "auto, always or off", parse)?;
        Ok(policy.unwrap_or(Self::Auto))
    }
}

/// What cicc can do besides a full compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CiccSupport {
    FullOnly,
    /// It can stop after its front end.
    SyntaxOnly,
    /// It can give unoptimised IR too.
    SyntaxOnlyAndIr,
}

impl CiccSupport {
    /// What the fingerprints are blind to is known only by experiment, so these are the releases on
    /// which the tests run the cut-off. On any other, the optimiser runs.
    pub(in crate::nvcc) fn of(release: Option<Release>) -> Self {
        match release {
            Some((12, 6 | 8 | 9)) => Self::SyntaxOnly,
            Some((13, 0..=5)) => Self::SyntaxOnlyAndIr,
            _ => Self::FullOnly,
        }
    }
}
