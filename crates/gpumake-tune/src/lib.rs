//! The kernel tuner.
//!
//! A [`Tuner`] takes a project's tunables one problem at a time. A [`Search`] proposes
//! configurations, threads compile them through the engine, and a worker process checks and times
//! them on the device, one after another. Each [`Trial`] goes into a journal at once; the fastest
//! are timed again, and go into the project's results unless those hold a winner as good.
//!
//! This crate is internal to gpumake: its API may change in any release.

mod benchmarker;
mod budget;
mod compile;
mod device;
mod duel;
mod error;
mod finalists;
mod journal;
mod prelude;
mod report;
mod saving;
mod search;
mod session;
mod settings;
mod statistics;
mod summary;
mod symbol;
mod task;
mod threads;
mod trial;
mod tuner;
mod worker;

pub use budget::Budget;
pub use device::{Device, Selector};
pub use error::Error;
pub use search::{Search, Strategy};
pub use settings::Settings;
pub use summary::{
    Event, Microseconds, Outcome, ProblemSummary, Progress, RecordAction, RecordChange, Tuned,
};
pub use trial::{Status, Trial, TrialResult};
pub use tuner::{Devices, Tuner, list_devices};
pub use worker::run_worker;
