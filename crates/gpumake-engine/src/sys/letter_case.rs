//! Windows's rule for names that differ only in letter case, which a build for Windows needs anywhere.

use std::ffi::{OsStr, OsString};

/// One spelling for all that Windows takes for the same name.
pub fn case_folded(name: &OsStr) -> OsString {
    name.to_string_lossy().to_uppercase().into()
}
