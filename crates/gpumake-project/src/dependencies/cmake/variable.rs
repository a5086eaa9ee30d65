//! CMake's variables on its command line.

use std::ffi::OsString;

/// The option that sets a variable to a list.
pub(super) fn define(
    name: &str,
    members: impl IntoIterator<Item = impl Into<OsString>>,
) -> OsString {
    let list = Vec::from_iter(members.into_iter().map(Into::into)).join(";".as_ref());
    [format!("-D{name}").into(), list].join("=".as_ref())
}
