//! Toolkits, host compilers, architectures, flags, embedding and the CMake module.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod arch_detection;
mod arch_lists;
mod arch_variables;
mod cmake_module;
mod doctor;
mod embedding;
mod embedding_opencl;
mod fixtures;
mod flag_delivery;
mod flag_translation;
mod host_choice;
mod source_archs;
mod stand_ins;
mod toolkit_additions;
mod toolkit_install;
mod toolkit_libraries;
mod toolkit_linking;
mod toolkit_search;
