//! Reads the arguments of a link as bytes, since they hold file names.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths::from_bytes;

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

/// The files that an argument names: itself, or a part as in `--script=a`, `-Wl,a,b` and `@a`.
pub(super) fn files_in<'a>(arg: &'a [u8], root: &'a Path) -> impl Iterator<Item = &'a [u8]> {
    let is_separator = |byte: &u8| b",=@".contains(byte);
    let starts = (1..arg.len()).filter(move |&start| is_separator(&arg[start - 1]));
    let tails = std::iter::once(0).chain(starts).map(|start| &arg[start..]);
    let parts = tails.chain(arg.split(is_separator));
    parts
        .map(|part| part.strip_prefix(b"-T").unwrap_or(part))
        .filter(|part| root.join(from_bytes(part)).is_file())
}

/// The values of a linker flag in any spelling: `-Ldir`, `-L dir`, `-Wl,-L,dir` or `--flag=value`.
pub(super) fn values<'a>(args: &'a [impl AsRef<[u8]>], flag: &str) -> Vec<&'a [u8]> {
    let unwrap = |arg: &'a [u8]| match arg.strip_prefix(b"-Wl,") {
        Some(list) => list.split(|&byte| byte == b',').collect(),
        None => vec![arg],
    };
    let words = args.iter().map(AsRef::as_ref).flat_map(unwrap);
    let mut words = words.filter(|word| *word != b"-Xlinker");
    let is_long = flag.len() > "-L".len();
    let mut values = Vec::new();
    while let Some(word) = words.next() {
        match word.strip_prefix(flag.as_bytes()) {
            Some([]) => values.extend(words.next()),
            Some(joined) if is_long => values.extend(joined.strip_prefix(b"=")),
            joined => values.extend(joined),
        }
    }
    values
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

/// Splits a response file, or a command that `-###` prints. Unlike a shell's, this syntax has no
/// comments, and its backslash also escapes between single quotes.
pub(super) fn split(text: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    let (mut args, mut arg, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            args.extend(arg.take());
            continue;
        }
        let arg = arg.get_or_insert_default();
        match (byte, quote) {
            (b'\\', _) => arg.extend(bytes.next()),
            (b'"' | b'\'', None) => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => arg.push(byte),
        }
    }
    args.extend(arg);
    match quote {
        None => Ok(args),
        Some(_) => Err(io::Error::other("a quote in the arguments is not closed")),
    }
}
