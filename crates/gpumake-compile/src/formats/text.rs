//! Reads preprocessed and generated text a line at a time, since it can be tens of megabytes.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use gpumake_engine::search;
use gpumake_engine::sys::paths;
use gpumake_toolchain::c_syntax::Context;

const BUILTIN: &str = "__builtin_";

/// Calls `take` with each line of a file, without its line break.
pub(crate) fn for_each_line(
    path: &Path,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(1 << 16, fs_err::File::open(path)?);
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line)? > 0 {
        take(line.strip_suffix(b"\n").unwrap_or(&line))?;
        line.clear();
    }
    Ok(())
}

/// As [`for_each_line`] for preprocessed C++, where the lines that a raw string spans count as one.
pub(crate) fn for_each_source_line(
    path: &Path,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let (mut joined, mut delimiter) = (Vec::new(), None::<Vec<u8>>);
    for_each_line(path, |line| {
        if delimiter.is_none() && !search::contains(line, "R\"") {
            return take(line);
        }
        delimiter = match delimiter
            .as_deref()
            .map_or(Context::Code, Context::Raw)
            .after(line)
        {
            Context::Raw(delimiter) => Some(delimiter.to_vec()),
            _ => None,
        };
        joined.extend(line);
        if delimiter.is_some() {
            joined.push(b'\n');
            return Ok(());
        }
        take(&std::mem::take(&mut joined))
    })?;
    if joined.is_empty() {
        Ok(())
    } else {
        take(&joined)
    }
}

/// How many physical lines a line from [`for_each_source_line`] takes.
pub(crate) fn span(line: &[u8]) -> usize {
    1 + search::find_all(line, "\n").count()
}

/// Whether a line of the file has `part` in it.
pub(crate) fn contains(path: &Path, part: &str) -> io::Result<bool> {
    let mut is_found = false;
    for_each_line(path, |line| {
        is_found |= search::contains(line, part);
        Ok(())
    })?;
    Ok(is_found)
}

/// Writes the file `to`, with whatever `change` writes for each line of `from`.
pub(crate) fn rewrite(
    from: &Path,
    to: &Path,
    mut change: impl FnMut(&[u8], &mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, fs_err::File::create(to)?);
    for_each_line(from, |line| change(line, &mut writer))?;
    writer.flush()
}

pub(crate) fn write_line(writer: &mut dyn Write, line: &[u8]) -> io::Result<()> {
    writer.write_all(line)?;
    writer.write_all(b"\n")
}

/// Whether the line can make its own source location part of the compiled code.
pub(crate) fn uses_source_location(line: &[u8]) -> bool {
    let names_location = |at: usize| {
        let names = ["LINE", "FILE", "COLUMN", "source_location"];
        (names.iter()).any(|name| line[at + BUILTIN.len()..].starts_with(name.as_bytes()))
    };
    search::find_all(line, BUILTIN).any(names_location)
        || search::contains(line, "source_location::current")
}

/// A line such as `# 12 "file.h" 1 3`, or `# 12` alone.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Marker<'a> {
    pub(crate) number: &'a [u8],
    /// The file's name, still escaped.
    pub(crate) name: Option<&'a [u8]>,
    flags: &'a [u8],
}

impl<'a> Marker<'a> {
    pub(crate) fn read(line: &'a [u8]) -> Option<Self> {
        Self::read_operands(line.strip_prefix(b"# ")?)
    }

    /// As [`Self::read`], and also `#line 12 "file.h"`, which Microsoft's compiler may indent.
    pub(crate) fn read_either_form(line: &'a [u8]) -> Option<Self> {
        let directive = line.trim_ascii_start().strip_prefix(b"#line ");
        directive.map_or_else(|| Self::read(line), Self::read_operands)
    }

    fn read_operands(rest: &'a [u8]) -> Option<Self> {
        let (number, rest) =
            rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let (name, flags) = match rest.trim_ascii() {
            [] => (None, rest),
            [b'"', quoted @ ..] => {
                let end = quoted.iter().rposition(|byte| *byte == b'"')?;
                (Some(&quoted[..end]), &quoted[end + 1..])
            }
            _ => return None,
        };
        (!number.is_empty()).then_some(Self {
            number,
            name,
            flags,
        })
    }

    /// The number of the line after it.
    pub(crate) fn line(&self) -> usize {
        let digits = self.number.iter().map(|digit| u32::from(digit - b'0'));
        digits.fold(0_u32, |sum, digit| {
            sum.saturating_mul(10).saturating_add(digit)
        }) as usize
    }

    /// Whether it marks the start of an included file.
    pub(crate) fn enters(&self) -> bool {
        self.flags.contains(&b'1')
    }

    pub(crate) fn is_system(&self) -> bool {
        self.flags.contains(&b'3')
    }

    /// The file that it names, unless that is made up, as `<built-in>` and the working folder are.
    pub(crate) fn file(&self) -> Option<PathBuf> {
        let name = self
            .name
            .filter(|name| !name.starts_with(b"<") && !name.ends_with(b"//"))?;
        Some(unescape_path(name))
    }
}

/// Where the next line of a preprocessed source comes from, as the markers so far say.
#[derive(Debug)]
pub(crate) struct Position {
    /// The file's name, still escaped.
    pub(crate) name: Vec<u8>,
    pub(crate) number: usize,
    pub(crate) is_system: bool,
}

impl Default for Position {
    fn default() -> Self {
        Self {
            name: Vec::new(),
            number: 1,
            is_system: false,
        }
    }
}

impl Position {
    pub(crate) fn follow(&mut self, marker: &Marker<'_>) {
        self.number = marker.line();
        if let Some(name) = marker.name {
            name.clone_into(&mut self.name);
            self.is_system = marker.is_system();
        }
    }

    /// Moves past a line from [`for_each_source_line`], and gives that line's number.
    pub(crate) fn pass(&mut self, line: &[u8]) -> usize {
        let number = self.number;
        self.number += span(line);
        number
    }
}

pub(crate) fn unescape_path(name: &[u8]) -> PathBuf {
    paths::from_vec(unescape(name))
}

/// Undoes the escapes of a C string, of which clang uses octal for every byte outside ASCII.
pub(crate) fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, length) = match *text {
            [b'\\', b'0'..=b'7', ..] => number(text, 1, 3, 8),
            [b'\\', b'x', ..] => number(text, 2, usize::MAX, 16),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
            [] => return bytes,
        };
        bytes.push(byte);
        text = &text[length..];
    }
}

/// The byte that up to `most` digits give from `start` on, and where they end.
fn number(text: &[u8], start: usize, most: usize, radix: u8) -> (u8, usize) {
    let digits = text[start..].iter().take(most);
    let digits = digits.map_while(|digit| char::from(*digit).to_digit(radix.into()));
    digits.fold((0, start), |(byte, end), digit| {
        (byte.wrapping_mul(radix).wrapping_add(digit as u8), end + 1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_markers_and_nothing_else() {
        let marker = Marker::read(br#"# 1 "a \"3\" \303\251.h" 1 3 4"#).unwrap();
        assert_eq!(marker.file().unwrap(), Path::new("a \"3\" é.h"));
        assert!(marker.enters() && marker.is_system());
        assert!(!Marker::read(br#"# 7 "13.h" 2"#).unwrap().is_system());
        assert_eq!(Marker::read(b"# 12").unwrap().file(), None);
        assert_eq!(Marker::read(b"# pragma once"), None);
        assert_eq!(Marker::read(b"# 1 b"), None);
    }
}
