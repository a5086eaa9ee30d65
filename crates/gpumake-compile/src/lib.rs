//! Runs a compiler's command line through the cache. The launcher, the manifest's builds and
//! `gpumake-build` all end here.
//!
//! | module | job |
//! |---|---|
//! | `call` | chooses a driver, looks the whole call up, and passes through what is not understood |
//! | `driver` | what a compiler must provide: a key, and on a miss a plan |
//! | `nvcc`, `clang` | the drivers of GPU code: nvcc's, and clang's for HIP and CUDA |
//! | `cc`, `cl` | the drivers of C and C++: gcc's and clang's, and cl's and clang-cl's |
//! | `plan` | steps, and the artifacts between them |
//! | `runner` | runs any plan, and joins its messages and observations |
//! | `relocation` | reuses a result that was made in other folders |
//! | `headers` | finds all that a run of the preprocessor depends on |
//! | `formats` | reads and writes the files that compilers exchange |
//!
//! This crate is internal to gpumake: its API may change in any release.

mod call;
mod cc;
mod cl;
mod clang;
mod command_line;
mod cutoff_policy;
mod driver;
mod error;
mod formats;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod headers;
mod identity;
mod locate;
mod nvcc;
mod pass_through;
mod plan;
mod relocation;
mod runner;
mod scratch;
mod stages;
pub mod wrapper;

pub use call::{Compiled, Launch, compile, launch, present_key};
pub use cutoff_policy::CUTOFF_VARIABLE;
pub use error::CompileError;
pub use formats::{response_file, settings_files};
pub use identity::{VARIABLES, environment_key};
pub use nvcc::{device_link_options, inline_options_files};
