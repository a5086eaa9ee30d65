//! The launcher, on real compilers. Each test acts, asserts exact counters, and compares with the
//! compiler run alone.

mod budget;
mod cache_faults;
mod cache_upkeep;
mod cmake;
mod command_lines;
mod cutoff;
mod depfiles;
mod differential;
mod harness;
mod host_compilers;
mod interruptions;
mod limits;
mod messages;
mod modes;
mod module_ids;
mod other_checkouts;
mod staleness;
#[path = "../support/mod.rs"]
mod support;
