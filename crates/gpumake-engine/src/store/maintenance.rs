//! Measures and trims the store. Only files whose names follow the store's layout are touched.

use std::cell::LazyCell;
use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::layout::{BLOBS, BUDGET, ENTRIES, JOURNAL, LOCKS, Store, TEMPORARY, journal_hour};
use crate::lock::held_file::HeldState;
use crate::sys::cache_folder::TEMPORARY_PREFIX;
use crate::sys::files::{remove, size_on_disk};
use crate::{ActionKey, Digest};

/// A temporary file, lock or claim that nobody has written for this long was left by a
/// killed process.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// What a trim removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Removed {
    /// How many files were removed.
    pub files: u64,
    /// The disk space that they took.
    pub bytes: u64,
    /// The disk space that the rest take.
    pub remaining_bytes: u64,
}

pub(super) enum Kind {
    Blob(Digest),
    Entry(ActionKey),
    Journal,
    Temporary,
}

pub(super) struct StoredFile {
    pub(super) kind: Kind,
    pub(super) path: PathBuf,
    size: u64,
    used: SystemTime,
}

impl Store {
    /// The disk space that the store's files take.
    pub(crate) fn measure(&self) -> u64 {
        self.list().iter().map(|file| file.size).sum()
    }

    /// Removes the least recently used files until at most `target` bytes are left. A file that
    /// cannot be removed is an error only if the others are not enough.
    pub(super) fn trim(&self, target: u64) -> io::Result<Removed> {
        self.sweep_temporary_files();
        self.sweep_held_files();
        let mut files = self.list();
        files.sort_by_key(|file| file.used);
        let mut removed = Removed {
            remaining_bytes: files.iter().map(|file| file.size).sum(),
            ..Removed::default()
        };
        let mut first_error = None;
        for file in files {
            if removed.remaining_bytes <= target && target > 0 {
                break;
            }
            if let Err(error) = remove(&file.path) {
                first_error.get_or_insert(error);
                continue;
            }
            removed.files += 1;
            removed.bytes += file.size;
            removed.remaining_bytes -= file.size;
        }
        let first_error = first_error.filter(|_| removed.remaining_bytes > target);
        first_error.map_or(Ok(removed), Err)
    }

    pub(super) fn list(&self) -> Vec<StoredFile> {
        let sharded = |name| {
            children(&self.root.join(name))
                .filter(|shard| shard.file_type().is_ok_and(|kind| kind.is_dir()))
                .flat_map(|shard| children(&shard.path()))
        };
        let blobs = sharded(BLOBS)
            .filter_map(|file| describe(&file, |name| name.parse().ok().map(Kind::Blob)));
        let entries = sharded(ENTRIES).filter_map(|file| {
            describe(&file, |name| {
                Some(Kind::Entry(ActionKey(name.parse().ok()?)))
            })
        });
        let journals = children(&self.root.join(JOURNAL))
            .filter_map(|file| describe(&file, |name| journal_hour(name).map(|_| Kind::Journal)));
        let stored = blobs.chain(entries).chain(journals);
        stored.chain(self.temporary_files()).collect()
    }

    fn temporary_files(&self) -> impl Iterator<Item = StoredFile> + use<> {
        let kind = |name: &str| {
            name.starts_with(TEMPORARY_PREFIX)
                .then_some(Kind::Temporary)
        };
        children(&self.root.join(TEMPORARY)).filter_map(move |file| describe(&file, kind))
    }

    /// Removes what killed processes were writing.
    pub(super) fn sweep_temporary_files(&self) {
        let files = self.temporary_files();
        self.remove_abandoned(files.map(|file| (file.path, file.used)));
    }

    /// Removes the locks and claims of killed processes that nobody has had to take over.
    fn sweep_held_files(&self) {
        let machines = children(&self.root.join(BUDGET)).map(|machine| machine.path());
        let files = (machines.chain([self.root.join(LOCKS)])).flat_map(|folder| children(&folder));
        self.remove_abandoned(files.filter_map(|file| {
            let seen = HeldState::read(&file.path()).ok()??;
            seen.owner().map(|_| (file.path(), seen.heartbeat))
        }));
    }

    fn remove_abandoned(&self, files: impl Iterator<Item = (PathBuf, SystemTime)>) {
        let is_old = |written: SystemTime, now: SystemTime| {
            (now.duration_since(written)).is_ok_and(|age| age > ABANDONED_AFTER)
        };
        // This host's clock may be ahead of the file server's, so both must agree.
        let server_time = LazyCell::new(|| {
            let (file, _registration) = self.temporary_file().ok()?;
            file.as_file().metadata().ok()?.modified().ok()
        });
        for (path, written) in files {
            if is_old(written, SystemTime::now())
                && server_time.is_none_or(|now| is_old(written, now))
            {
                let _ = remove(&path);
            }
        }
    }
}

pub(super) fn children(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

fn describe(file: &DirEntry, kind: impl FnOnce(&str) -> Option<Kind>) -> Option<StoredFile> {
    let metadata = file.metadata().ok().filter(std::fs::Metadata::is_file)?;
    Some(StoredFile {
        kind: kind(file.file_name().to_str()?)?,
        path: file.path(),
        size: size_on_disk(&metadata),
        used: metadata.modified().ok()?,
    })
}
