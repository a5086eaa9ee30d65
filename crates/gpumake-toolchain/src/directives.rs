//! Finds the preprocessor's directives in a source.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gpumake_engine::search;
use gpumake_engine::sys::paths;

use crate::c_syntax::Context;
use crate::identifier::is_word_byte;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A header, as an include or a test for one names it.
#[derive(Clone, Copy)]
pub(crate) struct Header<'a> {
    pub(crate) name: &'a Path,
    pub(crate) is_quoted: bool,
    /// Whether the search starts after the folder of the file that asks.
    pub(crate) is_next: bool,
}

/// A line that starts with `#`, `%:` or `_Pragma("once")`, outside comments.
pub(crate) struct Directive {
    /// Where its `#` is in the text, and where the part that is understood here ends.
    pub(crate) span: Range<usize>,
    pub(crate) line: usize,
    /// Where the text after it starts, and on which line. Comments and `\` can make it span lines.
    pub(crate) line_end: usize,
    pub(crate) next_line: usize,
    pub(crate) keyword: String,
    pub(crate) keyword_start: usize,
    pub(crate) argument: Vec<u8>,
}

/// What a directive is to an `#if`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ConditionPart {
    Start,
    Branch,
    End,
}

impl Directive {
    pub(crate) fn included(&self) -> Option<Header<'_>> {
        header_name(&self.argument, self.keyword == "include_next").filter(|_| self.is_include())
    }

    pub(crate) fn is_include(&self) -> bool {
        ["include", "include_next"].contains(&&*self.keyword)
    }

    /// Each use of `__has_include` in it: its place in `text`, and the header, unless macros spell that.
    pub(crate) fn include_tests<'a>(
        &self,
        text: &'a [u8],
    ) -> impl Iterator<Item = (Range<usize>, Option<Header<'a>>)> {
        const OPERATOR: &str = "__has_include";
        let (from, line) = (self.span.start, self.expression(text));
        search::find_all(line, OPERATOR).filter_map(move |at| {
            let after = at + OPERATOR.len();
            let is_next = line[after..].starts_with(b"_next");
            let open = skip_blanks(line, after + if is_next { "_next".len() } else { 0 });
            let start = (line.get(open) == Some(&b'(')).then(|| skip_blanks(line, open + 1))?;
            let end = end_of_argument(line, start);
            let close = (skip_blanks(line, end) + 1).min(line.len());
            Some((
                from + at..from + close,
                header_name(&line[start..end], is_next),
            ))
        })
    }

    /// Each piece of it that a macro could make the name of a header, and where that starts in `text`.
    pub(crate) fn header_names<'a>(
        &self,
        text: &'a [u8],
    ) -> impl Iterator<Item = (usize, Header<'a>)> {
        let (from, line) = (self.span.start, self.expression(text));
        let starts = (0..line.len()).filter(move |&at| b"\"<".contains(&line[at]));
        starts.filter_map(move |at| {
            Some((
                from + at,
                header_name(&line[at..end_of_argument(line, at)], false)?,
            ))
        })
    }

    /// The words in it that may be uses of macros.
    pub(crate) fn words<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let words = self.expression(text).split(|&byte| !is_word_byte(byte));
        // The first is the keyword, and the second may be a macro's own name.
        let skipped = 1 + usize::from(self.keyword == "define");
        words.filter(|it| !it.is_empty()).skip(skipped)
    }

    /// The whole of it, if macros are expanded in it or in its value.
    fn expression<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        let has_one = ["if", "elif", "define"].contains(&&*self.keyword)
            || (self.is_include() && self.included().is_none());
        // A stand-in for compilers that lack the operator does not use it.
        let has_one =
            has_one && (self.keyword != "define" || !self.argument.starts_with(b"__has_include"));
        &text[self.span.start..if has_one {
            self.line_end
        } else {
            self.span.start
        }]
    }

    pub(crate) fn condition_part(&self) -> Option<ConditionPart> {
        match &*self.keyword {
            "if" | "ifdef" | "ifndef" => Some(ConditionPart::Start),
            "elif" | "elifdef" | "elifndef" | "else" => Some(ConditionPart::Branch),
            "endif" => Some(ConditionPart::End),
            _ => None,
        }
    }

    pub(crate) fn is_pragma_once(&self) -> bool {
        self.keyword == "pragma" && self.argument == b"once"
    }
}

