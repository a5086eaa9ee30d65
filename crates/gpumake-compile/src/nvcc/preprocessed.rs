//! Reads a preprocessed source once, for all that later steps need to know of it.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, Hasher};

use crate::formats::literals::Literals;
use crate::formats::text::{self, Marker, Position};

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
        let (mut location_use, mut next) = (SourceLocationUse::None, Position::default());
        text::for_each_source_line(path, |line| {
            // nvcc also lists a file that a marker within a raw string names.
            for part in line.splitn(text::span(line), |byte| *byte == b'\n') {
                literals.take(part);
                let file = Marker::read(part).and_then(|marker| MarkedFile::of(&marker));
                files.extend(file.filter(|file| seen.insert(file.clone())));
            }
            if let Some(marker) = Marker::read(line) {
                next.follow(&marker);
            } else if !line.trim_ascii().is_empty() {
                code.add(line.trim_ascii());
                if text::uses_source_location(line) {
                    location_use = location_use.max(match next.is_system {
                        true => SourceLocationUse::SystemHeader,
                        false => SourceLocationUse::UserCode,
                    });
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

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Preprocessed {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Preprocessed::read(file.path()).unwrap()
    }

    #[test]
    fn the_lines_of_a_raw_string_are_code() {
        let text = "# 1 \"k.cu\"\nauto s = R\"(\n# 5 \"x\" 3\n)\";\nint n = __builtin_LINE();\n";
        assert_eq!(read(text).location_use, SourceLocationUse::UserCode);
        let hash = |string: &str| read(&format!("auto s = R\"({string})\";\n")).code_hash;
        assert_ne!(hash("\n a\n"), hash("\na\n"));
    }
}
