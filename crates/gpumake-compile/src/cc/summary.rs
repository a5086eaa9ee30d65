//! Reads preprocessed C or C++ once, for all that the compile depends on.
//!
//! The text alone is not all: columns reach debug information, indentation and `fall through`
//! comments decide warnings, and some warnings spare code that comes from a macro. So each line of
//! the user's code also counts as its file has it, without a comment at its end, and so do the
//! [`macros`] that it uses.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, Hasher, search};

use super::macros::{self, Macros};
use crate::formats::literals::Literals;
use crate::formats::text::{self, Marker};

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
    /// Whether the code can ask for its own position.
    pub(super) uses_positions: bool,
    /// Whether `code` may miss something: a macro in a pragma, or lines that `#line` has moved.
    pub(super) is_partial: bool,
    /// Whether the user's code has one of the [`DEFINING_PRAGMAS`].
    pub(super) changes_target: bool,
    pub(super) literals: Literals,
}

/// A file of the user's, and how far its code has come.
struct UserFile {
    text: Vec<u8>,
    lines: Vec<Range<usize>>,
    /// The position of the line after the last one that had code.
    next: usize,
    /// What that was before the last line, which the preprocessor may print in several pieces.
    previous: usize,
}

impl Summary {
    /// Reads the `listing` that a preprocessor in `directory` has written, and copies it to `text`
    /// without the directives of macros.
    pub(super) fn read(listing: &Path, text: &Path, directory: &Path) -> io::Result<Self> {
        let ([mut code, mut positions], mut literals) =
            (<[Hasher; 2]>::default(), Literals::default());
        let (mut included, mut is_partial, mut changes_target) = (Vec::new(), false, false);
        let (mut files, mut macros) = (
            HashMap::<Vec<u8>, Option<UserFile>>::new(),
            Macros::default(),
        );
        let (mut name, mut number, mut is_system) = (Vec::new(), 0, false);
        let (mut source_name, mut last_with_code) = (None, Vec::new());
        let mut copy = BufWriter::with_capacity(1 << 16, fs_err::File::create(text)?);
        text::for_each_source_line(listing, |line| {
            let is_of_macro = macros.take(line, is_system, &mut code);
            let span = text::span(line);
            if is_of_macro {
                number += span;
                return (0..span).try_for_each(|_| copy.write_all(b"\n"));
            }
            text::write_line(&mut copy, line)?;
            if let Some(marker) = Marker::read(line) {
                number = marker.line();
                if let Some(named) = marker.name {
                    named.clone_into(&mut name);
                    source_name.get_or_insert_with(|| named.to_owned());
                    is_system = marker.is_system();
                    included.extend(marker.enters().then(|| marker.file()).flatten());
                }
                if !is_system
                    && !files.contains_key(&name)
                    && let Some(path) = marker.file()
                {
                    let file = UserFile::read(&directory.join(path));
                    is_partial |= file.is_none();
                    (file.iter()).for_each(|file| macros.take_file(&file.text, &mut code));
                    files.insert(name.clone(), file);
                }
                return Ok(());
            }
            if !line.trim_ascii().is_empty() {
                literals.take(line);
                is_partial |= may_hide_a_macro(line);
                changes_target |=
                    !is_system && DEFINING_PRAGMAS.iter().any(|it| line.starts_with(it));
                // Some warnings are only for the source itself, or for lines of one file.
                if name != last_with_code {
                    last_with_code.clone_from(&name);
                    positions.add(&name);
                    code.add([2 + u8::from(source_name.as_ref() == Some(&name))]);
                }
                positions.add(number.to_le_bytes());
                code.add([u8::from(is_system)]);
                code.add(line);
                if !is_system && let Some(Some(file)) = files.get_mut(&name) {
                    is_partial |= file
                        .hash((number, span), line, &mut macros, &mut code)
                        .is_none();
                }
            }
            number += span;
            Ok(())
        })?;
        copy.flush()?;
        Ok(Self {
            code: code.finish(),
            positions: positions.finish(),
            macros: macros.finish(),
            included,
            named: files
                .into_keys()
                .map(|name| text::unescape_path(&name))
                .collect(),
            uses_positions: text::uses_source_location(&fs_err::read(text)?),
            is_partial,
            changes_target,
            literals,
        })
    }
}

