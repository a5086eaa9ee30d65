//! Actions, keys, the content store and the scheduler.
//!
//! An [`Engine`] serves one process. Each thing that a user asks for, such as one object file, is
//! a [`Job`], made of [`Action`]s that a [`Graph`] orders. An action's result is stored under its
//! [`Key`], with the [`Observations`] of whatever else it turned out to read.
//!
//! A fault in the cache is never an error here: it is logged, and the work is done again.
//!
//! This crate is internal to gpumake: its API may change in any release.

mod action;
mod budget;
mod cache;
mod cause;
mod command;
mod config;
mod digest;
mod engine;
mod error;
mod execute;
mod graph;
mod history;
mod job;
pub mod journal;
mod key;
mod lock;
mod observation;
mod out_of_memory;
mod record;
pub mod remote;
pub mod stats;
mod store;
mod sys;
mod temporary;

pub use action::{Action, Cost, Stage};
pub use cache::{Cache, Reach};
pub use cause::Cause;
pub use command::{Command, Output};
pub use config::Config;
pub use digest::{Digest, Hasher};
pub use engine::Engine;
pub use error::{Error, Result};
pub use graph::{Flow, Graph, NodeId};
pub use job::Job;
pub use journal::Verdict;
pub use key::{ActionKey, KEY_VERSION, Key};
pub use lock::Lock;
pub use observation::{Observation, Observations, Observer, Search, Snapshot, State};
pub use record::{Finished, Product, Staged};
pub use store::{Checked, Removed, Trouble};
pub use sys::cache_folder::CacheFolder;
pub use sys::clock::Moment;
pub use sys::signals::is_signal_ignored;
pub use sys::stamp::Stamp;
pub use sys::{json_path, search, trace};
pub use temporary::{Scratch, abandon_work, copy_atomically, write_atomically};
