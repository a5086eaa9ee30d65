//! Toolkits, host compilers, architectures, flags, nvcc's stages, embedding and GPU binaries.
//!
//! This crate is internal to gpumake: its API may change in any release.

pub mod arch;
pub mod binary;
pub mod compile;
pub mod embed;
mod environment;
pub mod flags;
pub mod gpu;
pub mod host;
mod identifier;
mod notice;
mod program;
mod switches;
pub mod text;
pub mod toolkit;
pub mod user_file;
mod version;

pub use compile::{Compiled, compile};
pub use environment::Environment;
pub use notice::{Notice, Notify};
pub use switches::Switches;
pub use version::{Version, VersionError};
