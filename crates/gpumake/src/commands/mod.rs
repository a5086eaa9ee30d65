//! One module for each group of commands.

pub(crate) mod insight;
pub(crate) mod project;
pub(crate) mod remote;
pub(crate) mod toolchain;
pub(crate) mod tune;
