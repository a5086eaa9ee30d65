//! This version reads what each release wrote, and has every name that each had.
//!
//! `docs/stability.md` states the promise, and how a release adds its own folder to `releases`.

#[path = "../support/mod.rs"]
mod support;

mod baseline;
mod cache;
mod manifest;
mod names;
mod release;
mod tuning;
