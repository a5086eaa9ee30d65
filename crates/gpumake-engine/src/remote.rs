//! The interfaces to a remote cache and to remote execution.
//!
//! Neither can fail a build: an implementation reports its own errors and answers `None`, and
//! the work is then done here.

use std::time::Duration;

pub use crate::portable::Portable;
use crate::{Action, ActionKey, Digest, Output};

/// A value of the cache with the blobs that it names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bundle {
    /// The encoded value.
    pub value: Vec<u8>,
    /// Each blob, with its zstd frame.
    pub blobs: Vec<(Digest, Vec<u8>)>,
}

/// A value that a remote has, with the blobs that it names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// The encoded value.
    pub value: Vec<u8>,
    /// They stay on the remote until they are needed.
    pub blobs: Vec<Digest>,
}

/// A cache behind the local one. It holds the latest few values of each key.
pub trait RemoteStore: Send + Sync {
    /// The values of `key`, the newest first.
    fn offers(&self, key: ActionKey) -> Vec<Offer>;

    /// The zstd frame of a blob that has been offered, if it arrives whole. The receiver computes the
    /// blob's digest itself.
    fn fetch(&self, blob: Digest) -> Option<Vec<u8>>;

    /// Whether [`Self::publish`] does anything.
    fn is_writable(&self) -> bool;

    /// Offers a value to other machines.
    fn publish(&self, key: ActionKey, bundle: Bundle);
}

/// Runs actions elsewhere, outside the local budget.
pub trait RemoteExecutor: Send + Sync {
    /// Runs an action whose [`Action::portable`] is set, and writes its outputs.
    ///
    /// Its inputs and outputs all lie in [`Action::scratch`], and its arguments name them by
    /// absolute paths.
    fn execute(&self, action: &Action, portable: &Portable) -> Option<Executed>;

    /// How many actions it should be given at once.
    fn slots(&self) -> usize;

    /// Reports that an action which failed on a worker has succeeded locally.
    fn failed_only_there(&self, action: &Action, exit_code: i32, stderr: &[u8]);
}

/// How an action ended on a worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Executed {
    /// Its outputs are in place.
    Succeeded {
        /// What it printed.
        output: Output,
        /// How long it ran, without the wait for a worker, if that is known.
        duration: Option<Duration>,
    },
    /// It wrote no output.
    Failed {
        /// Its status.
        exit_code: i32,
        /// Its messages.
        stderr: Vec<u8>,
    },
}

/// The remote services that an [`Engine`](crate::Engine) uses.
#[derive(Default)]
pub struct Remote {
    /// A shared cache.
    pub store: Option<Box<dyn RemoteStore>>,
    /// A pool of workers.
    pub executor: Option<Box<dyn RemoteExecutor>>,
}
