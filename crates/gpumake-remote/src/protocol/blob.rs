//! Pieces of content, and the SHA-256 digests by which a server knows them.

use std::fmt;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ring::digest::{Context, SHA256, SHA256_OUTPUT_LEN};

use serde::{Deserialize, Serialize};

use super::wire;
use crate::error::Error;

/// A server that has several cannot tell SHA-256 from BLAKE3 by the length of a hash.
pub(super) const DIGEST_FUNCTION: i32 = wire::digest_function::Value::Sha256 as i32;

/// A hash in lower-case hexadecimal, and a size.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest {
    pub(crate) hash: String,
    pub(crate) size: u64,
}

impl Digest {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self {
            hash: hex::encode(ring::digest::digest(&SHA256, bytes)),
            size: bytes.len() as u64,
        }
    }

    /// Validates a digest that a server sent, since it becomes part of a resource name.
    pub(crate) fn received(digest: Option<wire::Digest>) -> Result<Self, Error> {
        let wire::Digest { hash, size_bytes } = digest.unwrap_or_default();
        let is_hash = hash.len() == 2 * SHA256_OUTPUT_LEN
            && hash
                .bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        match size_bytes.try_into() {
            Ok(size) if is_hash => Ok(Self { hash, size }),
            _ => Err(Error::Invalid("a malformed digest")),
        }
    }

    pub(crate) fn to_wire(&self) -> wire::Digest {
        wire::Digest {
            hash: self.hash.clone(),
            size_bytes: self.size.cast_signed(),
        }
    }

    /// Fails unless what arrived, whose digest is `received`, is what was asked for.
    pub(crate) fn verify(&self, received: &Self) -> Result<(), Error> {
        if self == received {
            Ok(())
        } else {
            Err(Error::Invalid("bytes that do not match their digest"))
        }
    }
}

/// The form used in resource names: `HASH/SIZE`.
impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.hash, self.size)
    }
}

/// Hashes what is written through it.
pub(super) struct Hasher<W> {
    destination: W,
    context: Context,
    /// How many bytes have been written.
    pub(super) size: u64,
}

impl<W> Hasher<W> {
    pub(super) fn new(destination: W) -> Self {
        Self {
            destination,
            context: Context::new(&SHA256),
            size: 0,
        }
    }

    pub(super) fn digest(self) -> Digest {
        Digest {
            hash: hex::encode(self.context.finish()),
            size: self.size,
        }
    }
}

impl<W: Write> Write for Hasher<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.destination.write(bytes)?;
        self.context.update(&bytes[..written]);
        self.size += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.destination.flush()
    }
}

/// Content to upload. A file stays on disk, since a compiler is too large to hold in a launcher's
/// memory.
#[derive(Clone, Debug)]
pub(crate) struct Blob {
    pub(crate) digest: Digest,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Bytes(Arc<[u8]>),
    File(PathBuf),
}

impl Blob {
    pub(crate) fn bytes(bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self {
            digest: Digest::of(&bytes),
            content: Content::Bytes(bytes),
        }
    }

    pub(crate) fn file(path: &Path) -> io::Result<Self> {
        let mut hasher = Hasher::new(io::sink());
        let mut reader = io::BufReader::with_capacity(1 << 16, fs_err::File::open(path)?);
        io::copy(&mut reader, &mut hasher)?;
        Ok(Self {
            digest: hasher.digest(),
            content: Content::File(path.to_owned()),
        })
    }

    pub(super) fn message(message: &impl prost::Message) -> Self {
        Self::bytes(message.encode_to_vec())
    }

    /// Up to `length` bytes, from `offset` on.
    pub(super) fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let length = length.min(self.digest.size - offset) as usize;
        match &self.content {
            Content::Bytes(bytes) => Ok(bytes[offset as usize..][..length].to_vec()),
            Content::File(path) => {
                let mut file = fs_err::File::open(path)?;
                let mut bytes = vec![0; length];
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(&mut bytes)?;
                Ok(bytes)
            }
        }
    }
}
