//! Actions, keys, the content store and the scheduler.
//!
//! This crate is internal to gpumake: its API may change in any release.

mod command;

pub use command::{Command, Output};
