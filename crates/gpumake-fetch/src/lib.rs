//! Fetches the sources of dependencies, and pins them.
//!
//! A [`Source`] is what a manifest asks for, such as a tag. A [`Pin`] is the commit or the digest
//! that it stood for when it was first fetched. The [`LockFile`] maps one to the other, and the
//! [`Checkouts`] hold a folder for each pin.
//!
//! This crate is internal to gpumake: its API may change in any release.

mod archive;
mod checkouts;
mod download;
mod error;
mod git;
mod inventory;
mod lock_file;
mod source;

pub use checkouts::Checkouts;
pub use error::Error;
pub use lock_file::LockFile;
pub use source::{Address, Pin, Reference, Source};
