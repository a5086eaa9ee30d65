//! Simplifies a path by its text alone.

use std::path::{Component, Path, PathBuf};

/// `path` with each `.` and `..` taken out where its text allows, whatever links it has.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}
