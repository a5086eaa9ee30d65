//! Finds the preprocessor's directives in a source.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gpumake_engine::search;
use gpumake_engine::sys::paths;

use crate::c_syntax::Context;
use crate::identifier::is_word_byte;

/// A line that starts with `#`, outside comments.
pub(crate) struct Directive {
    /// Where its `#` is in the text, and where the part that is understood here ends.
    pub(crate) span: Range<usize>,
    pub(crate) line: usize,
    /// Where the text after it starts, and on which line. Comments and `\` can make it span lines.
    pub(crate) line_end: usize,
    pub(crate) next_line: usize,
    pub(crate) keyword: String,
    pub(crate) argument: Vec<u8>,
}

impl Directive {
    /// The name that it includes, and whether that is in quotes.
    pub(crate) fn included(&self) -> Option<(&Path, bool)> {
        header_name(&self.argument).filter(|_| self.keyword == "include")
    }

    /// Where it has `__has_include` with a header's name in `text`, and that name as [`Self::included`] gives it.
    pub(crate) fn include_tests<'a>(
        &self,
        text: &'a [u8],
    ) -> impl Iterator<Item = (Range<usize>, (&'a Path, bool))> {
        const OPERATOR: &str = "__has_include";
        let may_test = ["if", "elif", "define"].contains(&&*self.keyword);
        let (from, line) = (self.span.start, &text[self.span.start..self.line_end]);
        let line = if may_test { line } else { &[] };
        search::find_all(line, OPERATOR).filter_map(move |at| {
            let inside = line[at + OPERATOR.len()..]
                .trim_ascii_start()
                .strip_prefix(b"(")?;
            let close = search::find(inside, ")")?;
            let end = line.len() - inside.len() + close + 1;
            Some((
                from + at..from + end,
                header_name(inside[..close].trim_ascii())?,
            ))
        })
    }

    /// By how much it changes the depth of conditions.
    pub(crate) fn depth_change(&self) -> i32 {
        i32::from(self.keyword.starts_with("if")) - i32::from(self.keyword == "endif")
    }

    pub(crate) fn is_pragma_once(&self) -> bool {
        self.keyword == "pragma" && self.argument == b"once"
    }
}

fn header_name(written: &[u8]) -> Option<(&Path, bool)> {
    match written {
        [b'"', name @ .., b'"'] => Some((paths::from_bytes(name), true)),
        [b'<', name @ .., b'>'] => Some((paths::from_bytes(name), false)),
        _ => None,
    }
}

/// `source`, and every path at which it or its headers may look for a header, whatever their conditions.
pub fn reachable(source: &Path, folders: &[PathBuf]) -> BTreeSet<PathBuf> {
    let (mut all, mut scanned) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = vec![source.to_owned()];
    while let Some(file) = pending.pop() {
        let real = paths::real(&file).ok().filter(|it| it.is_file());
        let is_new = real.is_some_and(|it| scanned.insert(it));
        let text = is_new.then(|| std::fs::read(&file).ok()).flatten();
        let found = directives(&text.unwrap_or_default());
        for (name, is_quoted) in found.iter().filter_map(Directive::included) {
            let beside = file.parent().filter(|_| is_quoted);
            let folders = beside
                .into_iter()
                .chain(folders.iter().map(PathBuf::as_path));
            pending.extend(
                folders
                    .map(|it| it.join(name))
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
        depth += it.depth_change();
        let undoes = it.keyword == "undef" && it.argument == test.argument;
        !undoes && (depth > 1 || (depth == 1 && !it.keyword.starts_with("el")))
    };
    (test.keyword == "ifndef" && define.keyword == "define" && test.argument == define.argument)
        && inner.iter().all(stays_inside)
}

/// The directives of a text. One without the word `include` or `pragma` is not scanned.
pub(crate) fn directives(text: &[u8]) -> Vec<Directive> {
    let mentions = |word: &str| search::contains(text, word);
    let mut found = Vec::<Directive>::new();
    if !mentions("include") && !mentions("pragma") {
        return found;
    }
    let (mut rest, mut context, mut starts_line) = (text, Context::Code, true);
    let (mut line, mut counted) = (1, 0);
    while let Some(&first) = rest.first() {
        if starts_line && context == Context::Code && first == b'#' {
            let at = text.len() - rest.len();
            line += search::find_all(&text[counted..at], "\n").count();
            let directive = read_directive(rest, at, line);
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

fn read_directive(text: &[u8], start: usize, line: usize) -> Directive {
    let skip = |from: usize, keep: &dyn Fn(u8) -> bool| {
        from + text[from..].iter().take_while(|&&byte| keep(byte)).count()
    };
    let is_space = |byte| byte == b' ' || byte == b'\t';
    let keyword_start = skip(1, &is_space);
    let keyword = keyword_start..skip(keyword_start, &is_word_byte);
    let from = skip(keyword.end, &is_space);
    let end = match text.get(from) {
        Some(b'"' | b'<') => {
            let close = skip(from + 1, &|byte| !b"\">\n".contains(&byte));
            close + usize::from(text.get(close).is_some_and(|&byte| byte != b'\n'))
        }
        _ => skip(from, &is_word_byte),
    };
    Directive {
        span: start..start + end,
        line,
        line_end: start + text.len(),
        next_line: line,
        keyword: String::from_utf8_lossy(&text[keyword]).into_owned(),
        argument: text[from..end].to_vec(),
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