impl UserFile {
    /// `None` unless the compiler's line numbers are those of the file.
    fn read(path: &Path) -> Option<Self> {
        let text = path.is_file().then(|| std::fs::read(path).ok())??;
        let ends = search::find_all(&text, "\n").chain([text.len()]);
        let lines = ends.scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end));
        let lines = Vec::from_iter(lines);
        let is_renumbered = lines.iter().any(|it| sets_line(&text[it.clone()]));
        let has_lone_return =
            search::find_all(&text, "\r").any(|at| text.get(at + 1) != Some(&b'\n'));
        (!is_renumbered && !has_lone_return).then_some(Self {
            text,
            lines,
            next: 0,
            previous: 0,
        })
    }

    /// Adds the `span` lines from the line `number` on, which have become the line `output`.
    fn hash(
        &mut self,
        (number, span): (usize, usize),
        output: &[u8],
        macros: &mut Macros,
        to: &mut Hasher,
    ) -> Option<()> {
        let line = |at: usize| Some(&self.text[self.lines.get(at)?.clone()]);
        let (first, mut end) = (number.checked_sub(1)?, number - 1 + span);
        while line(end - 1)?.trim_ascii_end().ends_with(b"\\") {
            end += 1;
        }
        if end != self.next {
            self.previous = std::mem::replace(&mut self.next, end);
        }
        let gap = self.previous.min(first)..first;
        // gcc looks for a `fall through` comment between the last code and a label.
        if may_start_a_label(output) {
            for at in gap.start.saturating_sub(1)..first {
                to.add(line(at)?);
            }
        }
        // Whether an indentation is misleading depends on that of the lines before, and on any directive.
        if !indentation(line(first)?).is_empty() {
            let lines = (gap.start..=first).map(line).collect::<Option<Vec<_>>>()?;
            if lines
                .iter()
                .any(|it| it.trim_ascii_start().starts_with(b"#"))
            {
                lines[..gap.len()].iter().for_each(|it| to.add(it));
            }
            let lines = lines.into_iter().filter(|it| !it.trim_ascii().is_empty());
            (BTreeSet::from_iter(lines.map(indentation)).iter()).for_each(|it| to.add(it));
        }
        for at in first..end {
            let written = without_comment(line(at)?, output);
            to.add(written);
            macros.hash_those_in(written, to);
        }
        Some(())
    }
}

/// A label's colon may be on a later line, after its name or within the value of a `case`.
fn may_start_a_label(code: &[u8]) -> bool {
    search::find_all(code, ":").count() > 2 * search::find_all(code, "::").count()
        || macros::words(code).any(|word| word == b"case")
        || (macros::words(code).last()).is_some_and(|word| code.trim_ascii_end().ends_with(word))
}

fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.len() - line.trim_ascii_start().len()]
}

/// A line without the comment that ends it. A string with a comment's start is also in the `output`.
fn without_comment<'a>(line: &'a [u8], output: &[u8]) -> &'a [u8] {
    let ends_line = |at: &usize| {
        let rest = line[at + 2..].trim_ascii_end();
        search::find(rest, "*/").is_none_or(|end| end + 2 == rest.len())
    };
    let starts = [
        search::find(line, "//").filter(|at| !search::contains(&line[*at..], "*/")),
        search::find(line, "/*").filter(ends_line),
    ];
    let start = starts.into_iter().flatten().min();
    let start = start.filter(|at| !search::contains(output, &line[*at..at + 2]));
    line[..start.unwrap_or(line.len())].trim_ascii_end()
}

fn sets_line(line: &[u8]) -> bool {
    let directive = line.trim_ascii_start().strip_prefix(b"#");
    let directive = directive.unwrap_or_default().trim_ascii_start();
    directive.starts_with(b"line") || directive.first().is_some_and(u8::is_ascii_digit)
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
