//! Builds CUDA and OpenCL kernels from a build script.
//!
//! ```no_run
//! // build.rs
//! fn main() -> gpumake_build::Result<()> {
//!     gpumake_build::Build::new().folder("kernels").modules("kernels")
//! }
//! ```
//!
//! This compiles each `.cu` file in `kernels/` to a fatbin and writes `kernels.rs` into `OUT_DIR`.
//! For `kernels/saxpy.cu`, that file has `saxpy::BYTES` to hand to the driver, and for each kernel
//! a constant such as `saxpy::SAXPY`, with its symbol and the layout of its parameters.
//!
//! ```text
//! mod kernels {
//!     include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
//! }
//! ```
//!
//! [`Build::library`] builds a static library instead, and links it into the crate.
//!
//! Results are kept in gpumake's cache, outside `target`, so `cargo clean`, another profile and an
//! editor's own check all reuse them. No `gpumake` program and no GPU is needed.
//!
//! With the feature `remote`, builds also use the team's remote cache that the user has set.

mod builder;
mod cargo;
mod error;
mod generate;
mod library;
mod library_path;
mod modules;
mod names;
mod session;
mod signatures;
mod sources;

pub use builder::{Build, Format};
pub use error::{Error, ErrorKind, Result};
