//! Reports on kernels, binaries, builds and the machine, as plain data that the command prints.
//!
//! [`kernels`] and [`inspect`] read built files, so they do not depend on how those were made.
//! [`build`] and [`page`] read the engine's journal. [`doctor`] tries the installed tools.
//!
//! This crate is internal to gpumake: its API may change in any release.

pub mod build;
pub mod doctor;
pub mod inspect;
pub mod kernels;
pub mod page;
