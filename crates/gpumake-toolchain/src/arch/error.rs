//! What can be wrong with an architecture list.

use super::name::{Arch, ParseArchError, in_variable};
use crate::Version;
use crate::toolkit::ToolkitError;

/// A list that cannot be read, or that the toolkit cannot build for.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum ArchError {
    #[error(transparent)]
    Unreadable(#[from] ParseArchError),
    #[error(
        "`{0}` means no architecture flags, so it cannot be one entry of a list\nhint: write `{0}` alone, or a list such as 80,90"
    )]
    DefaultInList(String),
    #[error(
        "cannot build sm_{real} from compute_{from}\nhint: the older architecture goes in the brackets, as in 8.6(8.0)"
    )]
    VirtualTooNew { real: Arch, from: Arch },
    #[error("CUDA {toolkit} cannot build for {wanted}{}\nhint: {hint}", in_variable(.variable))]
    Unsupported {
        toolkit: Version,
        wanted: String,
        variable: Option<&'static str>,
        hint: String,
    },
    #[error(
        "nvcc cannot put sm_{0} and sm_{0}f in one binary\nhint: keep one of `{0}` and `{0}f`; both run on the same GPUs"
    )]
    FamilyClash(Arch),
    #[error(transparent)]
    Toolkit(#[from] ToolkitError),
}
