//! GPU architectures: an [`ArchList`] is what a user types, [`Archs`] is what nvcc is given.

mod amd;
mod entry;
mod error;
mod families;
mod list;
mod name;
mod other_tools;
mod resolve;
mod targets;

pub use amd::{AmdArch, AmdArchs};
pub use error::ArchError;
pub use list::ArchList;
pub use name::{Arch, Capability, ParseArchError, Suffix};
pub use targets::{Archs, Target};
