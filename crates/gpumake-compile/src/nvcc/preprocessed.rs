//! Reads a preprocessed source once, for all that later steps need to know of it.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, Hasher, search};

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

/// A device pass's source without its layout: no blank lines or indentation, and line markers only
/// where the [`FileKind`] changes.
#[derive(Debug)]
pub(super) struct Stripped {
    pub(super) path: PathBuf,
    /// A hash of it without the lines that may hold a path. It is only a hint that two sources are
    /// the same code in two checkouts.
    pub(super) path_independent_hash: Digest,
    pub(super) location_use: SourceLocationUse,
}

/// Whose code uses its own source location, as with `__builtin_LINE()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SourceLocationUse {
    None,
    /// Only a system header, which may do so for its caller. Those of Thrust do.
    SystemHeader,
    UserCode,
}

/// The kinds of file, which differ in the warnings that the compiler gives in them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum FileKind {
    #[default]
    Source,
    Header,
    SystemHeader,
}

impl FileKind {
    pub(super) fn marker(self) -> &'static [u8] {
        match self {
            Self::Source => b"# 1 \"x\"",
            Self::Header => b"# 1 \"h\"",
            Self::SystemHeader => b"# 1 \"h\" 3",
        }
    }
}

#[derive(Debug)]
pub(super) struct Preprocessed {
    /// The files whose first line appears, in order, which is what nvcc lists in a depfile.
    pub(super) files: Vec<MarkedFile>,
    pub(super) stripped: Option<Stripped>,
    /// A hash of its lines of code, wherever they stand.
    pub(super) code_hash: Digest,
    pub(super) literals: Literals,
}

impl Preprocessed {
    /// Reads the file at `path`; with `strips`, also writes it without its layout.
    pub(super) fn read(path: &Path, strips: bool) -> io::Result<Self> {
        let mut reader = Reader::default();
        let stripped_path = path.with_extension("stripped");
        if strips {
            text::rewrite(path, &stripped_path, |line, stripped| {
                match reader.take_line(line) {
                    true => Ok(()),
                    false => reader.take_code(line.trim_ascii(), stripped),
                }
            })?;
        } else {
            text::for_each_line(path, |line| {
                reader.take_line(line);
                Ok(())
            })?;
        }
        let location_use = reader.location_use();
        Ok(Self {
            files: reader.files,
            code_hash: reader.code.finish(),
            literals: reader.literals,
            stripped: strips.then(|| Stripped {
                path: stripped_path,
                path_independent_hash: reader.path_independent_hash.finish(),
                location_use,
            }),
        })
    }
}

#[derive(Default)]
struct Reader {
    files: Vec<MarkedFile>,
    seen: HashSet<MarkedFile>,
    /// The source's name, which the first marker has.
    source: Option<Vec<u8>>,
    kind: FileKind,
    /// The kind of file of the stripped source's last line.
    written_kind: FileKind,
    path_independent_hash: Hasher,
    is_location_used: bool,
    is_location_used_by_system: bool,
    code: Hasher,
    literals: Literals,
}

impl Reader {
    fn location_use(&self) -> SourceLocationUse {
        if self.is_location_used {
            SourceLocationUse::UserCode
        } else if self.is_location_used_by_system {
            SourceLocationUse::SystemHeader
        } else {
            SourceLocationUse::None
        }
    }

    /// Notes a line, and says whether it is a line marker.
    fn take_line(&mut self, line: &[u8]) -> bool {
        self.literals.take(line);
        let Some(marker) = Marker::read(line) else {
            if !line.trim_ascii().is_empty() {
                self.code.add(line.trim_ascii());
            }
            return false;
        };
        if let Some(name) = marker.name {
            self.kind = match self.source.get_or_insert_with(|| name.to_vec()) {
                _ if marker.is_system() => FileKind::SystemHeader,
                source if source == name => FileKind::Source,
                _ => FileKind::Header,
            };
        }
        if marker.number == b"1"
            && let Some(name) = marker.file()
        {
            let file = MarkedFile {
                name,
                spelled: marker.name.unwrap_or_default().to_vec(),
                is_system: marker.is_system(),
                is_included: marker.enters(),
            };
            if self.seen.insert(file.clone()) {
                self.files.push(file);
            }
        }
        true
    }

    fn take_code(&mut self, code: &[u8], stripped: &mut dyn Write) -> io::Result<()> {
        if code.is_empty() {
            return Ok(());
        }
        if self.written_kind != self.kind {
            self.written_kind = self.kind;
            text::write_line(stripped, self.kind.marker())?;
        }
        match self.kind {
            FileKind::SystemHeader => {
                self.is_location_used_by_system |= text::uses_source_location(code)
            }
            _ => self.is_location_used |= text::uses_source_location(code),
        }
        if !(code.contains(&b'"') && (code.contains(&b'/') || search::contains(code, ".c"))) {
            self.path_independent_hash.add(code);
        }
        text::write_line(stripped, code)
    }
}