fn header_name(written: &[u8], is_next: bool) -> Option<Header<'_>> {
    let ([b'"', name @ .., b'"'] | [b'<', name @ .., b'>']) = written else {
        return None;
    };
    Some(Header {
        name: paths::from_bytes(name),
        is_quoted: written[0] == b'"',
        is_next,
    })
}

/// The contents of a source.
pub(crate) struct Source {
    /// Its bytes, without a byte order mark.
    pub(crate) written: Vec<u8>,
    /// The same with a line feed in place of each lone carriage return, if it has any.
    normalized: Option<Vec<u8>>,
}

impl Source {
    /// Its bytes as a compiler reads them.
    pub(crate) fn text(&self) -> &[u8] {
        self.normalized.as_ref().unwrap_or(&self.written)
    }
}

pub(crate) fn read_source(file: &Path) -> io::Result<Source> {
    let mut written = fs_err::read(file)?;
    if written.starts_with(BYTE_ORDER_MARK) {
        written.drain(..BYTE_ORDER_MARK.len());
    }
    let mut normalized = None;
    for at in search::find_all(&written, "\r") {
        if written.get(at + 1) != Some(&b'\n') {
            normalized.get_or_insert_with(|| written.clone())[at] = b'\n';
        }
    }
    Ok(Source {
        written,
        normalized,
    })
}

/// `source`, and every path at which it or its headers may look for a header, whatever their conditions.
pub fn reachable(source: &Path, folders: &[PathBuf]) -> BTreeSet<PathBuf> {
    let (mut all, mut scanned) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = vec![source.to_owned()];
    while let Some(file) = pending.pop() {
        let real = paths::real(&file).ok().filter(|it| it.is_file());
        let is_new = real.is_some_and(|it| scanned.insert(it));
        let source = is_new.then(|| read_source(&file).ok()).flatten();
        let found = source.map(|it| directives(it.text())).unwrap_or_default();
        for header in found.iter().filter_map(Directive::included) {
            let beside = file.parent().filter(|_| header.is_quoted);
            let folders = beside
                .into_iter()
                .chain(folders.iter().map(PathBuf::as_path));
            pending.extend(
                folders
                    .map(|it| it.join(header.name))
                    .filter(|it| !all.contains(it)),
            );
        }
        all.insert(file);
    }
    all
}

/// Whether one include guard encloses all the other directives, and so leaves nothing of a second inclusion.
pub(crate) fn has_guard(directives: &[Directive]) -> bool {
    let [test, define, inner @ .., _] = directives else {
        return false;
    };
    let mut depth = 1;
    let stays_inside = |it: &Directive| {
        let part = it.condition_part();
        depth += i32::from(part == Some(ConditionPart::Start))
            - i32::from(part == Some(ConditionPart::End));
        let undoes = it.keyword == "undef" && it.argument == test.argument;
        !undoes && (depth > 1 || (depth == 1 && part != Some(ConditionPart::Branch)))
    };
    (test.keyword == "ifndef" && define.keyword == "define" && test.argument == define.argument)
        && inner.iter().all(stays_inside)
}

