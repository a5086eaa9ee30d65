//! `gpumake kernels` and `inspect` on AMD's code objects.

mod baseline;
mod containers;
mod figures;
mod occupancy;
mod runs_on;
pub(crate) mod samples;
