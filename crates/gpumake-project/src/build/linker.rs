//! Finds the files that a link depends on beyond the project's own: system libraries, linker
//! scripts, and the places where a library was looked for in vain.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Makes GNU ld, gold, lld and mold print each file that they open.
pub(super) const TRACE: &str = "-Wl,--trace";

/// Takes the traced files out of what a linker printed.
pub(super) fn take_traced(stdout: &mut Vec<u8>, root: &Path) -> Vec<PathBuf> {
    let text = String::from_utf8_lossy(&std::mem::take(stdout)).into_owned();
    let mut files = Vec::new();
    for line in text.lines() {
        // Members are printed as `archive(member)` or as `(archive)member`.
        let mut parts = std::iter::once(line).chain(line.split(['(', ')']));
        match parts.find(|part| root.join(part).is_file()) {
            Some(file) => files.push(file.into()),
            // The temporary objects of link-time optimisation are gone by now.
            None if line.ends_with(".o") => {}
            None => stdout.extend([line.as_bytes(), b"\n"].concat()),
        }
    }
    files
}

/// The files that flags name, as a version script is named, and every file that `-l` could mean in
/// a folder of `-L` or `LIBRARY_PATH`.
pub(super) fn named_by(args: &[OsString], root: &Path) -> Vec<PathBuf> {
    let args: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
    let values = |flag: &str| -> Vec<&str> {
        let value =
            |(index, arg): (usize, &'_ std::borrow::Cow<'_, str>)| match arg.strip_prefix(flag)? {
                "" => Some(&**args.get(index + 1)?),
                _ => Some(&args[index][flag.len()..]),
            };
        args.iter().enumerate().filter_map(value).collect()
    };
    let listed = std::env::var_os("LIBRARY_PATH").unwrap_or_default();
    let listed = std::env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty());
    let folders = values("-L").into_iter().map(PathBuf::from).chain(listed);
    let names = values("-l")
        .into_iter()
        .flat_map(|name| match name.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        });
    let names: Vec<String> = names.collect();
    let candidates = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));

    let flags = args.iter().filter(|arg| !arg.ends_with(".o"));
    let words = flags.flat_map(|arg| arg.split([',', '=', '@']));
    let words = words.map(|word| word.strip_prefix("-T").unwrap_or(word));
    candidates
        .chain(
            words
                .filter(|word| root.join(word).is_file())
                .map(PathBuf::from),
        )
        .collect()
}
