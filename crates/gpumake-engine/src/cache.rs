//! Typed values and blobs over the store and its remote, where every fault is a miss.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::lock::Lock;
use crate::remote::{Bundle, RemoteStore};
use crate::store::Store;
use crate::{ActionKey, Digest, Key, Moment, Stamp};

/// How many values a key keeps, such as one for each branch on which a header differs.
const VALUES_PER_KEY: usize = 32;

/// From this size, looking a file's digest up is quicker than hashing it.
const LARGE_FILE: u64 = 512 * 1024;

/// Who may use a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// This machine.
    Local,
    /// Any machine that shares the remote cache.
    Shared,
}

/// The cache as the rest of gpumake sees it.
pub struct Cache {
    pub(crate) store: Store,
    pub(crate) remote: Option<Box<dyn RemoteStore>>,
    faults: AtomicU64,
    digests: Mutex<HashMap<PathBuf, (Stamp, Digest)>>,
    /// The files that this process has stored, often under several keys, by their sizes.
    stored: Mutex<HashMap<u64, HashSet<Digest>>>,
}

impl Cache {
    pub(crate) fn new(directory: &Path) -> Self {
        Self {
            store: Store::new(directory),
            remote: None,
            faults: AtomicU64::new(0),
            digests: Mutex::default(),
            stored: Mutex::default(),
        }
    }

    /// Whether `folder` is a cache's.
    pub fn is_in(folder: &Path) -> bool {
        Store::new(folder).root().is_dir()
    }

    /// What `accept` makes of the newest value of `key` that it takes.
    pub fn find<T: DeserializeOwned, R>(
        &self,
        key: &Key,
        reach: Reach,
        mut accept: impl FnMut(T) -> Option<R>,
    ) -> Option<R> {
        let key = key.digest();
        self.find_local(key, &mut accept).or_else(|| match reach {
            Reach::Local => None,
            Reach::Shared => self.find_remote(key, accept),
        })
    }

    /// The newest value of `key`.
    pub fn get<T: DeserializeOwned>(&self, key: &Key, reach: Reach) -> Option<T> {
        self.find(key, reach, Some)
    }

    /// Whether `key` has a value, of whatever type.
    pub fn contains(&self, key: &Key, reach: Reach) -> bool {
        self.get::<()>(key, reach).is_some()
    }

    /// Makes `value` the only value of `key`, on this machine.
    pub fn set(&self, key: &Key, value: &impl Serialize) {
        let stored = encode(value).and_then(|value| self.store.put_entry(key.digest(), &[value]));
        self.tolerate(stored);
    }

    /// Makes `value`, which names `blobs`, the newest value of `key`.
    pub fn add(&self, key: &Key, reach: Reach, value: &impl Serialize, blobs: &[Digest]) {
        let key = key.digest();
        let Some(value) = self.tolerate(encode(value)) else {
            return;
        };
        self.prepend(key, &value);
        let remote = self.remote.as_ref();
        if let Some(remote) = remote.filter(|to| reach == Reach::Shared && to.is_writable()) {
            let frames =
                (blobs.iter()).map(|blob| Ok((*blob, fs_err::read(self.store.blob_path(*blob))?)));
            if let Some(blobs) = self.tolerate(frames.collect()) {
                remote.publish(key, Bundle { value, blobs });
            }
        }
    }

    /// Stores a blob.
    pub fn put(&self, contents: impl io::Read) -> Option<Digest> {
        self.tolerate(self.store.put_blob(contents))
    }

    /// Stores a file's contents as a blob.
    pub fn put_file(&self, path: &Path) -> Option<Digest> {
        let stored = || self.stored.lock().expect("no holder of this lock panics");
        let size = self.tolerate(fs_err::metadata(path))?.len();
        // Storing hashes the file too, so it is hashed first only if that may spare compressing it.
        let of_same_size = stored().get(&size).cloned();
        if let Some(digests) = of_same_size {
            let digest = self.tolerate(Digest::of_file(path))?;
            if digests.contains(&digest) && self.store.blob_path(digest).exists() {
                return Some(digest);
            }
        }
        let digest = self.put(self.tolerate(fs_err::File::open(path))?)?;
        stored().entry(size).or_default().insert(digest);
        Some(digest)
    }

    /// A blob's contents.
    pub fn read(&self, blob: Digest) -> Option<Vec<u8>> {
        self.download_if_missing(blob);
        let mut contents = Vec::new();
        self.unless_evicted(self.store.copy_blob(blob, &mut contents))?;
        Some(contents)
    }

    /// Writes a blob to `path`, whole or not at all.
    pub fn restore(&self, blob: Digest, path: &Path, executable: bool) -> Option<()> {
        self.download_if_missing(blob);
        let fill = |file: &mut std::fs::File| self.store.copy_blob(blob, file);
        self.unless_evicted(crate::temporary::replace_with(path, executable, fill))
    }

