//! Lists folders in which toolkits and compilers may be.

use std::path::{Path, PathBuf};

use crate::program;

/// The entries of a folder whose names start with `prefix`, sorted. A missing folder has none.
pub fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let listed = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = (listed.map(|entry| entry.path()))
        .filter(|path| program::file_name(path).starts_with(prefix))
        .collect();
    paths.sort();
    paths
}
