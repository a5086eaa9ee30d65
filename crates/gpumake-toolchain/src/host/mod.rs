//! Host compilers: what each one is, and which one a build should use.
//!
//! A compiler is run to identify it only the first time that it is seen, unless it is a wrapper.

mod choose;
mod compiler;
mod error;
mod limits;
pub(crate) mod msvc;

pub use choose::HostRequest;
pub use compiler::HostCompiler;
pub use error::HostError;
pub use limits::Limits;
