//! Libraries from outside the project: what to look for, and what was found.

mod finder;
mod folders;
mod found;
mod pkg_config;
mod search;

pub(crate) use finder::Finder;
pub(crate) use folders::Folders;
pub(crate) use found::{Found, Origin};
pub(crate) use search::Search;
