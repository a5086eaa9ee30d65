//! Builds, tests and installs projects from manifests, with real compilers.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod building;
mod cuda_sources;
mod daily_work;
mod dependencies;
mod device_linking;
mod embedding;
mod expansion;
mod file_names;
mod generating;
mod installing;
mod link_inputs;
mod mistakes;
mod projects;
mod rebuilding;
mod reinstalling;
mod running;
mod sudo;
mod uses;
mod watching;
mod whole_library;
mod wrappers;
