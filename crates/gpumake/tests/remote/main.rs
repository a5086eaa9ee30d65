//! The remote cache and remote execution, against real servers on loopback.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod buildbox;
mod client;
mod object_servers;
mod proxy;

mod build_script;
mod credentials;
mod diagnosis;
mod execution;
mod object_stores;
mod operations;
mod outages;
mod sharing;
mod transfers;
mod wrong_answers;
