//! Finds the files that a link depends on beyond the project's own: system libraries, linker
//! scripts, and the places where a library was looked for in vain.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::layout::paths_in;

/// Makes GNU ld, gold, lld and mold print each file that they open.
pub(super) const TRACE: &str = "-Wl,--trace";

/// The linker's flags that name a file for it to write.
const OUTPUT_FLAGS: [&str; 3] = ["-Map", "--Map", "--dependency-file"];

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

/// The files that a link with these arguments depends on though the linker does not trace them:
/// those that flags name, as a version script is named, and every file that `-l` could mean.
pub(super) fn named_by(args: &[OsString], traced: &[PathBuf], root: &Path) -> Vec<PathBuf> {
    let args: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
    let args: Vec<&str> = args.iter().map(AsRef::as_ref).collect();
    let listed = std::env::var_os("LIBRARY_PATH").unwrap_or_default();
    let listed = std::env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty());
    let folders = values(&args, "-L").into_iter().map(PathBuf::from);
    let names = values(&args, "-l").into_iter();
    let names: Vec<String> = names
        .flat_map(|name| match name.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        })
        .collect();
    // In the linker's own folders too, a shared library that appears takes an archive's place.
    let is_searched = |file: &&PathBuf| names.iter().any(|name| file.ends_with(name));
    let searched = traced.iter().filter(is_searched);
    let own = searched.filter_map(|file| Some(file.parent()?.to_owned()));
    let folders: IndexSet<PathBuf> = folders.chain(listed).chain(own).collect();
    let candidates = folders
        .iter()
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    let flags = args.iter().filter(|arg| !arg.ends_with(".o"));
    let written: Vec<_> = OUTPUT_FLAGS
        .iter()
        .flat_map(|flag| values(&args, flag))
        .collect();
    let is_read = |file: &&str| {
        !written
            .iter()
            .any(|other| other.trim_start_matches('=') == *file)
    };
    let files = flags.flat_map(|flag| files_in(flag, root)).filter(is_read);
    candidates.chain(files.map(PathBuf::from)).collect()
}

/// The first file or folder that link flags name by its path from `root`.
pub(crate) fn first_relative_path<'a>(flags: &[&'a str], root: &'a Path) -> Option<&'a str> {
    let files = flags.iter().flat_map(|flag| files_in(flag, root));
    let folders = values(flags, "-L").into_iter();
    // `-L=DIR` starts at the sysroot.
    let mut paths = files.chain(folders.filter(|folder| !folder.starts_with('=')));
    paths.find(|path| Path::new(path).is_relative())
}

fn files_in<'a>(flag: &'a str, root: &'a Path) -> impl Iterator<Item = &'a str> {
    let paths = paths_in(flag).map(|path| path.strip_prefix("-T").unwrap_or(path));
    paths.filter(|path| root.join(path).is_file())
}

/// The values of a flag of the linker, joined to it or after it, in `-Wl,` or not.
fn values<'a>(args: &[&'a str], flag: &str) -> Vec<&'a str> {
    let unwrap = |arg: &&'a str| match arg.strip_prefix("-Wl,") {
        Some(list) => list.split(',').collect(),
        None => vec![*arg],
    };
    let mut words = args
        .iter()
        .flat_map(unwrap)
        .filter(|word| *word != "-Xlinker");
    let mut values = Vec::new();
    while let Some(word) = words.next() {
        match word.strip_prefix(flag) {
            Some("") => values.extend(words.next()),
            joined => values.extend(joined),
        }
    }
    values
}
