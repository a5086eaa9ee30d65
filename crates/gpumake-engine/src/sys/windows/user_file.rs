//! Rewrites a file that belongs to the user, such as one that a project commits.

#![allow(
    unsafe_code,
    reason = "the standard library's rename drops a file's permissions"
)]

use std::io;
use std::path::{Path, PathBuf};
use std::ptr::null;

use windows_sys::Win32::Storage::FileSystem::{REPLACEFILE_IGNORE_MERGE_ERRORS, ReplaceFileW};

use super::files::when_free;
use super::handle::check;
use super::paths::{real, wide};
use crate::{Scratch, write_atomically};

/// The path at the end of `path`'s symbolic links. No file need be there.
pub fn resolve(path: &Path) -> PathBuf {
    let target = path.is_symlink().then(|| real(path).ok()).flatten();
    target.unwrap_or_else(|| path.to_owned())
}

/// Gives a file new contents, and keeps its symbolic links and its permissions.
pub fn rewrite(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let path = std::path::absolute(resolve(path))?;
    if !path.is_file() {
        return write_atomically(path, contents);
    }
    let scratch = Scratch::within(path.parent().unwrap_or(&path))?;
    let new = scratch.path().join("new");
    fs_err::write(&new, contents)?;
    let (old, new, flags) = (wide(&path), wide(&new), REPLACEFILE_IGNORE_MERGE_ERRORS);
    when_free(&path, || {
        // SAFETY: both names end with a zero and outlive the call, and the other pointers may be null.
        check(unsafe { ReplaceFileW(old.as_ptr(), new.as_ptr(), null(), flags, null(), null()) })
    })
}
