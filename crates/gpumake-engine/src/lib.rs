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
mod build_state;
mod cache;
mod cause;
mod command;
mod config;
mod delegate;
mod digest;
mod engine;
mod error;
mod exact_match;
mod execute;
mod graph;
mod history;
mod interrupt;
mod job;
pub mod journal;
pub mod json_path;
mod key;
mod lock;
mod observation;
mod out_of_memory;
pub mod parallel;
mod pool;
mod portable;
mod priority;
mod product;
pub mod remote;
mod reuse;
mod single_key;
mod sparse_set;
pub mod stats;
mod store;
pub mod sys;
mod temporary;
mod upkeep;

pub use action::{Action, Cost, Stage, Threads};
pub use build_state::{BuildState, StepInputs, StepStatus};
pub use cache::{Cache, Reach};
pub use cause::Cause;
pub use command::{Command, Ended, Output};
pub use config::{Config, switch};
pub use digest::{Digest, Hasher};
pub use engine::Engine;
pub use error::{Error, Result, with_causes};
pub use graph::{Flow, Graph, NodeId};
pub use interrupt::clean_up_on_interrupt;
pub use job::Job;
pub use journal::Verdict;
pub use key::{ActionKey, KEY_VERSION, Key};
pub use lock::Lock;
pub use observation::{Destination, Observation, Observations, Observer, Snapshot, State};
pub use product::{Product, Staged};
pub use reuse::{Description, Validator};
pub use single_key::SingleKey;
pub use store::{Checked, Removed, WriteProblem};
pub use sys::cache_folder::CacheFolder;
pub use sys::clock::Moment;
pub use sys::stamp::Stamp;
pub use sys::{search, trace};
pub use temporary::{Scratch, copy_atomically, write_atomically};