/// The directives of a text. One without the word `include`, `once` or `define` is not scanned.
pub(crate) fn directives(text: &[u8]) -> Vec<Directive> {
    let mut found = Vec::<Directive>::new();
    if !["include", "once", "define"]
        .iter()
        .any(|word| search::contains(text, word))
    {
        return found;
    }
    let (mut rest, mut context, mut starts_line) = (text, Context::Code, true);
    let (mut line, mut counted) = (1, 0);
    while let Some(&first) = rest.first() {
        if starts_line
            && context == Context::Code
            && let Some((keyword, argument, parsed)) = read_directive(rest)
        {
            let at = text.len() - rest.len();
            line += search::find_all(&text[counted..at], "\n").count();
            let directive = Directive {
                span: at..at + parsed.end,
                keyword_start: at + parsed.start,
                line,
                line_end: text.len(),
                next_line: line,
                keyword: String::from_utf8_lossy(keyword).into_owned(),
                argument: argument.to_vec(),
            };
            (counted, rest, starts_line) = (at, &text[directive.span.end..], false);
            found.push(directive);
            continue;
        }
        let before = context;
        (context, rest) = context.step(rest);
        // A block comment counts as one space, even if it spans lines.
        if before != Context::BlockComment && context != Context::BlockComment {
            starts_line = context == Context::Code
                && (first == b'\n' || starts_line && first.is_ascii_whitespace());
        }
        if let Some(last) = found
            .last_mut()
            .filter(|it| starts_line && it.line_end == text.len())
        {
            last.line_end = text.len() - rest.len();
            let spanned = search::find_all(&text[last.span.start..last.line_end], "\n");
            last.next_line = last.line + spanned.count();
        }
    }
    found
}

/// The keyword and the first argument of a directive at the start of `text`, and the part from the one to the other.
fn read_directive(text: &[u8]) -> Option<(&[u8], &[u8], Range<usize>)> {
    if text.starts_with(b"_Pragma") {
        let after = |at: usize, word: &str| {
            let at = skip_blanks(text, at);
            text[at..]
                .starts_with(word.as_bytes())
                .then_some(at + word.len())
        };
        let end = ["_Pragma", "(", "\"once\"", ")"]
            .into_iter()
            .try_fold(0, after)?;
        return Some((b"pragma", b"once", 0..end));
    }
    let sign = ["#", "%:"]
        .into_iter()
        .find(|it| text.starts_with(it.as_bytes()))?;
    let start = skip_blanks(text, sign.len());
    let keyword = start..skip_while(text, start, is_word_byte);
    let from = skip_blanks(text, keyword.end);
    let end = end_of_argument(text, from);
    Some((&text[keyword], &text[from..end], start..end))
}

/// The end of the header's name or the word at `from`.
fn end_of_argument(text: &[u8], from: usize) -> usize {
    match text.get(from) {
        Some(b'"' | b'<') => {
            let close = skip_while(text, from + 1, |byte| !b"\">\n".contains(&byte));
            close + usize::from(text.get(close).is_some_and(|&byte| byte != b'\n'))
        }
        _ => skip_while(text, from, is_word_byte),
    }
}

fn skip_while(text: &[u8], from: usize, keep: impl Fn(u8) -> bool) -> usize {
    from + text[from..].iter().take_while(|&&byte| keep(byte)).count()
}

/// Skips what counts as a space within a logical line: block comments and continuations too.
fn skip_blanks(text: &[u8], mut at: usize) -> usize {
    loop {
        at += match &text[at..] {
            [b' ' | b'\t', ..] => 1,
            [b'\\', b'\n', ..] => 2,
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'/', b'*', rest @ ..] => {
                2 + search::find(rest, "*/").map_or(rest.len(), |end| end + 2)
            }
            _ => return at,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directive_starts_a_logical_line_outside_comments_and_literals() {
        let text = "/* a\n#include <no>\n*/ #include <three>\n\
                    // a \\\n#include <no>\n\
                    x = \\\n#include <no>\n\
                    s = R\"x()\"\n#include <no>\n)x\";\n\
                    n = 1'0; /* '\n#include <no> */\n\
                    #error it's\n  # include \"fourteen\"";
        let found = directives(text.as_bytes());
        let found = found.iter().map(|it| (it.line, it.argument.as_slice()));
        let expected = [(3, "<three>"), (13, "it"), (14, "\"fourteen\"")];
        assert_eq!(
            Vec::from_iter(found),
            expected.map(|(line, text)| (line, text.as_bytes()))
        );
    }
}
