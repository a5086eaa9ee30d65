//! Where each kind of file is within the store.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::AtomicI64;

use tempfile::NamedTempFile;

use crate::lock::Lock;
use crate::temporary::Registration;
use crate::{CacheFolder, Digest};

const LAYOUT: &str = "store-v1";
pub(super) const BLOBS: &str = "blobs";
pub(super) const ENTRIES: &str = "entries";
pub(super) const TEMPORARY: &str = "tmp";
pub(super) const LOCKS: &str = "locks";
pub(super) const STATS: &str = "stats.json";
pub(crate) const BUDGET: &str = "budget";
pub(crate) const JOURNAL: &str = "journal";

#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) cache_folder: CacheFolder,
    pub(super) root: PathBuf,
    /// The most disk space that the files may take.
    pub(crate) bound: u64,
    /// Bytes that the size in `stats.json` includes for this process, less those that it has used.
    pub(super) reserved: AtomicI64,
    pub(crate) warn: Option<fn(&str)>,
    pub(super) warned: Once,
}

impl Store {
    pub(crate) fn new(cache_directory: &Path) -> Self {
        Self {
            cache_folder: CacheFolder::new(cache_directory),
            root: cache_directory.join(LAYOUT),
            bound: u64::MAX,
            reserved: AtomicI64::new(0),
            warn: None,
            warned: Once::new(),
        }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// A folder of the store, made if it is missing.
    pub(crate) fn folder(&self, name: impl AsRef<Path>) -> io::Result<PathBuf> {
        let folder = self.root.join(name);
        self.cache_folder.create_all(&folder)?;
        Ok(folder)
    }

    /// Waits for the lock called `name`.
    pub(crate) fn lock(&self, name: &str) -> io::Result<Lock> {
        Lock::wait_for(self.folder(LOCKS)?.join(name))
    }

    pub(super) fn path(&self, kind: &str, name: Digest) -> PathBuf {
        let name = name.to_string();
        self.root.join(kind).join(&name[..2]).join(name)
    }

    pub(super) fn temporary_file(&self) -> io::Result<(NamedTempFile, Registration)> {
        let folder = self.folder(TEMPORARY)?;
        Registration::create(|| self.cache_folder.temporary_file(&folder))
    }
}

/// The hour that a file of the journal covers, or `None` if `name` is not such a file's.
pub(crate) fn journal_hour(name: &str) -> Option<u64> {
    name.strip_suffix(".jsonl")?.parse().ok()
}
