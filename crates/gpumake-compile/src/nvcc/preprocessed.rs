//! What one pass over a preprocessed file tells.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, Hasher, search};

use crate::literals::Literals;
use crate::text::{self, Marker};

/// A file that line markers name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Named {
    pub(super) name: PathBuf,
    /// As the marker has it, escapes and all, which is how nvcc lists it.
    pub(super) spelled: Vec<u8>,
    pub(super) is_system: bool,
    /// Whether it was included, rather than named by `#line`.
    pub(super) entered: bool,
}

/// A device pass's text without its layout: no blank lines or indentation, and line markers only
/// where the [`Place`] changes.
#[derive(Debug)]
pub(super) struct Flat {
    pub(super) path: PathBuf,
    /// The digest of the flat text less the lines that may hold a path. It is only a hint that
    /// two texts are the same code in two places.
    pub(super) likeness: Digest,
    pub(super) asker: Asker,
}

/// Whose code asks where it is, as with `__builtin_LINE()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Asker {
    Nobody,
    /// Only a system header, which may do so for its caller. Those of Thrust do.
    System,
    /// The user's own code.
    User,
}

/// The kinds of file, which differ in the warnings that the compiler gives in them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Place {
    #[default]
    Source,
    Header,
    SystemHeader,
}

impl Place {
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
    pub(super) files: Vec<Named>,
    pub(super) flat: Option<Flat>,
    /// The digest of its lines of code, wherever they stand.
    pub(super) code: Digest,
    pub(super) literals: Literals,
}

impl Preprocessed {
    /// Reads the file at `path`; with `flatten`, also writes its flat text beside it.
    pub(super) fn read(path: &Path, flatten: bool) -> io::Result<Self> {
        let mut reader = Reader::default();
        let flat_path = path.with_extension("flat");
        if flatten {
            text::rewrite(path, &flat_path, |line, flat| {
                match reader.take_line(line) {
                    true => Ok(()),
                    false => reader.take_code(line.trim_ascii(), flat),
                }
            })?;
        } else {
            text::for_each_line(path, |line| {
                reader.take_line(line);
                Ok(())
            })?;
        }
        let asker = reader.asker();
        Ok(Self {
            files: reader.files,
            code: reader.code.finish(),
            literals: reader.literals,
            flat: flatten.then(|| Flat {
                path: flat_path,
                likeness: reader.likeness.finish(),
                asker,
            }),
        })
    }
}

#[derive(Default)]
struct Reader {
    files: Vec<Named>,
    seen: HashSet<Named>,
    /// The source's name, which the first marker has.
    source: Option<Vec<u8>>,
    place: Place,
    /// The place of the flat text's last line.
    written_place: Place,
    likeness: Hasher,
    user_asks: bool,
    system_asks: bool,
    code: Hasher,
    literals: Literals,
}

impl Reader {
    fn asker(&self) -> Asker {
        if self.user_asks {
            Asker::User
        } else if self.system_asks {
            Asker::System
        } else {
            Asker::Nobody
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
            self.place = match self.source.get_or_insert_with(|| name.to_vec()) {
                _ if marker.is_system() => Place::SystemHeader,
                source if source == name => Place::Source,
                _ => Place::Header,
            };
        }
        if marker.number == b"1"
            && let Some(name) = marker.file()
        {
            let named = Named {
                name,
                spelled: marker.name.unwrap_or_default().to_vec(),
                is_system: marker.is_system(),
                entered: marker.enters(),
            };
            if self.seen.insert(named.clone()) {
                self.files.push(named);
            }
        }
        true
    }

    fn take_code(&mut self, code: &[u8], flat: &mut dyn Write) -> io::Result<()> {
        if code.is_empty() {
            return Ok(());
        }
        if self.written_place != self.place {
            self.written_place = self.place;
            text::write_line(flat, self.place.marker())?;
        }
        match self.place {
            Place::SystemHeader => self.system_asks |= text::asks_for_its_place(code),
            _ => self.user_asks |= text::asks_for_its_place(code),
        }
        if !(code.contains(&b'"') && (code.contains(&b'/') || search::contains(code, ".c"))) {
            self.likeness.add(code);
        }
        text::write_line(flat, code)
    }
}
