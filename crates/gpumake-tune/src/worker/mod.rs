//! The child processes in which drivers and kernels run.
//!
//! A kernel can crash its process, corrupt it, or never return. So the tuner itself loads no
//! driver: it sends requests to a worker, waits with a deadline, and replaces a worker that fails.

mod builds;
mod client;
mod context_compiler;
mod data;
mod harness;
mod protocol;
mod server;
mod slot;

pub(crate) use client::Worker;
pub(crate) use context_compiler::ContextCompiler;
pub(crate) use protocol::{Request, Source};
pub use server::run_worker;
pub(crate) use slot::{Occupant, WorkerSlot};
