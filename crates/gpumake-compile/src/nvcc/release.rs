//! Which release of CUDA a dry run is from.

use super::invocation::Invocation;
use crate::command_line::CommandLine;

/// Its major and minor number.
pub(super) type Release = (u32, u32);

/// `None` if no stage preprocesses, and so none is told.
pub(super) fn of(invocations: &[Invocation]) -> Option<Release> {
    let part = |name| {
        (invocations.iter()).find_map(|it| it.action.command.value(name)?.parse::<u32>().ok())
    };
    part("-D__CUDACC_VER_MAJOR__").zip(part("-D__CUDACC_VER_MINOR__"))
}
