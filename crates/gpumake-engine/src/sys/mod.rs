//! The operating system's services, one module for each kind.
//!
//! The rest of gpumake imports them from here, and never names a platform. A port to another
//! system is a folder beside `linux` with the same modules, chosen below by `cfg`.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
use linux as platform;

pub(crate) use platform::{cache_folder, clock, exit_status, loader, machine, signals, stamp};
pub use platform::{files, paths, process, process_table, search, trace, user_file, worker};
