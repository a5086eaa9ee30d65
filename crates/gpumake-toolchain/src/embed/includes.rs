//! Puts a source's local includes in place, so that it compiles at run time with no files.
//!
//! Nothing else is preprocessed: the program still chooses macros when it builds the source. So an
//! include under a condition is put in place too, and stays under its condition.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpumake_engine::Digest;

use super::{EmbedError, string_literal};
use crate::identifier;

pub(super) const DEPTH_LIMIT: usize = 200;
pub(super) const COUNT_LIMIT: usize = 10_000;
pub(super) const SIZE_LIMIT: usize = 64 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A source with its includes in place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inlined {
    /// The text. Without includes, it is the file's own.
    pub text: Vec<u8>,
    /// Every file that was read, the source too.
    pub read: BTreeSet<PathBuf>,
    /// Every path that was tried and held no file. One appearing there changes the text.
    pub absent: BTreeSet<PathBuf>,
}

/// Reads `source`, with each include that is beside its includer or in `folders` put in place.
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
    /// `name` is how messages of the OpenCL compiler call the file: no path of the build machine.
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

    /// The file that an include names, and that name. One that may never be needed may be missing.
    fn find<'d>(
        &mut self,
        directive: &'d Directive,
        includer: &Path,
        is_conditional: bool,
    ) -> Result<Option<(PathBuf, &'d OsStr)>, EmbedError> {
        let (is_local, name) = match (&*directive.keyword, &*directive.argument) {
            ("include", [b'"', name @ .., b'"']) => (true, OsStr::from_bytes(name)),
            ("include", [b'<', name @ .., b'>']) => (false, OsStr::from_bytes(name)),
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
    format!("#line {line} {}", string_literal(name.as_bytes()))
}

/// Whether the first condition is only an include guard.
fn has_guard(directives: &[Directive]) -> bool {
    matches!(directives, [test, define, ..]
        if test.keyword == "ifndef" && define.keyword == "define" && test.argument == define.argument)
}

/// The directives of a text. One that never says `include` or `pragma` has none that matter.
fn directives(text: &[u8]) -> Vec<Directive> {
    let mentions = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
    let mut found = Vec::new();
    let (mut at, mut starts_line) = (0, true);
    let (mut line, mut counted) = (1, 0);
    let length = if mentions("include") || mentions("pragma") {
        text.len()
    } else {
        0
    };
    while at < length {
        let rest = &text[at..];
        if starts_line && rest[0] == b'#' {
            line += memchr::memchr_iter(b'\n', &text[counted..at]).count();
            let directive = read_directive(rest, at, line);
            (counted, at, starts_line) = (at, directive.span.end, false);
            found.push(directive);
            continue;
        }
        let is_blank = rest[0].is_ascii_whitespace() || rest.starts_with(b"/*");
        starts_line = rest[0] == b'\n' || starts_line && is_blank;
        at += token_length(rest);
    }
    found
}

/// The length of the comment, string or single character that `text` starts with.
fn token_length(text: &[u8]) -> usize {
    let closing: &[u8] = match text {
        [b'/', b'*', rest @ ..] => {
            return memchr::memmem::find(rest, b"*/").map_or(text.len(), |end| end + 4);
        }
        [b'\\', b'\r', b'\n', ..] => return 3,
        [b'\\', _, ..] => return 2,
        [b'/', b'/', ..] => b"\n",
        [b'"', ..] => b"\"\n",
        [b'\'', ..] => b"'\n",
        _ => return 1,
    };
    let mut at = 1;
    while at < text.len() && !closing.contains(&text[at]) {
        at += if text[at] == b'\\' {
            token_length(&text[at..])
        } else {
            1
        };
    }
    // A line break ends the token without being part of it.
    at + usize::from(text.get(at).is_some_and(|&byte| byte != b'\n'))
}

fn read_directive(text: &[u8], start: usize, line: usize) -> Directive {
    let skip = |from: usize, keep: &dyn Fn(u8) -> bool| {
        from + text[from..].iter().take_while(|&&byte| keep(byte)).count()
    };
    let is_space = |byte| byte == b' ' || byte == b'\t';
    let is_word = |byte: u8| identifier::is_word(byte.into());
    let keyword_start = skip(1, &is_space);
    let keyword = keyword_start..skip(keyword_start, &is_word);
    let from = skip(keyword.end, &is_space);
    let end = match text.get(from) {
        Some(b'"' | b'<') => {
            let close = skip(from + 1, &|byte| !b"\">\n".contains(&byte));
            close + usize::from(text.get(close).is_some_and(|&byte| byte != b'\n'))
        }
        _ => skip(from, &is_word),
    };
    Directive {
        span: start..start + end,
        line,
        keyword: String::from_utf8_lossy(&text[keyword]).into_owned(),
        argument: text[from..end].to_vec(),
    }
}
