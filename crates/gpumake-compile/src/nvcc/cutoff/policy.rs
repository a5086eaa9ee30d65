//! When the cut-off is tried.

use gpumake_engine::{Command, Result};

/// The variable that says when the cut-off is tried.
pub const CUTOFF_VARIABLE: &str = "GPUMAKE_CUTOFF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::nvcc) enum Policy {
    Auto,
    Always,
    Off,
}

impl Policy {
    pub(in crate::nvcc) fn of(command: &Command) -> Result<Self> {
        let policy = command.setting(CUTOFF_VARIABLE, "auto, always or off", |text| match text
            .to_ascii_lowercase()
            .as_str()
        {
            "auto" => Some(Self::Auto),
            "always" => Some(Self::Always),
            "off" => Some(Self::Off),
            _ => None,
        })?;
        Ok(policy.unwrap_or(Self::Auto))
    }
}
