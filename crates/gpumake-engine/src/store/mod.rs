//! The files of the cache on disk.
//!
//! ```text
//! store-v1/
//!   blobs/ab/<digest>    contents, named by their digest
//!   entries/ab/<key>     a list of small values, newest first, which may name blobs
//!   journal/<hour>.jsonl what each job did
//!   stats.json           counters, and the store's size
//!   locks/, budget/      locks and claims of running processes
//!   tmp/                 files being written
//! ```
//!
//! Blobs and entries are zstd frames, written elsewhere and renamed into place. Each is checked
//! against its name whenever it is read, so nothing is synced to disk: a damaged file is a miss.
//! A file's modification time is its last use. Eviction takes files one by one, and an entry
//! whose blob has gone is a miss too. A new layout takes a new folder beside this one.

mod accounting;
mod contents;
mod layout;
mod maintenance;
mod write_problem;

pub use contents::Checked;
pub(crate) use layout::{BUDGET, JOURNAL, Store, journal_hour};
pub use maintenance::Removed;
pub use write_problem::WriteProblem;
