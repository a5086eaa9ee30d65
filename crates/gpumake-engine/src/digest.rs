//! Hashes of contents.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::{fmt, str};

use serde::{Deserialize, Serialize};

/// A BLAKE3 hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        blake3::hash(bytes.as_ref()).into()
    }

    /// The digest of everything that can be read from `reader`.
    pub(crate) fn of_reader(reader: impl io::Read) -> io::Result<Self> {
        Ok(blake3::Hasher::new()
            .update_reader(reader)?
            .finalize()
            .into())
    }

    /// The digest of a file's contents.
    pub fn of_file(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::of_reader(fs_err::File::open(path.as_ref())?)
    }

    /// The hash itself.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

/// 64 hexadecimal digits.
impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(formatter)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl str::FromStr for Digest {
    type Err = blake3::HexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        blake3::Hash::from_hex(text).map(Self::from)
    }
}

/// Hashes a sequence of pieces. Their boundaries count, so `ab`, `c` differs from `a`, `bc`.
#[derive(Clone, Debug, Default)]
pub struct Hasher {
    hasher: blake3::Hasher,
    /// BLAKE3 is many times faster on long inputs than on single lines.
    pending: Vec<u8>,
}

impl Hasher {
    /// Adds a piece.
    pub fn add(&mut self, piece: impl AsRef<[u8]>) {
        let piece = piece.as_ref();
        self.pending
            .extend_from_slice(&(piece.len() as u64).to_le_bytes());
        self.pending.extend_from_slice(piece);
        if self.pending.len() >= 1 << 16 {
            self.hasher.update(&self.pending);
            self.pending.clear();
        }
    }

    /// Adds pieces, and marks their end.
    pub fn add_list(&mut self, pieces: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        (pieces.into_iter()).for_each(|piece| self.add(piece.as_ref().as_encoded_bytes()));
        self.pending.extend_from_slice(&u64::MAX.to_le_bytes());
        self
    }

    /// The digest of all the pieces.
    pub fn finish(mut self) -> Digest {
        self.hasher.update(&self.pending).finalize().into()
    }
}
