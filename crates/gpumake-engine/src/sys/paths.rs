//! Paths as bytes, since a hit handles thousands.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The folder, with its slash, and the name of the entry in it that `path` ends with.
pub(crate) fn split(path: &OsStr) -> Option<(&OsStr, &OsStr)> {
    let bytes = path.as_bytes();
    let (folder, name) = bytes.split_at(bytes.iter().rposition(|byte| *byte == b'/')? + 1);
    let is_entry = !matches!(name, b"" | b"." | b"..");
    is_entry.then(|| (OsStr::from_bytes(folder), OsStr::from_bytes(name)))
}

/// For `#[serde(with)]`: serde's own way takes a path byte by byte.
pub(crate) fn serialize<S: Serializer>(path: &OsStr, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_bytes(path.as_bytes())
}

pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<OsString, D::Error> {
    Ok(OsStr::from_bytes(Deserialize::deserialize(from)?).to_owned())
}

/// A name or a path that is stored as its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Bytes(#[serde(with = "self")] pub(crate) OsString);
