//! Reads a preprocessed source once, for all that later steps need to know of it.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, Hasher};

use crate::formats::literals::Literals;
use crate::formats::text::{self, Marker};

/// A file that line markers name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct MarkedFile {
    pub(super) name: PathBuf,
    /// As the marker has it, escapes and all, which is how nvcc lists it.
    pub(super) spelled: Vec<u8>,
    pub(super) is_system: bool,
    /// Whether it was included, rather than named by `#line`.
    pub(super) is_included: bool,
}

/// Whose code uses its own source location, as with `__builtin_LINE()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SourceLocationUse {
    None,
    /// Only a system header, which may do so for its caller. Those of Thrust do.
    SystemHeader,
    UserCode,
}

#[derive(Debug)]
pub(super) struct Preprocessed {
    /// The files whose first line appears, in order, which is what nvcc lists in a depfile.
    pub(super) files: Vec<MarkedFile>,
    pub(super) location_use: SourceLocationUse,
    /// A hash of its lines of code, and of where they stand if the code can tell.
    pub(super) code_hash: Digest,
    pub(super) literals: Literals,
}

impl Preprocessed {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        let (mut code, mut literals) = (Hasher::default(), Literals::default());
        let (mut location_use, mut author) = (SourceLocationUse::None, SourceLocationUse::UserCode);
        text::for_each_line(path, |line| {
            literals.take(line);
            if let Some(marker) = Marker::read(line) {
                author = match marker.name {
                    None => author,
                    Some(_) if marker.is_system() => SourceLocationUse::SystemHeader,
                    Some(_) => SourceLocationUse::UserCode,
                };
                files.extend(MarkedFile::of(&marker).filter(|file| seen.insert(file.clone())));
            } else if !line.trim_ascii().is_empty() {
                code.add(line.trim_ascii());
                if text::uses_source_location(line) {
                    location_use = location_use.max(author);
                }
            }
            Ok(())
        })?;
        if location_use != SourceLocationUse::None {
            code.add(Digest::of_file(path)?.as_bytes());
        }
        Ok(Self {
            files,
            location_use,
            code_hash: code.finish(),
            literals,
        })
    }
}

impl MarkedFile {
    /// The file whose first line `marker` marks.
    fn of(marker: &Marker<'_>) -> Option<Self> {
        Some(Self {
            name: (marker.number == b"1").then(|| marker.file())??,
            spelled: marker.name?.to_vec(),
            is_system: marker.is_system(),
            is_included: marker.enters(),
        })
    }
}
