//! CUDA toolkits: finding and installing them, and linking against their libraries.
//!
//! An nvcc is run to identify it only the first time that it is seen, unless it is a wrapper.

mod additions;
mod device_link;
mod error;
mod find;
mod host_args;
mod install;
mod layout;
mod libraries;
mod link;
mod lto;
mod packages;
mod pip;
mod places;
mod probe;
mod remedy;
mod stub;

pub use error::ToolkitError;
pub use find::{FoundToolkit, Source};
pub use layout::Layout;
pub use libraries::{Library, LinkKind};
pub use link::{LinkFile, LinkInputs, LinkRequest};
pub use packages::RuntimeWheel;
pub use probe::Toolkit;
