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
    #[error(
        "the list{} has only AMD's architectures, and the sources are CUDA\nhint: add NVIDIA's, as in 80,gfx90a", in_variable(.0)
    )]
    OnlyAmd(Option<&'static str>),
    #[error(
        "the list{} has none of AMD's architectures, and the sources are HIP\nhint: name them, as in gfx90a,gfx1100", in_variable(.0)
    )]
    NoAmd(Option<&'static str>),
    #[error(
        "found no AMD GPU to take the architecture from\nhint: name the architectures with --archs, or under [hip], as in archs = \"gfx90a,gfx1100\""
    )]
    NoAmdGpu,
    #[error(transparent)]
    Toolkit(#[from] ToolkitError),
}
