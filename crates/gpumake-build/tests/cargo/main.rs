//! gpumake-build in real crates, under the real Cargo.

mod errors;
mod example;
mod generated_code;
mod libraries;
mod package;
mod rebuilds;
mod released_api;
mod settings;
mod windows_target;
mod without_a_toolkit;
