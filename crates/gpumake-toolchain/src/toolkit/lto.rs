//! Lets a toolkit from NVIDIA's wheels optimise device code at link time.
//!
//! nvlink loads `nvvm/lib64/libnvvm.so` from the folder that nvcc is started from, and no flag or
//! variable changes that, but the wheels have only `lib/libnvvm.so.4`. A toolkit that gpumake
//! installs gets a link there. Any other is not ours to change, so its nvcc is started from a view:
//! a folder of links that has the library where it is expected.

use std::io;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::symlink;
use gpumake_engine::Digest;

use super::Toolkit;
use super::find::entries;

const EXPECTED: &str = "nvvm/lib64/libnvvm.so";

impl Toolkit {
    /// The nvcc for an optimising device link: the toolkit's own, or one in a view below `folder`.
    pub fn nvcc_for_lto(&self, folder: &Path) -> io::Result<PathBuf> {
        if misplaced_library(&self.root).is_none() {
            return Ok(self.nvcc.clone());
        }
        let identity = format!("{} {}", self.version, self.root.display());
        let view = folder.join(format!("{:.16}", Digest::of(identity).to_string()));
        if !view.is_dir() {
            fs_err::create_dir_all(folder)?;
            let partial = tempfile::tempdir_in(folder)?;
            fill(partial.path(), &self.root)?;
            // Another build may have made the same view meanwhile.
            fs_err::rename(partial.path(), &view)
                .or_else(|error| view.is_dir().then_some(()).ok_or(error))?;
        }
        Ok(view.join("bin/nvcc"))
    }
}

/// Links the library into its expected place under `root`, unless it is there.
pub(super) fn place_library(root: &Path) -> io::Result<()> {
    let Some(library) = misplaced_library(root) else {
        return Ok(());
    };
    fs_err::create_dir_all(root.join("nvvm/lib64"))?;
    symlink(
        Path::new("../../lib").join(library.file_name().unwrap_or_default()),
        root.join(EXPECTED),
    )
}

fn misplaced_library(root: &Path) -> Option<PathBuf> {
    let library = entries(&root.join("lib"), "libnvvm.so").pop();
    library.filter(|_| !root.join(EXPECTED).exists())
}

/// `bin` and `nvvm` are real folders, since `..` must lead back to the view.
fn fill(view: &Path, root: &Path) -> io::Result<()> {
    fs_err::create_dir(view.join("bin"))?;
    fs_err::create_dir_all(view.join("nvvm/lib64"))?;
    for folder in ["", "bin", "nvvm"] {
        for entry in entries(&root.join(folder), "") {
            let link = view
                .join(folder)
                .join(entry.file_name().unwrap_or_default());
            if !link.exists() {
                symlink(entry, link)?;
            }
        }
    }
    place_library(view)
}
