//! Builds, tests and installs projects from manifests, with real compilers.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod building;
mod clang_cuda;
mod cmake_packages;
mod commands;
mod cross_building;
mod cuda_sources;
mod daily_work;
mod dependencies;
mod device_linking;
mod downloads;
mod embedding;
mod expansion;
mod fetched_archives;
mod fetched_repositories;
mod file_names;
mod finding_rocm;
mod flag_order;
mod generating;
mod hip_architectures;
mod hip_device_linking;
mod hip_embedding;
mod hip_projects;
mod hip_rebuilding;
mod hip_sources;
mod installing;
mod link_inputs;
mod mingw;
mod mistakes;
mod msvc;
mod other_copies;
mod passed_on_packages;
mod program_files;
mod projects;
mod python_modules;
mod rebuilding;
mod reinstalling;
mod running;
mod subprojects;
mod sudo;
mod uses;
mod watching;
mod wheel_paths;
mod wheels;
mod whole_library;
mod windows;
mod wrappers;
