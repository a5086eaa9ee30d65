//! The services of [`sys`](super) on Linux.

pub(crate) mod cache_folder;
mod capture;
pub(crate) mod exit_status;
pub mod files;
pub(crate) mod loader;
pub(crate) mod machine;
pub mod paths;
pub mod process;
pub mod process_table;
pub(crate) mod signals;
pub(crate) mod stamper;
pub(super) mod substring;
pub(super) mod time;
pub mod trace;
pub mod user_file;
pub mod worker;
