//! Builds the command lines that compile, device-link and archive.
//!
//! A manifest's planner and `gpumake-build` each decide which options a source gets. Only this
//! module knows how a compiler is given them. It starts no process.

mod clang;
mod device_linking;
mod device_options;
mod echo;
mod flag_list;
mod handed_on;
mod host;
mod include_folders;
mod nvcc;
mod nvcc_precedence;
mod options;
mod response_file;
mod switches;

pub use clang::{GpuClang, Offload};
pub use device_linking::{DeviceCode, DeviceLinking};
pub use device_options::hands_on;
pub use echo::remove_echo;
pub use flag_list::{FlagKind, FlagList};
pub use host::HostTools;
pub use nvcc::Nvcc;
pub use options::{CompileOptions, INCREMENTAL_VARIABLE, as_argument};
pub use response_file::shorten_for_msvc;
pub use switches::Switches;
