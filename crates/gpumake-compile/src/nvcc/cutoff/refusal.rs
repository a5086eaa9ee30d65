//! Why the optimiser had to run, as `gpumake explain` says it.

use std::collections::HashSet;
use std::io;

use gpumake_engine::Digest;

use super::outline::Outline;
use crate::nvcc::symbol_list;

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the cut-off is not tested on this release of CUDA")]
    UntestedRelease,
    #[error("the cut-off is not tested on Windows")]
    Windows,
    #[error("GPUMAKE_CUTOFF is off")]
    Off,
    #[error("--source-in-ptx copies the source's comments into the PTX")]
    QuotesSource,
    #[error("the cache has no earlier device code of this file with these flags")]
    NoEarlierResult,
    #[error("the device code looks the same, but making sure takes longer than optimising it")]
    DoesNotPay,
    #[error(
        "the device code looks the same, but CUDA 12 can skip cicc only after edits to comments and spacing"
    )]
    NoIr,
    #[error("the device code changed: {0}")]
    Changed(String),
    #[error("device code was removed or reordered")]
    Removed,
    #[error(
        "the device code's IR changed, as it does with an attribute, an enum's size or a column"
    )]
    IrDiffers,
    #[error("cicc has messages that its front end alone does not give")]
    LateMessages,
    #[error("the code needs its own position in the source")]
    NeedsPosition,
    #[error("the lines of the device code cannot be renumbered")]
    Lines,
    #[error(
        "the device code holds the module id, which changed with the file's first symbol or its path"
    )]
    ModuleId,
}

impl Refusal {
    /// How the code differs from that with the `earlier` outline.
    pub(super) fn of_change(earlier: &[u8], code: Outline<'_>) -> io::Result<Self> {
        let known = HashSet::<&[u8]>::from_iter(earlier.chunks(size_of::<Digest>()));
        let (mut symbols, mut seen) = (Vec::new(), HashSet::new());
        code.for_each_declaration(|hash, symbol| {
            if !known.contains(&hash.as_bytes()[..]) && seen.insert(symbol.to_vec()) {
                symbols.push(String::from_utf8_lossy(symbol).into_owned());
            }
        })?;
        Ok(match symbols.is_empty() {
            true => Self::Removed,
            false => Self::Changed(symbol_list::describe(&symbols)),
        })
    }
}
