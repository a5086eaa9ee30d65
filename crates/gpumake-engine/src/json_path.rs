//! Paths in JSON, whose strings cannot hold bytes that are not UTF-8.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::sys::paths;

/// A path that is not UTF-8, where JSON output promises a string.
#[derive(Debug, thiserror::Error)]
#[error(
    "JSON cannot hold {0:?}, which is not valid UTF-8\nhint: give it a name in UTF-8, or ask for the plain output"
)]
pub struct NotText(PathBuf);

/// The path as a string for JSON output.
pub fn text(path: &Path) -> Result<&str, NotText> {
    path.to_str().ok_or_else(|| NotText(path.to_owned()))
}

/// For `#[serde(serialize_with)]`: serde's own error does not name the path.
pub fn as_text<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(text(path).map_err(serde::ser::Error::custom)?)
}

/// A path in gpumake's own files: a string if it can be one, and otherwise an array of its bytes.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Exact {
    Text(String),
    Bytes(Vec<u8>),
}

impl Exact {
    fn of(path: &Path) -> Self {
        match path.to_str() {
            Some(text) => Self::Text(text.to_owned()),
            None => Self::Bytes(path.as_os_str().as_encoded_bytes().to_owned()),
        }
    }

    fn into_path(self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => paths::from_vec(bytes),
        }
    }
}

/// For `#[serde(with)]` on a path that must survive exactly.
pub(crate) mod exact {
    use super::{Deserialize, Deserializer, Exact, Path, PathBuf, Serialize, Serializer};

    pub(crate) fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        Exact::of(path).serialize(to)
    }

    pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<PathBuf, D::Error> {
        Exact::deserialize(from).map(Exact::into_path)
    }
}

/// For `#[serde(with)]` on a list of paths that must survive exactly.
pub(crate) mod exact_list {
    use super::{Deserialize, Deserializer, Exact, PathBuf, Serializer};

    pub(crate) fn serialize<S: Serializer>(paths: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(paths.iter().map(|path| Exact::of(path)))
    }

    pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
        let paths = Vec::deserialize(from)?;
        Ok(paths.into_iter().map(Exact::into_path).collect())
    }
}