    /// The digest of a file that lasts, such as a header or a compiler. It is read only if its
    /// stamp is new.
    pub fn digest(&self, path: &Path) -> io::Result<Digest> {
        let before = Moment::now();
        let stamp = Stamp::at(path)?;
        if !stamp.is_file() {
            let message = format!("`{}` is not a plain file", path.display());
            return Err(io::Error::other(message));
        } else if stamp.changed_since(before) {
            return Digest::of_file(path);
        }
        let known = || self.digests.lock().expect("no holder of this lock panics");
        if let Some((_, digest)) = known().get(path).filter(|(seen, _)| *seen == stamp) {
            return Ok(*digest);
        }
        let digest = if stamp.size() < LARGE_FILE {
            Digest::of_file(path)?
        } else {
            self.digest_large(path, stamp)?
        };
        known().insert(path.to_owned(), (stamp, digest));
        Ok(digest)
    }

    fn digest_large(&self, path: &Path, stamp: Stamp) -> io::Result<Digest> {
        let key = Key::new("file digest").setting("path", path);
        let current = |(seen, digest): (Stamp, Digest)| (seen == stamp).then_some(digest);
        if let Some(digest) = self.find(&key, Reach::Local, current) {
            return Ok(digest);
        }
        // All the launchers of a first build want the same compilers' digests at once.
        let _only_reader = self.lock(key.digest());
        if let Some(digest) = self.find(&key, Reach::Local, current) {
            return Ok(digest);
        }
        let digest = Digest::of_file(path)?;
        self.set(&key, &(stamp, digest));
        Ok(digest)
    }

    pub(crate) fn find_local<T: DeserializeOwned, R>(
        &self,
        key: ActionKey,
        accept: impl FnMut(T) -> Option<R>,
    ) -> Option<R> {
        let values = self.tolerate(self.store.entry(key))?;
        (values.iter())
            .filter_map(|value| postcard::from_bytes(value).ok())
            .find_map(accept)
    }

    /// A value's blobs are downloaded as `accept` reads them, so one that it refuses for its evidence
    /// costs no more than that.
    pub(crate) fn find_remote<T: DeserializeOwned, R>(
        &self,
        key: ActionKey,
        mut accept: impl FnMut(T) -> Option<R>,
    ) -> Option<R> {
        self.remote.as_ref()?.offers(key).iter().find_map(|offer| {
            let accepted = accept(postcard::from_bytes(&offer.value).ok()?)?;
            (offer.blobs.iter()).for_each(|blob| _ = self.download_if_missing(*blob));
            self.prepend(key, &offer.value);
            Some(accepted)
        })
    }

    fn download_if_missing(&self, blob: Digest) -> Option<Digest> {
        let remote = self.remote.as_ref();
        let frame = (remote.filter(|_| !self.store.blob_path(blob).exists()))?.fetch(blob)?;
        self.put(self.tolerate(zstd::Decoder::new(frame.as_slice()))?)
    }

    /// Puts `new` in the place of `old` among the values of `key`, on this machine.
    pub(crate) fn replace<T: Serialize>(&self, key: ActionKey, old: &T, new: &T) {
        let replace = || {
            let (old, new, mut values) = (encode(old)?, encode(new)?, self.store.entry(key)?);
            if let Some(value) = values.iter_mut().find(|value| **value == old) {
                *value = new;
            }
            self.store.put_entry(key, &values)
        };
        self.tolerate(replace());
    }

    pub(crate) fn lock(&self, key: ActionKey) -> Option<Lock> {
        self.tolerate(self.store.lock(&key.to_string()))
    }

    /// Counts and logs a fault.
    pub(crate) fn tolerate<T>(&self, result: io::Result<T>) -> Option<T> {
        let note = |error: &io::Error| {
            self.faults.fetch_add(1, Ordering::Relaxed);
            log::warn!("cache fault: {error}");
        };
        result.inspect_err(note).ok()
    }

    pub(crate) fn take_faults(&self) -> u64 {
        self.faults.swap(0, Ordering::Relaxed)
    }

    fn unless_evicted(&self, result: io::Result<()>) -> Option<()> {
        match result {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            result => self.tolerate(result),
        }
    }

    /// Two processes that do this at once may lose one value, which costs a miss.
    fn prepend(&self, key: ActionKey, value: &[u8]) {
        let mut values = self.store.entry(key).unwrap_or_default();
        values.retain(|other| other != value);
        values.insert(0, value.to_owned());
        values.truncate(VALUES_PER_KEY);
        self.tolerate(self.store.put_entry(key, &values));
    }
}

pub(crate) fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(io::Error::other)
}
