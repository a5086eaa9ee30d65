//! A preprocessed source as lines of code, and how much of its layout is part of a pass's result.
//!
//! IR holds the position of every statement, and names a lambda by its physical line in cicc's
//! input. So two sources are compared after both have been written again, with equal code in equal
//! places.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use gpumake_engine::{Digest, Hasher, search};

use crate::formats::text::{self, Marker, Position};

/// The physical lines that each line of code is given. The blank ones leave room for another
/// source's added lines, so that the lines after those keep their places.
const SLOT_LINES: usize = 16;

/// The calls that give a source position, each with an expression of its type that is no constant.
const POSITIONS: [(&str, &str); 4] = [
    ("__builtin_LINE", "(+*(volatile unsigned*)8)"),
    ("__builtin_COLUMN", "(+*(volatile unsigned*)8)"),
    ("__builtin_FILE", "(+*(const char* volatile*)8)"),
    ("__builtin_source_location", "(+*(const void* volatile*)8)"),
];

/// What becomes of the files, lines and indentation of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// None of them is in the result.
    Dropped,
    /// They are in the PTX's line tables alone, where lines can be renumbered.
    Renumbered,
    /// They are where nothing can change them: in IR, in debug information, or in the code itself.
    Kept,
}

/// A line that is neither blank nor a line marker, without what its [`Layout`] drops.
pub(super) struct CodeLine<'a> {
    /// It has line breaks only inside raw strings.
    text: &'a [u8],
    /// As a line marker spells it.
    pub(super) file: &'a [u8],
    pub(super) number: usize,
    is_system: bool,
}

/// Where a line of code goes when its source is written again.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The slot of physical lines that it should have. With none, it follows the line before it.
    pub(super) slot: Option<usize>,
    pub(super) number: usize,
}

impl CodeLine<'_> {
    /// All that counts of it but its number.
    pub(super) fn identity(&self) -> [&[u8]; 3] {
        [self.text, self.file, self.marker_flags().as_bytes()]
    }

    /// How many physical lines it takes.
    pub(super) fn span(&self) -> usize {
        text::span(self.text)
    }

    fn marker_flags(&self) -> &'static str {
        if self.is_system { " 3" } else { "" }
    }
}

impl Layout {
    /// Calls `take` with each line of code, and returns the name under which the source goes.
    pub(super) fn for_each_line(
        self,
        source: &Path,
        mut take: impl FnMut(CodeLine<'_>) -> io::Result<()>,
    ) -> io::Result<Vec<u8>> {
        let (mut main_file, mut next) = (None, Position::default());
        text::for_each_source_line(source, |line| {
            if let Some(marker) = Marker::read(line) {
                next.follow(&marker);
                main_file = main_file.take().or_else(|| marker.name.map(<[u8]>::to_vec));
                return Ok(());
            }
            let number = next.pass(line);
            let is_source =
                || !next.is_system && main_file.as_ref().is_none_or(|it| *it == next.name);
            let (text, file, number): (_, &[u8], _) = match self {
                _ if line.trim_ascii().is_empty() => return Ok(()),
                Self::Dropped if is_source() => (line.trim_ascii(), b"x", 1),
                Self::Dropped => (line.trim_ascii(), b"h", 1),
                _ => (line.trim_ascii_end(), &next.name, number),
            };
            take(CodeLine {
                text,
                file,
                number,
                is_system: next.is_system,
            })
        })?;
        Ok((main_file.filter(|_| self != Self::Dropped)).unwrap_or(b"x".into()))
    }

    /// A hash that is equal for two sources that are the *same code*: they differ only in what this
    /// layout drops or renumbers.
    pub(super) fn hash(self, source: &Path) -> io::Result<Digest> {
        let mut hasher = Hasher::default();
        let main_file = self.for_each_line(source, |line| {
            line.identity().iter().for_each(|part| hasher.add(part));
            if self == Self::Kept {
                hasher.add(line.number.to_le_bytes());
            }
            Ok(())
        })?;
        hasher.add(main_file);
        Ok(hasher.finish())
    }

    /// Writes `source` for its IR fingerprint, with each line at its place in `places`, or else in a
    /// slot of its own.
    ///
    /// A position that the code asks for could feed an attribute, unseen by both fingerprints. So
    /// unless the layout is kept, `__builtin_LINE()` and its kin are no constants here, and a source
    /// that needs one to be has no IR fingerprint.
    pub(super) fn write(self, source: &Path, places: &[Place], to: &Path) -> io::Result<()> {
        if self == Self::Kept {
            return fs_err::copy(source, to).map(drop);
        }
        let mut writer = BufWriter::with_capacity(1 << 16, fs_err::File::create(to)?);
        // The compiler takes the first name for the source's.
        let main_file = self.for_each_line(source, |_| Ok(()))?;
        writer.write_all(&[b"# 1 \"", &main_file[..], b"\"\n"].concat())?;
        let (mut position, mut written) = (0, 0);
        self.for_each_line(source, |line| {
            let Place { slot, number } = places.get(position).copied().unwrap_or(Place {
                slot: Some(position),
                number: line.number,
            });
            let blanks = slot.map_or(0, |slot| (slot * SLOT_LINES).saturating_sub(written));
            (position, written) = (position + 1, written + blanks + 1 + line.span());
            write!(writer, "{}# {number} \"", "\n".repeat(blanks))?;
            writer.write_all(line.file)?;
            writeln!(writer, "\"{}", line.marker_flags())?;
            match text::uses_source_location(line.text) {
                true => text::write_line(&mut writer, &without_positions(line.text)),
                false => text::write_line(&mut writer, line.text),
            }
        })?;
        writer.flush()
    }
}

/// glibc's `assert` has a space before the parentheses. A call that is spelled in any other way is
/// left to fail, under a name that nothing declares.
fn without_positions(line: &[u8]) -> Vec<u8> {
    (POSITIONS.iter()).fold(line.to_vec(), |line, (name, variable)| {
        let line = search::replace(&line, &format!("{name}()"), variable);
        let line = search::replace(&line, &format!("{name} ()"), variable);
        search::replace(&line, name, "__gpumake_position")
    })
}
