//! The driver of clang for HIP and CUDA. It runs a call as its stages: each cached, all
//! architectures side by side.
//!
//! On a miss, [`probe`] asks for the [`dry_run`], and each of its lines becomes an [`invocation`].
//! One that reads the source is a [`pass`], for the host or for one architecture. A GPU's pass has
//! the [`cutoff`]. The rest are runs of [`tools`] on what the passes made.

pub(crate) mod cc1;
mod cutoff;
mod driver;
pub(crate) mod dry_run;
mod dump;
mod fingerprint;
mod hidden_warnings;
mod invocation;
mod pass;
mod probe;
mod sdk;
mod tools;

pub(crate) use driver::ClangDriver;
