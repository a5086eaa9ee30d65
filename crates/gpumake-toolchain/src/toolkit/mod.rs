//! CUDA toolkits: finding and installing them, and linking against their libraries.
//!
//! An nvcc is run to identify it only the first time that it is seen, unless it is a wrapper.

mod error;
mod find;
mod install;
mod layout;
mod libraries;
mod link;
mod lto;
mod probe;
mod stub;

pub use error::ToolkitError;
pub use find::{FoundToolkit, Source};
pub use layout::Layout;
pub use libraries::{Library, LinkKind};
pub use link::{LinkFile, LinkInputs, LinkRequest};
pub use probe::Toolkit;
