//! One module for each group of commands.

pub(crate) mod cache;
pub(crate) mod completions;
pub(crate) mod insight;
pub(crate) mod launcher;
pub(crate) mod project;
pub(crate) mod toolchain;
pub(crate) mod tune;
