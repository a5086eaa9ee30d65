//! How paths are spelled, and their bytes as compilers print them.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// The file that is empty and discards what is written to it.
pub const NULL_DEVICE: &str = "/dev/null";

/// The path that `bytes` spell. They need not be UTF-8.
pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// [`from_bytes`] for owned bytes.
pub fn from_vec(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

/// The absolute path without links, in a spelling that other programs take.
pub fn real(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    fs_err::canonicalize(path.as_ref())
}

/// One spelling for all that the system takes for the same name of a file or of a variable.
pub fn folded(name: &OsStr) -> Cow<'_, OsStr> {
    Cow::Borrowed(name)
}
