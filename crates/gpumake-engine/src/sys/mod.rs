//! The operating system's services, one module for each kind.
//!
//! The rest of gpumake imports them from here, and never names a platform. `linux` and `windows`
//! have the same modules, and the files beside them hold what the two have in common.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
use windows as platform;

pub(crate) mod clock;
pub(crate) mod encoded;
pub mod letter_case;
mod records;
pub mod search;
pub(crate) mod stamp;

pub(crate) use platform::{cache_folder, exit_status, loader, machine, signals, stamper};
pub use platform::{files, paths, process, process_table, trace, user_file, worker};
