//! `gpumake tune`, on PoCL's processor device and on a stand-in for CUDA's driver.

#[path = "../support/mod.rs"]
mod support;

mod cache;
mod costs;
mod cuda;
mod devices;
mod example;
mod faults;
mod incumbent;
mod lookup;
mod mistakes;
mod narrow_types;
mod one_context;
mod precisions;
mod project;
mod results;
mod resuming;
mod searching;
mod words;
