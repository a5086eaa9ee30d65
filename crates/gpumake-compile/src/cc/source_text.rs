//! A file of the user's as it is written, which shows what its preprocessed text does not: columns reach
//! debug information, and layout, comments and the use of macros decide warnings.
//!
//! Every byte counts, but for those in a *gap*: the blank space, comments and definitions of unused
//! macros between two lines that count. [`hash_gap`] says what a compiler can see of a gap.

use std::collections::BTreeSet;
use std::ops::Range;

use gpumake_engine::{Hasher, search};
use gpumake_toolchain::c_syntax::Context;

use super::macros::{self, Vocabulary};

pub(super) struct SourceText {
    text: Vec<u8>,
    lines: Vec<Line>,
}

/// A line with tokens, together with those that a backslash, a comment or a raw string joins to it.
struct Line {
    /// From the first column to the end of its last token.
    range: Range<usize>,
    first_token: usize,
}

impl SourceText {
    /// `None` if its comments cannot be told from its code.
    pub(super) fn new(text: Vec<u8>) -> Option<Self> {
        // The lexer knows neither a line that a lone return ends, nor a `*/` that a backslash splits.
        let has_lone_return =
            search::find_all(&text, "\r").any(|at| text.get(at + 1) != Some(&b'\n'));
        let splits_comment_end =
            search::find_all(&text, "*\\").any(|at| text[at + 2..].trim_ascii().starts_with(b"/"));
        let lines = (!has_lone_return && !splits_comment_end).then(|| lines(&text))?;
        Some(Self { text, lines })
    }

    /// The lines in which a macro's name is a use. Conditions are among them, since two branches with the
    /// same tokens can be written differently.
    pub(super) fn uses(&self) -> impl Iterator<Item = &[u8]> {
        let lines = self.lines.iter().map(|line| self.tokens(line));
        lines.filter(|tokens| macros::defined_by(tokens).is_none())
    }

    /// Adds what counts of it to `code`, and the numbers of its lines of code to `positions`.
    pub(super) fn hash(&self, used: &Vocabulary<'_>, code: &mut Hasher, positions: &mut Hasher) {
        let (mut gap_start, mut counted, mut number) = (0, 0, 0_usize);
        let mut follows_directive = true;
        for line in &self.lines {
            let tokens = self.tokens(line);
            let is_directive = tokens.starts_with(b"#");
            // A directive between two statements hides a misleading indentation or a `fall through`.
            let is_after_directive = std::mem::replace(&mut follows_directive, is_directive);
            if macros::defined_by(tokens).is_some_and(|name| !used.spells(name)) {
                continue;
            }
            let indentation = &self.text[line.range.start..line.first_token];
            hash_gap(&self.text[gap_start..line.range.start], indentation, code);
            code.add(&self.text[line.range.clone()]);
            gap_start = line.range.end;
            if !is_directive {
                code.add([u8::from(is_after_directive)]);
                number += search::find_all(&self.text[counted..line.first_token], "\n").count();
                counted = line.first_token;
                positions.add(number.to_le_bytes());
            }
        }
        hash_gap(&self.text[gap_start..], b"", code);
        code.add("\n");
    }

    fn tokens(&self, line: &Line) -> &[u8] {
        &self.text[line.first_token..line.range.end]
    }
}

/// Adds what a warning can depend on in a `gap`, which ends before a line with this `indentation`.
/// The preprocessor gives its own warnings on comments, and it has been run.
fn hash_gap(gap: &[u8], indentation: &[u8], to: &mut Hasher) {
    if gap.trim_ascii().is_empty() {
        return;
    }
    if says_fall_through(gap) {
        return to.add(gap);
    }
    // gcc finds no indentation misleading across a line that is indented less.
    let lines = gap.split(|byte| *byte == b'\n').skip(1);
    let outdented = lines.filter(|it| !it.trim_ascii().is_empty() && !it.starts_with(indentation));
    let widths = outdented.map(|it| &it[..it.len() - it.trim_ascii_start().len()]);
    BTreeSet::from_iter(widths).iter().for_each(|it| to.add(it));
}

/// Whether it has the widest of the forms that gcc's `-Wimplicit-fallthrough` takes, from level 2 on.
fn says_fall_through(comments: &[u8]) -> bool {
    let letters = comments.iter().filter(|byte| byte.is_ascii_alphabetic());
    let letters = Vec::from_iter(letters.map(u8::to_ascii_lowercase));
    search::contains(&letters, "fallthr") || search::contains(&letters, "fallsthr")
}

fn lines(text: &[u8]) -> Vec<Line> {
    let (mut lines, mut open) = (Vec::new(), None::<Line>);
    let (mut context, mut at) = (Context::Code, 0);
    let is_comment = |it| matches!(it, Context::LineComment | Context::BlockComment);
    while let Some(byte) = text.get(at) {
        let (next, rest) = context.step(&text[at..]);
        let end = text.len() - rest.len();
        if *byte == b'\n' && next == Context::Code {
            lines.extend(open.take());
        } else if !is_comment(context) && !is_comment(next) && !byte.is_ascii_whitespace() {
            let start = || (text[..at].iter().rposition(|it| *it == b'\n')).map_or(0, |it| it + 1);
            let line = open.get_or_insert_with(|| Line {
                range: start()..end,
                first_token: at,
            });
            line.range.end = end;
        }
        (context, at) = (next, end);
    }
    lines.extend(open);
    lines
}
