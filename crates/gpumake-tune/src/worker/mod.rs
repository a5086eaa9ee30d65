//! The child processes in which drivers and kernels run.
//!
//! A kernel can crash its process, corrupt it, or never return. So the tuner itself loads no
//! driver: it asks a worker, waits with a deadline, and starts another when one is lost.

mod client;
mod data;
mod protocol;
mod rig;
mod server;
mod unix;

pub(crate) use client::{Lost, Worker};
pub(crate) use protocol::{Reply, Request};
pub use server::work;
