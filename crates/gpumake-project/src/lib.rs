//! Manifests, targets, builds, tests and installation.
//!
//! This crate is internal to gpumake: its API may change in any release.

pub mod expression;
pub mod manifest;
