//! Reads the arguments of a link as bytes, since they hold file names.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_compile::response_file;
use gpumake_engine::sys::paths::from_bytes;

use crate::argument_paths::{paths_in, values};

/// gcc's own limit, which also stops a response file that includes itself.
const MAX_RESPONSE_FILES: usize = 2000;

/// The first file or folder that the link flags name by a path relative to `root`.
pub(crate) fn first_relative_path<'a>(flags: &'a [&str], root: &'a Path) -> Option<&'a str> {
    let files = flags
        .iter()
        .flat_map(|flag| files_in(flag.as_bytes(), root));
    let folders = values(flags, "-L").into_iter();
    // `-L=DIR` starts at the sysroot.
    let paths = files.chain(folders.filter(|folder| !folder.starts_with(b"=")));
    paths
        .map(from_bytes)
        .find(|path| path.is_relative())?
        .to_str()
}

/// The files that an argument names, a script after `-T` too.
pub(super) fn files_in<'a>(arg: &'a [u8], root: &'a Path) -> impl Iterator<Item = &'a [u8]> {
    paths_in(arg)
        .map(|part| part.strip_prefix(b"-T").unwrap_or(part))
        .filter(|part| root.join(from_bytes(part)).is_file())
}

/// Replaces each `@file` by that response file's arguments, recursively, and adds the files to
/// `read`. Drivers and linkers all look for a nested file from the working folder.
pub(super) fn expand(
    mut args: Vec<Vec<u8>>,
    root: &Path,
    read: &mut Vec<PathBuf>,
) -> io::Result<Vec<Vec<u8>>> {
    let (mut expanded, mut files) = (Vec::new(), 0);
    args.reverse();
    while let Some(arg) = args.pop() {
        let file = arg
            .strip_prefix(b"@")
            .map(|name| root.join(from_bytes(name)));
        read.extend(file.clone());
        let Some(file) = file.filter(|file| file.exists()) else {
            expanded.push(arg);
            continue;
        };
        files += 1;
        if files > MAX_RESPONSE_FILES || !file.is_file() {
            return Err(io::Error::other(format!(
                "{} cannot be expanded",
                file.display()
            )));
        }
        args.extend(split(&fs_err::read(file)?)?.into_iter().rev());
    }
    Ok(expanded)
}

/// Splits a response file, or a command that `-###` prints.
pub(super) fn split(text: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    match response_file::split(text, response_file::QUOTES) {
        (args, false) => Ok(args),
        (_, true) => Err(io::Error::other("a quote in the arguments is not closed")),
    }
}
