//! gpumake.exe under wine, with compilers that are Windows programs too.
//!
//! `scripts/check --full` builds the program first, with `scripts/windows/cargo build`.

#[path = "../support/mod.rs"]
mod support;

mod calls;
mod commands;
mod host_compilers;
mod nvcc;
mod projects;
mod toolkits;
mod wine;
