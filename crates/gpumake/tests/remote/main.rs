//! The remote cache and remote execution, against a real BuildBox server on loopback.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod buildbox;
mod client;
mod proxy;

mod build_script;
mod credentials;
mod diagnosis;
mod execution;
mod operations;
mod outages;
mod sharing;
mod transfers;
mod wrong_answers;
