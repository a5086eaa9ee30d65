//! The module id, which nvcc puts in the names of a file's private device code.
//!
//! [`ModuleIdPolicy`] is the entry: it decides which id a build gets, and what must be renamed if
//! that is not the id which nvcc would give.

mod id;
mod policy;
mod relocation;
mod renaming;

pub(super) use id::ModuleId;
pub(super) use policy::{LinkedOutput, ModuleIdFile, ModuleIdPolicy};
pub(super) use relocation::relocate;
pub(super) use renaming::Renaming;
