//! Lets a toolkit from NVIDIA's wheels optimise device code at link time.
//!
//! nvlink loads `nvvm/lib64/libnvvm.so` relative to the path that nvcc is started by, and no flag
//! or variable changes that, but the wheels have only `lib/libnvvm.so.4`. A toolkit that gpumake
//! installs gets a link there. gpumake must not change any other toolkit, so its nvcc is started
//! from a mirror: a tree of symbolic links to the toolkit, with the library in the expected place.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::Digest;
use gpumake_engine::sys::files::symlink;

use super::Toolkit;
use crate::folder::entries;
use crate::program::file_name;

const EXPECTED: &str = "nvvm/lib64/libnvvm.so";

impl Toolkit {
    /// The nvcc for a device link with LTO: the toolkit's own, or one in a mirror below `folder`.
    pub fn nvcc_for_lto(&self, folder: &Path) -> io::Result<PathBuf> {
        if misplaced_library(&self.root).is_none() {
            return Ok(self.nvcc.clone());
        }
        let identity = format!("{} {}", self.version, self.root.display());
        let mirror = folder.join(format!("{:.16}", Digest::of(identity).to_string()));
        if !mirror.is_dir() {
            fs_err::create_dir_all(folder)?;
            let partial = tempfile::tempdir_in(folder)?;
            make_mirror(partial.path(), &self.root)?;
            // Another build may have made the same mirror meanwhile.
            fs_err::rename(partial.path(), &mirror)
                .or_else(|error| mirror.is_dir().then_some(()).ok_or(error))?;
        }
        Ok(mirror.join("bin/nvcc"))
    }
}

/// Links the library into its expected place under `root`, unless it is there.
pub(super) fn place_library(root: &Path) -> io::Result<()> {
    let Some(library) = misplaced_library(root) else {
        return Ok(());
    };
    fs_err::create_dir_all(root.join("nvvm/lib64"))?;
    let target = Path::new("../../lib").join(file_name(&library));
    symlink(target, root.join(EXPECTED))
}

fn misplaced_library(root: &Path) -> Option<PathBuf> {
    let library = entries(&root.join("lib"), "libnvvm.so").pop();
    library.filter(|_| !root.join(EXPECTED).exists())
}

/// `bin` and `nvvm` are real folders, since `..` must lead back to the mirror.
fn make_mirror(mirror: &Path, root: &Path) -> io::Result<()> {
    fs_err::create_dir(mirror.join("bin"))?;
    fs_err::create_dir_all(mirror.join("nvvm/lib64"))?;
    for folder in ["", "bin", "nvvm"] {
        for entry in entries(&root.join(folder), "") {
            let link = mirror.join(folder).join(file_name(&entry));
            if !link.exists() {
                symlink(entry, link)?;
            }
        }
    }
    place_library(mirror)
}
