//! GPU architectures: an [`ArchList`] is what a user types, [`Archs`] is what nvcc is given.

mod amd;
mod entry;
mod error;
mod families;
mod list;
mod name;
mod other_tools;
mod processor;
mod resolve;
mod target_id;
mod targets;

pub use amd::AmdArchs;
pub use error::ArchError;
pub use list::ArchList;
pub use name::{Arch, Capability, ParseArchError, Suffix};
pub use processor::{Feature, Processor};
pub use target_id::TargetId;
pub use targets::{Archs, Target};
