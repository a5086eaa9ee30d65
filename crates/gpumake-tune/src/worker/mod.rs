//! The child processes in which drivers and kernels run.
//!
//! A kernel can crash its process, corrupt it, or never return. So the tuner itself loads no
//! driver: it sends requests to a worker, waits with a deadline, and replaces a worker that fails.

mod client;
mod data;
mod harness;
mod protocol;
mod server;

pub(crate) use client::Worker;
pub(crate) use protocol::Request;
pub use server::run_worker;
