//! How paths are spelled, and their bytes as compilers print them.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::sys::letter_case::case_folded;

/// The file that is empty and discards what is written to it.
pub const NULL_DEVICE: &str = "NUL";

/// No file can have this name, so a result that has read it is not cached.
const UNREADABLE: &str = "<a name that is not UTF-8>";

/// The path that `bytes` spell in UTF-8. Other bytes are in a code page that cannot be known.
pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or(UNREADABLE))
}

/// [`from_bytes`] for owned bytes.
pub fn from_vec(bytes: Vec<u8>) -> PathBuf {
    from_bytes(&bytes).to_owned()
}

/// The absolute path without links, in a spelling that other programs take. Compilers do not know
/// the prefix `\\?\`.
pub fn real(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    Ok(dunce::simplified(&fs_err::canonicalize(path.as_ref())?).to_owned())
}

/// One spelling for all that the system takes for the same name of a file or of a variable.
pub fn folded(name: &OsStr) -> Cow<'_, OsStr> {
    Cow::Owned(case_folded(name))
}

/// A path as the system's functions take it.
pub(super) fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}
