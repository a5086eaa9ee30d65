//! Whether a call asks for incremental mode, and whether its flags allow that.

use gpumake_engine::{Command, Result};
use gpumake_toolchain::commands::INCREMENTAL_VARIABLE;

use super::obstacle::Obstacle;
use crate::command_line::CommandLine;
use crate::nvcc::tool_options::{DEBUGS, FOR_DEVICE_LINK, MAKES_IR};

/// The dialects that have `if constexpr`.
const DIALECTS: [&str; 3] = ["--c++17", "--c++20", "--c++23"];

pub(crate) fn is_requested(nvcc: &Command) -> Result<bool> {
    Ok(nvcc.switch(INCREMENTAL_VARIABLE)? == Some(true))
}

/// Why this run of cicc cannot be split, whatever its source.
pub(crate) fn objection(cicc: &Command) -> Option<Obstacle> {
    if cicc.has_any(&DEBUGS) || cicc.has_any(&FOR_DEVICE_LINK) || cicc.has_any(&MAKES_IR) {
        Some(Obstacle::KindOfCode)
    } else {
        (!cicc.has_any(&DIALECTS)).then_some(Obstacle::Dialect)
    }
}
