//! One entry of an architecture list, and the splitting that every list syntax shares.

use super::families::Family;
use super::{Arch, Suffix};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Entry {
    One(Arch, Code),
    /// Machine code for `real` from an older virtual architecture.
    Derived {
        real: Arch,
        from: Arch,
        with_ptx: bool,
    },
    Family(Family, Code),
    /// This machine's GPUs, with this suffix where they have it.
    Detected(Suffix),
    All,
    AllMajor,
}

/// What is built for an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Code {
    /// Machine code, and PTX too if the entry is the list's highest.
    Unstated,
    Machine,
    Ptx,
    Both,
}

/// The words of a list. Quotes around the whole, which container files often leave in, are dropped.
pub(super) fn split<'a>(text: &'a str, separators: &[char]) -> Vec<&'a str> {
    (text.trim().trim_matches(['"', '\'']))
        .split(|c: char| c.is_whitespace() || separators.contains(&c))
        .filter(|word| !word.is_empty())
        .collect()
}

/// Strips the first of `endings` that `word` has, and returns the rest with that ending's code.
pub(super) fn strip_ending<'a>(word: &'a str, endings: &[(&str, Code)]) -> Option<(&'a str, Code)> {
    (endings.iter()).find_map(|&(ending, code)| Some((word.strip_suffix(ending)?, code)))
}
