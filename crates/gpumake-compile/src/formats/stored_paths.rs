//! For `#[serde(with)]` on a list of paths in the cache, which need not be UTF-8 as serde's must.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serializer};

pub(crate) fn serialize<S: Serializer>(paths: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(paths.iter().map(|path| path.as_os_str()))
}

pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
    let paths = Vec::<OsString>::deserialize(from)?;
    Ok(paths.into_iter().map(PathBuf::from).collect())
}
