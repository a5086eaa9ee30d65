//! Measures, trims and checks the store. It touches only files that bear the store's own names.

use std::cell::LazyCell;
use std::fs::{DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::{BLOBS, BUDGET, ENTRIES, JOURNAL, LOCKS, Store, TEMPORARY, read_entry};
use crate::lock::held::Snapshot;
use crate::sys::cache_folder::TEMPORARY_PREFIX;
use crate::sys::files::{remove, size_on_disk};
use crate::{ActionKey, Digest, journal};

/// A temporary file, lock or claim that nobody has written for this long is a killed process's.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// What a trim removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Removed {
    /// How many files went.
    pub files: u64,
    /// The disk space that they took.
    pub bytes: u64,
    /// The disk space that the rest take.
    pub remaining_bytes: u64,
}

/// What a check of the whole store found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Checked {
    /// How many files are intact.
    pub intact: u64,
    /// How many were damaged, and have been removed.
    pub damaged: u64,
}

enum Kind {
    Blob(Digest),
    Entry(ActionKey),
    Journal,
    Temporary,
}

struct Stored {
    kind: Kind,
    path: PathBuf,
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
        let mut refusal = None;
        for file in files {
            if removed.remaining_bytes <= target && target > 0 {
                break;
            }
            if let Err(error) = remove(&file.path) {
                refusal.get_or_insert(error);
                continue;
            }
            removed.files += 1;
            removed.bytes += file.size;
            removed.remaining_bytes -= file.size;
        }
        let refusal = refusal.filter(|_| removed.remaining_bytes > target);
        refusal.map_or(Ok(removed), Err)
    }

    /// Reads every blob and entry, and removes those that do not match their names.
    pub(crate) fn verify(&self) -> io::Result<Checked> {
        let mut checked = Checked::default();
        for stored in self.list() {
            let file = match File::open(&stored.path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                file => file?,
            };
            let intact = match stored.kind {
                Kind::Blob(name) => (zstd::Decoder::new(file).and_then(Digest::of_reader))
                    .is_ok_and(|digest| digest == name),
                Kind::Entry(key) => read_entry(key, file).is_some(),
                Kind::Journal | Kind::Temporary => continue,
            };
            if intact {
                checked.intact += 1;
            } else {
                remove(&stored.path)?;
                checked.damaged += 1;
            }
        }
        Ok(checked)
    }

    fn list(&self) -> Vec<Stored> {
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
        let journals = children(&self.root.join(JOURNAL)).filter_map(|file| {
            describe(&file, |name| journal::hour_of(name).map(|_| Kind::Journal))
        });
        let stored = blobs.chain(entries).chain(journals);
        stored.chain(self.temporary_files()).collect()
    }

    fn temporary_files(&self) -> impl Iterator<Item = Stored> + use<> {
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
            let seen = Snapshot::of(&file.path()).ok()??;
            seen.owner().map(|_| (file.path(), seen.renewed))
        }));
    }

    fn remove_abandoned(&self, files: impl Iterator<Item = (PathBuf, SystemTime)>) {
        let is_old = |written: SystemTime, now: SystemTime| {
            (now.duration_since(written)).is_ok_and(|age| age > ABANDONED_AFTER)
        };
        // This host's clock may be ahead of the file server's, so both must agree.
        let server_time = LazyCell::new(|| {
            let (file, _listed) = self.temporary_file().ok()?;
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

fn describe(file: &DirEntry, kind: impl FnOnce(&str) -> Option<Kind>) -> Option<Stored> {
    let metadata = file.metadata().ok().filter(std::fs::Metadata::is_file)?;
    Some(Stored {
        kind: kind(file.file_name().to_str()?)?,
        path: file.path(),
        size: size_on_disk(&metadata),
        used: metadata.modified().ok()?,
    })
}
