//! Why the optimiser had to run, as `gpumake explain` says it.

use std::collections::HashSet;
use std::io;

use gpumake_engine::Digest;
use gpumake_toolchain::binary::demangle;

use super::outline::Outline;

/// How many changed declarations are named, and how much of each name is shown.
const NAMES_SHOWN: usize = 3;
const NAME_LENGTH: usize = 120;

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the cut-off is not tested on this release of CUDA")]
    UntestedRelease,
    #[error("GPUMAKE_CUTOFF is off")]
    Off,
    #[error("--source-in-ptx copies the source's comments into the PTX")]
    QuotesSource,
    #[error("the cache has no earlier device code of this file with these flags")]
    NoEarlierResult,
    #[error("the device code looks the same, but proving that takes longer than optimising it")]
    DoesNotPay,
    #[error("the device code looks the same, but before CUDA 13 only a change of layout is proved")]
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
        let mut names = Vec::from_iter(symbols.iter().take(NAMES_SHOWN).map(|it| name(it)));
        if symbols.len() > NAMES_SHOWN {
            names.push(format!("and {} more", symbols.len() - NAMES_SHOWN));
        }
        Ok(match names.is_empty() {
            true => Self::Removed,
            false => Self::Changed(names.join(", ")),
        })
    }
}

fn name(symbol: &str) -> String {
    let name = demangle(symbol);
    match name.char_indices().nth(NAME_LENGTH) {
        _ if symbol.starts_with("__T") => "a literal".to_owned(),
        Some((end, _)) => format!("`{}…`", &name[..end]),
        None => format!("`{name}`"),
    }
}
