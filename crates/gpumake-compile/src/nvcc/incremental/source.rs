//! A preprocessed source in memory: its tokens, and the file and line that each came from.

use std::collections::HashMap;
use std::io;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gpumake_engine::{Digest, Hasher, search};
use gpumake_toolchain::c_syntax::Context;

use crate::formats::text::{self, Marker, Position};

pub(super) struct Source {
    pub(super) text: Vec<u8>,
    /// Where it was preprocessed.
    directory: PathBuf,
    /// The lines of code, in order. Those that a raw string spans are one.
    lines: Vec<Line>,
    /// What follows the number in each line marker that names a file.
    origins: Vec<Origin>,
    /// By absolute path, each line's number and its position in `lines`, sorted.
    files: HashMap<PathBuf, Vec<(usize, usize)>>,
    hash: OnceLock<Digest>,
}

struct Line {
    range: Range<usize>,
    origin: usize,
    number: usize,
}

struct Origin {
    path: PathBuf,
    marker_end: Vec<u8>,
}

/// A word, a literal, a whole directive or one character of punctuation.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) start: usize,
    pub(super) text: &'a [u8],
}

impl Source {
    pub(super) fn read(path: &Path, directory: &Path) -> io::Result<Self> {
        let mut source = Self {
            text: Vec::new(),
            directory: directory.to_owned(),
            lines: Vec::new(),
            origins: Vec::new(),
            files: HashMap::new(),
            hash: OnceLock::new(),
        };
        let mut next = Position::default();
        text::for_each_source_line(path, |line| {
            let start = source.text.len();
            text::write_line(&mut source.text, line)?;
            match Marker::read(line) {
                Some(marker) => {
                    next.follow(&marker);
                    source.add_origin(&marker);
                }
                None => source.add_line(start..start + line.len(), next.pass(line)),
            }
            Ok(())
        })?;
        (source.files.values_mut()).for_each(|lines| lines.sort_unstable());
        Ok(source)
    }

    fn add_origin(&mut self, marker: &Marker<'_>) {
        if let Some(name) = marker.name {
            let flags: &[u8] = if marker.is_system() { b" 3" } else { b"" };
            self.origins.push(Origin {
                path: self.path_of(name),
                marker_end: [b"\"", name, b"\"", flags].concat(),
            });
        }
    }

    fn add_line(&mut self, range: Range<usize>, number: usize) {
        let is_blank = self.text[range.clone()].trim_ascii().is_empty();
        let Some(origin) = self.origins.len().checked_sub(1).filter(|_| !is_blank) else {
            return;
        };
        let (path, entry) = (&self.origins[origin].path, (number, self.lines.len()));
        match self.files.get_mut(path) {
            Some(lines) => lines.push(entry),
            None => _ = self.files.insert(path.clone(), vec![entry]),
        }
        self.lines.push(Line {
            range,
            origin,
            number,
        });
    }

    /// The absolute path of a file as a line marker or PTX spells it.
    pub(super) fn path_of(&self, spelled: &[u8]) -> PathBuf {
        self.directory.join(text::unescape_path(spelled))
    }

    /// The tokens of all lines but the line markers.
    pub(super) fn tokens(&self) -> impl Iterator<Item = Token<'_>> {
        self.lines.iter().flat_map(|line| {
            let mut rest = self.text[line.range.clone()].trim_ascii_start();
            let is_directive = rest.starts_with(b"#");
            std::iter::from_fn(move || {
                let (mut context, mut after) = Context::Code.step(rest);
                while !after.is_empty() && (is_directive || context != Context::Code) {
                    (context, after) = context.step(after);
                }
                let token = Token {
                    start: line.range.end - rest.len(),
                    text: &rest[..rest.len() - after.len()],
                };
                rest = after.trim_ascii_start();
                (!token.text.is_empty()).then_some(token)
            })
        })
    }

    /// The file and line of the token at `offset`.
    pub(super) fn position(&self, offset: usize) -> (&Path, usize) {
        let line = self.line_at(offset);
        (&self.origins[line.origin].path, line.number)
    }

    /// Text after which the compiler is at the file, line and column of the token at `offset`.
    pub(super) fn way_back_to(&self, offset: usize) -> Vec<u8> {
        let line = self.line_at(offset);
        let before = &self.text[line.range.start..offset];
        let number = line.number + search::find_all(before, "\n").count();
        let mut text = format!("\n# {number} ").into_bytes();
        text.extend(&self.origins[line.origin].marker_end);
        text.push(b'\n');
        let row = before
            .rsplit(|byte| *byte == b'\n')
            .next()
            .unwrap_or(before);
        // A column is a character, however many bytes that takes.
        text.extend(String::from_utf8_lossy(row).chars().map(|_| b' '));
        text
    }

    pub(super) fn hash(&self) -> Digest {
        *self.hash.get_or_init(|| Digest::of(&self.text))
    }

    /// A hash of these lines of a file, with their indentation and their distances from the first.
    pub(super) fn hash_of(&self, file: &Path, numbers: RangeInclusive<usize>) -> Digest {
        let (lines, mut hasher) = (self.files.get(file), Hasher::default());
        let lines = lines.map_or(&[][..], Vec::as_slice);
        let lines = &lines[lines.partition_point(|(number, _)| number < numbers.start())..];
        for (number, line) in lines
            .iter()
            .take_while(|(number, _)| numbers.contains(number))
        {
            hasher.add((number - numbers.start()).to_le_bytes());
            hasher.add(self.text[self.lines[*line].range.clone()].trim_ascii_end());
        }
        hasher.finish()
    }

    fn line_at(&self, offset: usize) -> &Line {
        &self.lines[self
            .lines
            .partition_point(|line| line.range.start <= offset)
            - 1]
    }
}
