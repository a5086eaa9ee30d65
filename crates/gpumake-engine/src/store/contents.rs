//! Writes, reads and verifies blobs and entries.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::layout::{BLOBS, ENTRIES, Store};
use super::maintenance::Kind;
use crate::sys::files;
use crate::{ActionKey, Digest};

/// The fastest level: most blobs are written once and read seldom.
const COMPRESSION_LEVEL: i32 = 1;

/// What a check of the whole store found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Checked {
    /// How many files are intact.
    pub intact: u64,
    /// How many were damaged, and have been removed.
    pub damaged: u64,
}

impl Store {
    /// Stores everything that can be read from `contents`.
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

    /// Replaces an entry. Its checksum covers the key, so a misplaced file is detected.
    pub(crate) fn put_entry(&self, key: ActionKey, values: &[Vec<u8>]) -> io::Result<()> {
        let payload = postcard::to_stdvec(values).map_err(io::Error::other)?;
        let checksum = blake3::keyed_hash(key.0.as_bytes(), &payload);
        let framed = [checksum.as_bytes(), payload.as_slice()].concat();
        let frame = zstd::bulk::compress(&framed, COMPRESSION_LEVEL)?;
        self.put(ENTRIES, |file| file.write_all(&frame).map(|()| key.0))?;
        Ok(())
    }

    /// The values of an entry. A missing entry has none.
    pub(crate) fn entry(&self, key: ActionKey) -> io::Result<Vec<Vec<u8>>> {
        let path = self.path(ENTRIES, key.0);
        match open_for_use(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            file => read_entry(key, file?).ok_or_else(|| damaged(&path)),
        }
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
                files::remove(&stored.path)?;
                checked.damaged += 1;
            }
        }
        Ok(checked)
    }

    /// Stores what `fill` writes, under the name that it returns.
    fn put(
        &self,
        kind: &str,
        fill: impl FnOnce(&mut File) -> io::Result<Digest>,
    ) -> io::Result<Digest> {
        let attempt = || {
            let (mut file, _registration) = self.temporary_file()?;
            let name = fill(file.as_file_mut())?;
            let path = self.path(kind, name);
            (self.cache_folder).create_all(path.parent().expect("the path is within the store"))?;
            let replaced = path.metadata().map_or(0, |old| files::size_on_disk(&old));
            let size = files::size_on_disk(&file.as_file().metadata()?);
            self.reserve(size.saturating_sub(replaced))?;
            files::persist(file, &path)?;
            Ok(name)
        };
        attempt().inspect_err(|error| self.warn_of(error))
    }
}

/// Opens a stored file, and marks it as recently used.
fn open_for_use(path: &Path) -> io::Result<File> {
    let file = fs_err::File::open(path)?.into_file();
    // This fails in a read-only cache, which can still be read.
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
