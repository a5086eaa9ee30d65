//! GPU architectures: an [`ArchList`] is what a user types, [`Archs`] is what nvcc is given.

mod error;
mod families;
mod foreign;
mod list;
mod name;
mod resolve;
mod targets;

pub use error::ArchError;
pub use list::ArchList;
pub use name::{Arch, Capability, Suffix};
pub use targets::{Archs, Target};
