//! All that the engine needs from Unix.

pub(crate) mod cache_folder;
mod capture;
pub(crate) mod clock;
pub(crate) mod control_groups;
pub(crate) mod files;
pub mod json_path;
pub(crate) mod paths;
pub(crate) mod process;
pub mod search;
pub(crate) mod signals;
pub(crate) mod stamp;
pub mod trace;
