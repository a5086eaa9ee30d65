//! Where a call keeps its intermediate files.

use std::path::PathBuf;

use gpumake_engine::{Command, Scratch, Staged};

use crate::pass_through::{Reason, Stop};

/// A new folder, where `command` would put its own temporary files. If there is no such place the
/// call passes through, since a compiler has ways to do without one.
pub(crate) fn for_command(command: &Command) -> Result<Scratch, Stop> {
    Scratch::within(&parent(command)).map_err(|error| Reason::NoScratch.of(error))
}

/// A new folder with a path for each of a call's `outputs`.
pub(crate) fn staging(command: &Command, outputs: &[PathBuf]) -> Result<Staged, Stop> {
    let scratch = for_command(command)?;
    let files = (0..outputs.len()).map(|number| scratch.path().join(number.to_string()));
    Ok(Staged {
        files: files.collect(),
        scratch: scratch.into(),
    })
}

pub(crate) fn parent(command: &Command) -> PathBuf {
    let names: &[&str] = match cfg!(windows) {
        true => &["TMP", "TEMP"],
        false => &["TMPDIR"],
    };
    let mut values = names.iter().filter_map(|name| command.variable(name));
    match values.find(|value| !value.is_empty()) {
        Some(named) => command.directory.join(named),
        None if cfg!(windows) => std::env::temp_dir(),
        None => "/tmp".into(),
    }
}
