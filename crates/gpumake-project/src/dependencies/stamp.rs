//! Keys for the answers of other tools, which hold while the files and variables they read do.

use std::path::Path;

use gpumake_engine::{Command, Key, Stamp};

/// Adds the stamp of a file or a folder, or its absence.
pub(crate) fn with_stamp(key: Key, file: &Path) -> Key {
    let stamp = Stamp::at(file).ok();
    key.setting("file", file)
        .setting("stamp", format!("{stamp:?}"))
}

/// Adds the variables that `command` sets, and those of this process that it reads.
pub(super) fn with_variables(key: Key, command: &Command, is_read: fn(&str) -> bool) -> Key {
    let mut variables: Vec<_> = std::env::vars_os().collect();
    variables.retain(|(name, _)| is_read(&name.to_string_lossy()));
    variables.sort();
    let all = variables.into_iter().chain(command.variables.clone());
    all.fold(key, |key, (name, value)| {
        key.variable(&name.to_string_lossy(), Some(value))
    })
}
