//! Paths as the cache stores them.

use std::ffi::OsString;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::paths::from_bytes;

/// A name or a path that is serialized as one slice. serde's own encoding goes byte by byte, which
/// is too slow for the thousands of paths that a cache hit reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bytes(pub(crate) OsString);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(self.0.as_encoded_bytes())
    }
}

impl<'a> Deserialize<'a> for Bytes {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(from_bytes(Deserialize::deserialize(from)?).into()))
    }
}
