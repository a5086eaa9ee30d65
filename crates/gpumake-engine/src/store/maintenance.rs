//! Measures, trims and checks the store. It touches only files that bear the store's own names.

use std::fs::{DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::{BLOBS, ENTRIES, JOURNAL, Store, TEMPORARY, read_entry};
use crate::{ActionKey, Digest, journal};

/// A file in `tmp` that nobody has written for this long belongs to a killed process.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// What a trim removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Removed {
    /// How many files went.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
    /// The size of those that are left.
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
}

struct Stored {
    kind: Kind,
    path: PathBuf,
    size: u64,
    used: SystemTime,
}

impl Store {
    /// The size of the store's files.
    pub(crate) fn measure(&self) -> u64 {
        self.list().iter().map(|file| file.size).sum()
    }

    /// Removes the least recently used files until at most `target` bytes are left.
    pub(crate) fn trim(&self, target: u64) -> io::Result<Removed> {
        self.sweep_abandoned();
        let mut files = self.list();
        files.sort_by_key(|file| file.used);
        let mut removed = Removed {
            remaining_bytes: files.iter().map(|file| file.size).sum(),
            ..Removed::default()
        };
        for file in files {
            if removed.remaining_bytes <= target && target > 0 {
                break;
            }
            remove(&file.path)?;
            removed.files += 1;
            removed.bytes += file.size;
            removed.remaining_bytes -= file.size;
        }
        Ok(removed)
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
                Kind::Journal => continue,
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
        blobs.chain(entries).chain(journals).collect()
    }

    fn sweep_abandoned(&self) {
        for file in children(&self.root.join(TEMPORARY)) {
            let written = file.metadata().and_then(|metadata| metadata.modified());
            let age = written.ok().and_then(|time| time.elapsed().ok());
            let ours = file.file_name().as_encoded_bytes().starts_with(b".tmp");
            if ours && age.is_some_and(|age| age > ABANDONED_AFTER) {
                let _ = remove(&file.path());
            }
        }
    }
}

fn children(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

fn describe(file: &DirEntry, kind: impl FnOnce(&str) -> Option<Kind>) -> Option<Stored> {
    let metadata = file.metadata().ok().filter(std::fs::Metadata::is_file)?;
    Some(Stored {
        kind: kind(file.file_name().to_str()?)?,
        path: file.path(),
        size: metadata.len(),
        used: metadata.modified().ok()?,
    })
}

/// Removes a file, unless another process just has.
fn remove(path: &Path) -> io::Result<()> {
    match fs_err::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
