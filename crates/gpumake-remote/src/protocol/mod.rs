//! A blocking client of the Remote Execution API, version 2. It knows nothing of the engine.
//!
//! Every wait has a bound, and every byte that arrives is checked against its digest.

mod action;
mod blob;
mod capabilities;
mod connection;
mod execution;
mod results;
mod retry;
mod storage;
mod stream;
mod tree;

use bazel_remote_apis::build::bazel::remote::execution::v2 as wire;

pub(crate) use action::{ActionSpec, EncodedAction};
pub(crate) use blob::{Blob, Digest};
pub(crate) use connection::Connection;
pub(crate) use execution::Lookup;
pub(crate) use results::CheckedResult;
pub(crate) use tree::Tree;
