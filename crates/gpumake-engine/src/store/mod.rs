//! The files of the cache.
//!
//! ```text
//! store-v1/
//!   blobs/ab/<digest>    contents, named by their digest
//!   entries/ab/<key>     a list of small values, newest first, which may name blobs
//!   journal/<hour>.jsonl what each job did
//!   stats.json           counters, and the store's size
//!   locks/, budget/      what running processes hold
//!   tmp/                 files being written
//! ```
//!
//! Blobs and entries are zstd frames, written elsewhere and renamed into place. Each is checked
//! against its name whenever it is read, so nothing is synced to disk: a damaged file is a miss.
//! A file's modification time is its last use. Eviction takes files one by one, and an entry
//! whose blob has gone is a miss too. A new layout takes a new folder beside this one.

mod accounting;
mod maintenance;
mod trouble;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::AtomicI64;

pub use maintenance::{Checked, Removed};
use tempfile::NamedTempFile;
pub use trouble::Trouble;

use crate::lock::Lock;
use crate::sys::files;
use crate::temporary::Listed;
use crate::{ActionKey, CacheFolder, Digest};

const LAYOUT: &str = "store-v1";
const BLOBS: &str = "blobs";
const ENTRIES: &str = "entries";
const TEMPORARY: &str = "tmp";
const LOCKS: &str = "locks";
const STATS: &str = "stats.json";
pub(crate) const BUDGET: &str = "budget";
pub(crate) const JOURNAL: &str = "journal";

/// The fastest level: most blobs are written once and read seldom.
const COMPRESSION_LEVEL: i32 = 1;

#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) cache_folder: CacheFolder,
    root: PathBuf,
    /// The most disk space that the files may take.
    pub(crate) bound: u64,
    /// Bytes that the size in `stats.json` includes for this process, less those that it has used.
    reserved: AtomicI64,
    pub(crate) warn: Option<fn(&str)>,
    warned: Once,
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

    /// Stores all that `contents` gives.
    pub(crate) fn put_blob(&self, contents: impl Read) -> io::Result<Digest> {
        self.put(BLOBS, |file| {
            let mut encoder = zstd::Encoder::new(file, COMPRESSION_LEVEL)?;
            let digest = copy_hashing(contents, &mut encoder)?;
            encoder.finish()?;
            Ok(digest)
        })
    }

    /// Writes a blob to `destination`, which must be discarded if this fails.
    pub(crate) fn copy_blob(&self, digest: Digest, destination: impl Write) -> io::Result<()> {
        let file = open_for_use(&self.blob_path(digest))?;
        if copy_hashing(zstd::Decoder::new(file)?, destination)? == digest {
            Ok(())
        } else {
            Err(damaged(&self.blob_path(digest)))
        }
    }

    pub(crate) fn blob_path(&self, digest: Digest) -> PathBuf {
        self.path(BLOBS, digest)
    }

    /// Replaces an entry. Its checksum covers the key, so it cannot pass for another.
    pub(crate) fn put_entry(&self, key: ActionKey, values: &[Vec<u8>]) -> io::Result<()> {
        let payload = postcard::to_stdvec(values).map_err(io::Error::other)?;
        let checksum = blake3::keyed_hash(key.0.as_bytes(), &payload);
        let framed = [checksum.as_bytes(), payload.as_slice()].concat();
        let frame = zstd::bulk::compress(&framed, COMPRESSION_LEVEL)?;
        self.put(ENTRIES, |file| file.write_all(&frame).map(|()| key.0))?;
        Ok(())
    }

    /// The values of an entry, which has none if it does not exist.
    pub(crate) fn entry(&self, key: ActionKey) -> io::Result<Vec<Vec<u8>>> {
        let path = self.path(ENTRIES, key.0);
        match open_for_use(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            file => read_entry(key, file?).ok_or_else(|| damaged(&path)),
        }
    }

    fn path(&self, kind: &str, name: Digest) -> PathBuf {
        let name = name.to_string();
        self.root.join(kind).join(&name[..2]).join(name)
    }

    fn temporary_file(&self) -> io::Result<(NamedTempFile, Listed)> {
        let folder = self.folder(TEMPORARY)?;
        Listed::create(|| self.cache_folder.temporary_file(&folder))
    }

    /// Stores what `fill` writes, under the name that it returns.
    fn put(
        &self,
        kind: &str,
        fill: impl FnOnce(&mut File) -> io::Result<Digest>,
    ) -> io::Result<Digest> {
        let attempt = || {
            let (mut file, _listed) = self.temporary_file()?;
            let name = fill(file.as_file_mut())?;
            let path = self.path(kind, name);
            (self.cache_folder).create_all(path.parent().expect("the path is within the store"))?;
            let replaced = path.metadata().map_or(0, |old| files::size_on_disk(&old));
            let size = files::size_on_disk(&file.as_file().metadata()?);
            self.reserve(size.saturating_sub(replaced))?;
            fs_err::rename(file.path(), path)?;
            file.disable_cleanup(true);
            Ok(name)
        };
        attempt().inspect_err(|error| self.warn_of(error))
    }
}

fn open_for_use(path: &Path) -> io::Result<File> {
    let file = fs_err::File::open(path)?.into_file();
    // A read-only cache still serves.
    let _ = files::touch(&file);
    Ok(file)
}

fn read_entry(key: ActionKey, file: File) -> Option<Vec<Vec<u8>>> {
    let framed = zstd::decode_all(file).ok()?;
    let (checksum, payload) = framed.split_first_chunk::<32>()?;
    let intact = blake3::keyed_hash(key.0.as_bytes(), payload) == *checksum;
    intact.then(|| postcard::from_bytes(payload).ok())?
}

fn copy_hashing(mut from: impl Read, mut to: impl Write) -> io::Result<Digest> {
    let mut hasher = blake3::Hasher::new();
    let mut buffer = vec![0; 128 * 1024];
    loop {
        let length = from.read(&mut buffer)?;
        if length == 0 {
            return Ok(hasher.finalize().into());
        }
        hasher.update(&buffer[..length]);
        to.write_all(&buffer[..length])?;
    }
}

fn damaged(path: &Path) -> io::Error {
    let message = format!("`{}` is damaged", path.display());
    io::Error::new(io::ErrorKind::InvalidData, message)
}
