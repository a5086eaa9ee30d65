//! Toolkits, host compilers, architectures, flags, nvcc's stages, embedding and GPU binaries.
//!
//! This crate is internal to gpumake: its API may change in any release.
