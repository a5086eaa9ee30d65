//! When the user asks for the cut-off to be tried.

use gpumake_engine::{Command, Result};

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
