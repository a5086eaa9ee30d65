//! What differs with nvcc.exe: its dry run is for `cmd`, and its host compiler is Microsoft's.
//!
//! cudafe++, cicc, ptxas and fatbinary are cached by their inputs, and run side by side. No shortcut
//! is taken whose proof needs the host compiler: there is no cut-off, no canonical module id, no
//! placeholder for the fatbin and no reuse in other folders.

pub(crate) mod dry_run;
mod environment;
mod host;

pub(super) use environment::{check_setup, check_working_folder};
pub(super) use host::MsvcHost;
