//! `gpumake kernels`, `inspect`, `explain` and `report`.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod amd;
mod baseline;
mod browser;
mod clang_cuda;
mod damaged_files;
mod explain;
mod figures;
mod finding_kernels;
mod images;
mod manifest_projects;
mod occupancy;
mod page;
mod parameters;
mod relocatable;
mod runs_on;
mod samples;
