//! Reads preprocessed C or C++ once, for all that the compile depends on.
//!
//! The text alone is not all, so the user's files also count [as they are written](SourceText), and so
//! do the [`macros`] that they use.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, Hasher};

use super::macros::{self, Directive, Macros};
use super::source_text::SourceText;
use crate::formats::literals::Literals;
use crate::formats::text::{self, Marker, Position};

/// Starts of the pragmas that take no macro, and that turn on no warning which only the compile would give.
const PLAIN_PRAGMAS: [&str; 12] = [
    "GCC diagnostic ignored",
    "GCC diagnostic pop",
    "GCC diagnostic push",
    "GCC pop_options",
    "GCC push_options",
    "GCC system_header",
    "GCC target",
    "GCC visibility",
    "clang diagnostic ignored",
    "clang diagnostic pop",
    "clang diagnostic push",
    "clang force_cuda_host_device",
];

/// The pragmas after which gcc's C compiler defines macros that its `-E` does not.
const DEFINING_PRAGMAS: [&[u8]; 2] = [b"#pragma GCC target", b"#pragma GCC optimize"];

/// The operators by which a condition depends on more than macros and options.
const FILE_TESTS: [&str; 2] = ["__has_include", "__has_include_next"];

pub(super) struct Summary {
    /// A hash of the code, wherever it is.
    pub(super) code: Digest,
    /// A hash of its files' names and its lines' numbers.
    pub(super) positions: Digest,
    /// A hash of the directives of all macros, whether used or not.
    pub(super) macros: Digest,
    /// The files that were included, in order, as the compiler spells them.
    pub(super) included: Vec<PathBuf>,
    /// The user's files that line markers name, which `#line` can do without including them.
    pub(super) named: BTreeSet<PathBuf>,
    /// Whether `positions` matter whatever the options, as when the code asks for its own line.
    pub(super) uses_positions: bool,
    /// Whether `code` may miss something: a macro in a pragma, or a file that cannot be read.
    pub(super) is_partial: bool,
    /// Whether the user's code has one of the [`DEFINING_PRAGMAS`].
    pub(super) changes_target: bool,
    pub(super) literals: Literals,
}

/// What the lines so far have shown.
#[derive(Default)]
struct Reader {
    code: Hasher,
    positions: Hasher,
    macros: Macros,
    literals: Literals,
    included: Vec<PathBuf>,
    /// The user's files, in the order in which markers name them.
    user_files: Vec<PathBuf>,
    user_names: HashSet<Vec<u8>>,
    uses_positions: bool,
    is_partial: bool,
    changes_target: bool,
    lines_of_code: usize,
    /// The names of the source, and of the file of the last line of code.
    source_name: Option<Vec<u8>>,
    last_with_code: Vec<u8>,
    next: Position,
}

impl Summary {
    /// Reads the `listing` that a preprocessor in `directory` has written, and copies it to `text`
    /// without the directives of macros.
    pub(super) fn read(listing: &Path, text: &Path, directory: &Path) -> io::Result<Self> {
        let mut reader = Reader::default();
        let mut copy = BufWriter::with_capacity(1 << 16, fs_err::File::create(text)?);
        text::for_each_source_line(listing, |line| {
            if let Some(marker) = Marker::read(line) {
                reader.take_marker(&marker);
                return text::write_line(&mut copy, line);
            }
            if macros::defined_by(line).is_some() {
                reader.take_macro(line);
                copy.write_all(&b"\n".repeat(text::span(line)))?;
            } else {
                reader.take_code(line);
                text::write_line(&mut copy, line)?;
            }
            reader.next.pass(line);
            Ok(())
        })?;
        copy.flush()?;
        Ok(reader.finish(directory))
    }
}

impl Reader {
    fn take_marker(&mut self, marker: &Marker<'_>) {
        self.next.follow(marker);
        let Some(name) = marker.name else { return };
        self.source_name.get_or_insert_with(|| name.to_owned());
        if marker.enters() {
            self.included.extend(marker.file());
        }
        if !self.next.is_system && self.user_names.insert(name.to_owned()) {
            self.user_files.extend(marker.file());
        }
    }

    fn take_macro(&mut self, line: &[u8]) {
        self.macros.push(Directive {
            text: line.to_owned(),
            is_system: self.next.is_system,
            position: self.lines_of_code,
        });
    }

    fn take_code(&mut self, line: &[u8]) {
        if line.trim_ascii().is_empty() {
            return;
        }
        self.literals.take(line);
        self.uses_positions |= text::uses_source_location(line);
        self.is_partial |= may_hide_a_macro(line);
        self.changes_target |=
            !self.next.is_system && DEFINING_PRAGMAS.iter().any(|it| line.starts_with(it));
        // Some warnings are only for the source itself, or for lines of one file.
        if self.next.name != self.last_with_code {
            self.last_with_code.clone_from(&self.next.name);
            self.positions.add(&self.next.name);
            let is_source = self.source_name.as_ref() == Some(&self.next.name);
            self.code.add([2 + u8::from(is_source)]);
        }
        self.positions.add(self.next.number.to_le_bytes());
        self.code.add([u8::from(self.next.is_system)]);
        self.code.add(line);
        self.lines_of_code += 1;
    }

    fn finish(mut self, directory: &Path) -> Summary {
        let paths = self.user_files.iter().map(|name| directory.join(name));
        let files = Option::<Vec<_>>::from_iter(paths.map(|path| read(&path)));
        self.is_partial |= files.is_none();
        let files = files.unwrap_or_default();
        let code = files.iter().flat_map(SourceText::uses);
        let used = self.macros.hash_used_by(code, &mut self.code);
        for file in &files {
            file.hash(&used, &mut self.code, &mut self.positions);
        }
        // Only the lines' numbers show which branch such a condition has chosen.
        self.uses_positions |= FILE_TESTS.iter().any(|it| used.spells(it.as_bytes()));
        Summary {
            code: self.code.finish(),
            positions: self.positions.finish(),
            macros: self.macros.digest(),
            included: self.included,
            named: self.user_files.into_iter().collect(),
            uses_positions: self.uses_positions,
            is_partial: self.is_partial,
            changes_target: self.changes_target,
            literals: self.literals,
        }
    }
}

/// `#line` can name anything, such as a device.
fn read(path: &Path) -> Option<SourceText> {
    SourceText::new(path.is_file().then(|| std::fs::read(path).ok())??)
}

/// Whether the line is a pragma with a word that could be a macro, as in `#pragma unroll COUNT`.
fn may_hide_a_macro(line: &[u8]) -> bool {
    let Some(pragma) = line.trim_ascii_start().strip_prefix(b"#pragma ") else {
        return false;
    };
    let mut words = macros::words(pragma);
    let is_name = |word: &[u8]| word.first().is_some_and(|first| !first.is_ascii_digit());
    let is_keyword = |word: &[u8]| {
        let keywords = ["GCC", "pack", "pop", "push", "unroll"];
        keywords.iter().any(|it| it.as_bytes() == word)
    };
    !PLAIN_PRAGMAS
        .iter()
        .any(|it| pragma.starts_with(it.as_bytes()))
        && words.any(|word| is_name(word) && !is_keyword(word))
}
