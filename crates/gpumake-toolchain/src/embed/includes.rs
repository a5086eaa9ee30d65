//! Inlines a source's local includes, so that it compiles at run time without any files.
//!
//! Nothing else is preprocessed, since the program still defines macros when it builds the source.
//! So an include inside an `#if` is inlined too, and stays inside that `#if`.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths;
use gpumake_engine::{Digest, search};

use super::error::{COUNT_LIMIT, DEPTH_LIMIT, EmbedError, SIZE_LIMIT};
use crate::c_syntax::{Context, string_literal};
use crate::identifier::is_word_byte;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A source with its includes inlined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inlined {
    /// The text. Without includes, it is the file's own.
    pub text: Vec<u8>,
    /// Every file that was read, the source too.
    pub read: BTreeSet<PathBuf>,
    /// Every path that was searched and held no file. Creating a file there changes the text.
    pub absent: BTreeSet<PathBuf>,
}

/// Reads `source`, and inlines each include that is found beside its includer or in `folders`.
pub fn inline_includes(source: &Path, folders: &[PathBuf]) -> Result<Inlined, EmbedError> {
    let mut inliner = Inliner {
        source,
        folders,
        result: Inlined::default(),
        open: Vec::new(),
        count: 0,
        size: 0,
    };
    let name = source.file_name().unwrap_or_default();
    inliner.copy(source, name, false)?;
    Ok(inliner.result)
}

struct Inliner<'a> {
    source: &'a Path,
    folders: &'a [PathBuf],
    result: Inlined,
    /// The files being copied, outermost first.
    open: Vec<PathBuf>,
    count: usize,
    size: usize,
}

/// A line that starts with `#`, outside comments.
struct Directive {
    /// Where its `#` is in the text, and where the part that is understood here ends.
    span: std::ops::Range<usize>,
    line: usize,
    keyword: String,
    argument: Vec<u8>,
}

impl Inliner<'_> {
    /// `name` goes into `#line` markers, so that the compiler's messages hold no path of the build
    /// machine.
    fn copy(&mut self, file: &Path, name: &OsStr, is_conditional: bool) -> Result<(), EmbedError> {
        let contents = fs_err::read(file)?;
        let text = contents.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&contents);
        self.result.read.insert(file.to_owned());
        self.enter(file, text.len())?;
        let directives = directives(text);
        let is_once =
            |directive: &Directive| directive.keyword == "pragma" && directive.argument == b"once";
        let needs_guard = self.open.len() > 1 && directives.iter().any(is_once);
        if needs_guard {
            let guard = format!("GPUMAKE_ONCE_{:.16}", Digest::of(text).to_string());
            self.write(format!("#ifndef {guard}\n#define {guard}\n"));
        }
        if self.open.len() > 1 {
            self.write(line_marker(1, name) + "\n");
        }
        let (mut copied, mut depth) = (0, -i32::from(has_guard(&directives)));
        for directive in &directives {
            depth += i32::from(directive.keyword.starts_with("if"))
                - i32::from(directive.keyword == "endif");
            let found = self.find(directive, file, is_conditional || depth > 0)?;
            if found.is_some() || needs_guard && is_once(directive) {
                self.write(&text[copied..directive.span.start]);
                copied = directive.span.end;
            }
            if let Some((included, included_name)) = found {
                // A file that includes itself has a guard, which leaves nothing of the inner copy.
                if !self.open.contains(&fs_err::canonicalize(&included)?) {
                    self.copy(&included, included_name, is_conditional || depth > 0)?;
                }
                // What followed the include on its line, such as a comment, follows the marker.
                self.write(format!("\n{}", line_marker(directive.line + 1, name)));
            }
        }
        self.write(&text[copied..]);
        if needs_guard {
            self.write("\n#endif");
        }
        self.open.pop();
        Ok(())
    }

    fn enter(&mut self, file: &Path, size: usize) -> Result<(), EmbedError> {
        if !self.open.is_empty() {
            self.count += 1;
            self.size += size;
        }
        self.open.push(fs_err::canonicalize(file)?);
        if self.open.len() > DEPTH_LIMIT || self.count > COUNT_LIMIT || self.size > SIZE_LIMIT {
            return Err(EmbedError::TooLarge(self.source.to_owned()));
        }
        Ok(())
    }

    /// The file that an include names, and the name as written. A conditional include may be
    /// missing.
    fn find<'d>(
        &mut self,
        directive: &'d Directive,
        includer: &Path,
        is_conditional: bool,
    ) -> Result<Option<(PathBuf, &'d OsStr)>, EmbedError> {
        let (is_local, name) = match (&*directive.keyword, &*directive.argument) {
            ("include", [b'"', name @ .., b'"']) => (true, paths::from_bytes(name).as_os_str()),
            ("include", [b'<', name @ .., b'>']) => (false, paths::from_bytes(name).as_os_str()),
            _ => return Ok(None),
        };
        let beside = includer.parent().filter(|_| is_local);
        for folder in beside
            .into_iter()
            .chain(self.folders.iter().map(PathBuf::as_path))
        {
            let path = folder.join(name);
            if path.is_file() {
                return Ok(Some((path, name)));
            }
            self.result.absent.insert(path);
        }
        if is_local && !is_conditional {
            let (name, file) = (name.display().to_string(), includer.to_owned());
            return Err(EmbedError::MissingInclude {
                name,
                file,
                line: directive.line,
            });
        }
        Ok(None)
    }

    fn write(&mut self, text: impl AsRef<[u8]>) {
        self.result.text.extend_from_slice(text.as_ref());
    }
}

fn line_marker(line: usize, name: &OsStr) -> String {
    format!("#line {line} {}", string_literal(name.as_encoded_bytes()))
}

/// Whether the first condition is only an include guard.
fn has_guard(directives: &[Directive]) -> bool {
    matches!(directives, [test, define, ..]
        if test.keyword == "ifndef" && define.keyword == "define" && test.argument == define.argument)
}

/// The directives of a text. One without the word `include` or `pragma` is not scanned.
fn directives(text: &[u8]) -> Vec<Directive> {
    let mentions = |word: &str| search::contains(text, word);
    let mut found = Vec::new();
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
