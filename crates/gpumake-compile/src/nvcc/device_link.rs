//! Finds the objects and libraries that nvlink reads.

use std::io::Read;
use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Observer};

use super::words::Words;
use crate::cc::names_a_file;
use crate::headers::Installation;

/// Notes every file that `nvlink` may read, and every place where it may look for one. It takes
/// device code from static libraries alone.
pub(super) fn observe(
    observer: &mut Observer<'_>,
    nvlink: &Command,
    host: &Installation,
    scratch: &Path,
) {
    if let Some(option) = nvlink.words().find(|word| is_other_spelling(word)) {
        observer.mark_uncacheable(format!("nvlink finds libraries by {option}"));
    }
    let after = |start| {
        nvlink
            .words()
            .filter_map(move |word| word.strip_prefix(start))
    };
    let folders = after("-L").map(|folder| nvlink.directory.join(folder));
    let folders: Vec<_> = folders
        .chain(host.library_folders.iter().cloned())
        .collect();

    let named = nvlink
        .words()
        .filter(|word| !word.starts_with('-') && names_a_file(word, &nvlink.directory));
    let mut files: Vec<PathBuf> = named.map(|word| nvlink.directory.join(word)).collect();
    for library in after("-l") {
        let name = library
            .strip_prefix(':')
            .map_or_else(|| format!("lib{library}.a"), String::from);
        for folder in &folders {
            observer.probe(folder, &Path::new(&name).with_extension("so"));
            if observer.probe(folder, Path::new(&name)) {
                files.push(folder.join(&name));
            }
        }
    }
    for file in files.iter().filter(|file| !file.starts_with(scratch)) {
        observer.read(file);
        if is_thin_archive(file) {
            observer.mark_uncacheable(format!("{} is a thin archive", file.display()));
        }
    }
}

/// Whether `word` names libraries or their folders, but not as nvcc does: `-lNAME` and `-LFOLDER`.
fn is_other_spelling(word: &str) -> bool {
    let value = word.strip_prefix("-l").or(word.strip_prefix("-L"));
    word.starts_with("--library")
        || value
            .is_some_and(|value| value.is_empty() || value.starts_with('=') || value.contains(','))
}

/// Whether the file is an archive that only names its members.
fn is_thin_archive(path: &Path) -> bool {
    let mut magic = [0; 8];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic == *b"!<thin>\n"
}
