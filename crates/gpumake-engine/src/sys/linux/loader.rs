//! Asks the dynamic loader which shared libraries a program uses, and where it looks for them.

use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;

use super::paths;
use crate::Command;
use crate::sys::records::Libraries;
use crate::sys::search;

/// The index of libraries that `ldconfig` writes.
pub(crate) const INDEX: &str = "/etc/ld.so.cache";

/// The variables that change which libraries are loaded.
pub(crate) const VARIABLES: [&str; 2] = ["LD_LIBRARY_PATH", "LD_PRELOAD"];

/// Whether a file is a program that glibc's loader starts. [`libraries_of`] would run any other.
pub(crate) fn can_ask_about(file: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    std::fs::File::open(file)?
        .take(4096)
        .read_to_end(&mut start)?;
    Ok(start.starts_with(b"\x7fELF") && search::find(&start, "/ld-linux").is_some())
}

/// Has glibc's loader list the libraries and stop. A static program only prints its version.
pub(crate) fn libraries_of(command: &Command) -> io::Result<Libraries> {
    let answer = (command.without_args().arg("--version").to_process())
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .env("LD_DEBUG", "libs")
        .env_remove("LD_DEBUG_OUTPUT")
        .stdin(Stdio::null())
        .output()?;
    let absolute = |path: &[u8]| command.directory.join(paths::from_bytes(path));
    let loaded = lines(&answer.stdout).filter_map(loaded_path).map(absolute);
    let tried = lines(&answer.stderr).filter_map(|line| after(line, " trying file="));
    Ok(Libraries {
        // The vDSO is listed too, and has no file.
        loaded: loaded.filter(|library| library.exists()).collect(),
        tried: tried
            .map(absolute)
            .chain(["/etc/ld.so.preload".into()])
            .collect(),
    })
}

/// The path in `\tlibm.so.6 => /lib/libm.so.6 (0x7f00)` or `\t/lib/ld.so (0x7f00)`.
fn loaded_path(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix(b"\t")?;
    let path = after(line, " => ").unwrap_or(line);
    Some(&path[..search::find_all(path, " (0x").last()?])
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| *byte == b'\n')
}

fn after<'a>(line: &'a [u8], part: &str) -> Option<&'a [u8]> {
    Some(&line[search::find(line, part)? + part.len()..])
}
