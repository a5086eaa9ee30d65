//! The cut-off: runs cicc's optimiser only if an edit has changed the device code.
//!
//! Each optimised result is stored under the [C fingerprint](fingerprints), which cicc writes
//! anyway, with the source that it came from. So a cold build pays nothing more. On a miss, the
//! front end gives the new C fingerprint. If a result is stored under that, the IR fingerprints of
//! the two sources decide. [`Cutoff`] is the entry.

mod fingerprints;
mod messages;
mod pass;
mod policy;
mod steps;
mod validator;

pub(super) use pass::{Cutoff, FrontEndRun};
pub use policy::CUTOFF_VARIABLE;
pub(super) use policy::{CiccSupport, CutoffPolicy};
