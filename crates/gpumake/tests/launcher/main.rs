//! The launcher, on real compilers. Each test acts, asserts exact counters, and compares with the
//! compiler run alone.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod attempts;
mod budget;
mod cache_faults;
mod cache_upkeep;
mod changes_during_a_compile;
mod clang_cl;
mod clang_cutoff;
mod clang_offload;
mod cmake;
mod command_lines;
mod control_groups;
mod cutoff;
mod depfiles;
mod differential;
mod file_names;
mod file_systems;
mod full_disks;
mod harness;
mod host_compilers;
mod incremental;
mod interruptions;
mod kept_files;
mod limits;
mod line_tables;
mod messages;
mod modes;
mod module_ids;
mod other_checkouts;
mod overlap;
mod ptxas_threads;
mod relocation;
mod same_code;
mod several_sources;
mod several_users;
mod side_files;
mod splicing;
mod staleness;
mod terminals;
mod tool_changes;
mod verification;
mod without_flock;
mod wrappers;
