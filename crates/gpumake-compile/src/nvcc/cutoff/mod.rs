//! The cut-off: runs cicc's optimiser only if an edit has changed the device code.
//!
//! Two fingerprints of the device code can be had without optimising it:
//!
//! | fingerprint | what it hashes | blind to |
//! |---|---|---|
//! | C | the [`outline`] of the device code as the front end writes it | some attributes, such as `__maxnreg__` |
//! | IR | unoptimised LTO IR of the source without its [`layout`] | `__builtin_LINE()` and its kin |
//!
//! Each optimised result is stored under its C fingerprint, which a full run gives for free, with
//! its source. A pass then goes through these steps, for which [`Cutoff`] is the entry:
//!
//! 1. The [`lead`] finds an earlier result that is likely to fit, or else compiles under [`watch`].
//! 2. The front end gives the stub, the messages and the C fingerprint.
//! 3. Meanwhile the [`proof`] compares the two sources, by their IR unless they are the same code.
//! 4. The [`validator`] reuses that result, or compiles.

mod alignment;
mod by_kernel;
mod commands;
mod history;
mod layout;
mod lead;
mod line_tables;
mod outline;
mod pass;
mod proof;
mod refusal;
mod steps;
mod support;
mod validator;
mod watch;

pub(super) use pass::{Cutoff, Run};
pub(super) use support::CiccSupport;
