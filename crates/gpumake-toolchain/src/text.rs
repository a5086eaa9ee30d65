//! Refuses a path or a variable that is not UTF-8 where it must become text, as in a flag.

use std::ffi::{OsStr, OsString};

/// A path or a variable that is not UTF-8. A lossy conversion would name another file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} is not valid UTF-8: {value:?}\nhint: give the file or folder a name in UTF-8")]
pub struct NotText {
    what: String,
    value: OsString,
}

/// `value` as text. `what` says what it is, as in "the sysroot".
pub fn require(what: &str, value: impl AsRef<OsStr>) -> Result<String, NotText> {
    let value = value.as_ref().to_owned();
    value.into_string().map_err(|value| NotText {
        what: what.to_owned(),
        value,
    })
}
