//! The services of [`sys`](super) on Linux.

pub(crate) mod cache_folder;
mod capture;
pub(crate) mod clock;
pub(crate) mod exit_status;
pub mod files;
pub(crate) mod loader;
pub(crate) mod machine;
pub mod paths;
pub mod process;
pub mod process_table;
pub mod search;
pub(crate) mod signals;
pub(crate) mod stamp;
pub mod trace;
pub mod user_file;
pub mod worker;
