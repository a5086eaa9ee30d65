//! Toolkits, host compilers, architectures, flags, command lines, embedding and GPU binaries.
//!
//! This crate is internal to gpumake: its API may change in any release.

pub mod arch;
pub mod binary;
pub mod c_syntax;
pub mod clang;
pub mod commands;
mod compiler_kind;
mod dialect;
pub mod directives;
pub mod embed;
mod environment;
pub mod flags;
pub mod folder;
pub mod gpu;
pub mod host;
pub mod identifier;
mod language;
mod notice;
pub mod plain_path;
mod platform;
pub mod program;
pub mod text;
pub mod toolkit;
mod version;

pub use compiler_kind::CompilerKind;
pub use dialect::{Dialect, MsvcRuntime};
pub use environment::Environment;
pub use language::{Language, is_header};
pub use notice::{Notice, Notify};
pub use platform::Platform;
pub use version::{Version, VersionError};
