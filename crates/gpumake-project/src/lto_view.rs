//! Lets a toolkit from NVIDIA's wheels optimise device code at link time.
//!
//! nvlink loads `nvvm/lib64/libnvvm.so` from the folder that nvcc is started from, and no flag or
//! variable changes that, but the wheels have only `lib/libnvvm.so.4`. The toolkit may not be ours
//! to change, so nvcc is started from a folder of links that has the library where it is expected.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_toolchain::toolkit::Toolkit;

use crate::plan::Fields;
use crate::unix::replace_link;

const EXPECTED: &str = "nvvm/lib64/libnvvm.so";

/// The nvcc for an optimising device link: the toolkit's own, or one in a view below `folder`.
pub(crate) fn nvcc(toolkit: &Toolkit, folder: &Path) -> io::Result<PathBuf> {
    let root = toolkit.root();
    let Some(library) = misplaced_library(root) else {
        return Ok(toolkit.nvcc().to_owned());
    };
    let name = Fields::default()
        .each([&library])
        .each([toolkit.version().to_string()])
        .digest();
    let view = folder.join(format!("{:.16}", name.to_string()));
    if !view.is_dir() {
        fs_err::create_dir_all(folder)?;
        let partial = tempfile::tempdir_in(folder)?;
        fill(partial.path(), root, &library)?;
        // Another build may have made the same view meanwhile.
        fs_err::rename(partial.path(), &view)
            .or_else(|error| view.is_dir().then_some(()).ok_or(error))?;
    }
    Ok(view.join("bin/nvcc"))
}

fn misplaced_library(root: &Path) -> Option<PathBuf> {
    if root.join(EXPECTED).exists() {
        return None;
    }
    let mut files = std::fs::read_dir(root.join("lib")).ok()?.flatten();
    let library = files.find(|file| {
        file.file_name()
            .as_encoded_bytes()
            .starts_with(b"libnvvm.so")
    })?;
    Some(library.path())
}

/// `bin` must be a real folder, as nvcc goes up from it with `..`.
fn fill(view: &Path, root: &Path, library: &Path) -> io::Result<()> {
    fs_err::create_dir(view.join("bin"))?;
    fs_err::create_dir_all(view.join("nvvm/lib64"))?;
    for folder in ["", "bin", "nvvm"] {
        for entry in fs_err::read_dir(root.join(folder))? {
            let entry = entry?;
            let link = view.join(folder).join(entry.file_name());
            if !link.exists() {
                replace_link(&link, &entry.path())?;
            }
        }
    }
    replace_link(&view.join(EXPECTED), library)
}
