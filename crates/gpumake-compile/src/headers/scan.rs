//! Reads the directives of one source file, in all its conditional branches, for the files that it
//! may ask for. Text that only looks like a directive, as in a comment, costs at worst a miss.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use gpumake_engine::sys::paths;
use gpumake_engine::{Digest, search};

use gpumake_toolchain::identifier::is_word_byte;

/// No file system takes a longer path.
const LONGEST_NAME: usize = 4096;

/// A header's name as a directive spells it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HeaderName {
    pub(crate) path: PathBuf,
    /// If so, it is first looked for beside the file that asks for it.
    pub(crate) is_quoted: bool,
}

impl HeaderName {
    /// The `"name"` or `<name>` that `text` begins with.
    pub(crate) fn read(text: &[u8]) -> Option<Self> {
        let (opening, rest) = text.split_first()?;
        let closing = match opening {
            b'"' => b'"',
            b'<' => b'>',
            _ => return None,
        };
        let length = rest
            .iter()
            .position(|byte| [closing, *opening, 0].contains(byte))?;
        (length > 0 && rest[length] == closing).then(|| Self {
            path: paths::from_bytes(&rest[..length]).into(),
            is_quoted: closing == b'"',
        })
    }
}

/// What one file's directives say.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct IncludeScan {
    pub(crate) included: Vec<HeaderName>,
    /// Whether an `#include` takes its name from a macro.
    pub(crate) has_computed_include: bool,
    /// The names in macros' definitions, which such an `#include` may take.
    pub(crate) defined: Vec<HeaderName>,
    /// The names in conditions, which may be the operands of `__has_include`.
    pub(crate) tested: Vec<HeaderName>,
    /// Each condition and definition on a line of its own, as `if …` or `define …`.
    pub(crate) macro_text: Vec<u8>,
    /// A directive that depends on a file which not every compiler lists.
    pub(crate) unlisted_input: Option<&'static str>,
    /// Whether it has `#import`, with which Microsoft's compiler reads a type library.
    pub(crate) imports: bool,
}

impl IncludeScan {
    /// Scans a file's text once for the process: all the sources of a build have the same headers.
    pub(crate) fn of_file(text: &[u8]) -> Arc<Self> {
        type Slot = Arc<OnceLock<Arc<IncludeScan>>>;
        static KNOWN: Mutex<BTreeMap<Digest, Slot>> = Mutex::new(BTreeMap::new());
        let digest = Digest::of(text);
        let mut known = KNOWN.lock().expect("no holder of this lock panics");
        let slot = Arc::clone(known.entry(digest).or_default());
        drop(known);
        Arc::clone(slot.get_or_init(|| Arc::new(Self::of(text))))
    }

    pub(crate) fn of(text: &[u8]) -> Self {
        let mut scan = Self::default();
        let text = replace(replace(text.into(), "\r\n", "\n"), "\r", "\n");
        scan.take_text(&without_splices(&text));
        // Only some options turn trigraphs on, so the text counts both ways.
        if let Cow::Owned(other) = replace(replace((*text).into(), "??=", "#"), "??/", "\\") {
            scan.take_text(&without_splices(&other));
        }
        scan
    }

    /// What `-D` and `-include` say, as the directives that they stand for.
    pub(crate) fn of_arguments(args: &[OsString]) -> Self {
        let mut text = String::new();
        let args = args
            .iter()
            .filter(|arg| *arg != "-Xclang" && *arg != "-Xpreprocessor");
        let mut args = args.flat_map(|arg| {
            let arg = arg.to_string_lossy();
            match arg.strip_prefix("-Wp,") {
                Some(forwarded) => forwarded.split(',').map(String::from).collect(),
                None => vec![arg.into_owned()],
            }
        });
        while let Some(arg) = args.next() {
            let mut value = |flag| match arg.strip_prefix(flag)? {
                "" => args.next(),
                joined => Some(joined.to_owned()),
            };
            if let Some(definition) = value("-D") {
                text += &format!("#define {}\n", definition.replacen('=', " ", 1));
            } else if let Some(file) = value("-include").or_else(|| value("-imacros")) {
                text += &format!("#include \"{file}\"\n");
            }
        }
        Self::of(text.as_bytes())
    }

    fn take_text(&mut self, text: &[u8]) {
        if compares_times(text) {
            self.unlisted_input = Some("#pragma GCC dependency");
        }
        for introducer in ["#", "%:"] {
            let mut reader = LineReader::new(text);
            for at in search::find_all(text, introducer) {
                if at >= reader.taken && begins_line(&text[..at]) {
                    self.take_directive(reader.logical_line(at + introducer.len()).trim_ascii());
                }
            }
        }
    }

    fn take_directive(&mut self, line: &[u8]) {
        let (keyword, rest) = split_word(line);
        let rest = rest.trim_ascii_start();
        let (keyword, names) = match keyword {
            b"include" | b"include_next" | b"import" => {
                let name = HeaderName::read(rest);
                self.imports |= keyword == b"import";
                self.has_computed_include |= name.is_none();
                return self.included.extend(name);
            }
            b"if" | b"elif" => ("if ", &mut self.tested),
            b"define" => ("define ", &mut self.defined),
            b"embed" => return self.unlisted_input = Some("#embed"),
            _ => return,
        };
        names.extend(operands(rest));
        if search::contains(rest, "__has_embed(") {
            self.unlisted_input = Some("#embed");
        }
        self.macro_text
            .extend([keyword.as_bytes(), rest, b"\n"].concat());
    }
}

/// Whether it has the pragma that warns if another file is newer, as a directive or in `_Pragma`.
fn compares_times(text: &[u8]) -> bool {
    const WORD: &str = "dependency";
    search::find_all(text, WORD).any(|at| {
        let (before, after) = (text[..at].trim_ascii_end(), &text[at + WORD.len()..]);
        (before.ends_with(b"GCC") || before.ends_with(b"clang"))
            && matches!(after.trim_ascii_start(), [b'"' | b'<' | b'\\', ..])
    })
}

/// The names that stand where an argument or a macro's whole value does.
fn operands(text: &[u8]) -> impl Iterator<Item = HeaderName> {
    let value = text.len() - split_word(text).1.trim_ascii_start().len();
    let starts = search::find_all(text, "\"").chain(search::find_all(text, "<"));
    starts
        .filter(move |&at| {
            at == value || matches!(text[..at].trim_ascii_end().last(), Some(b'(' | b',' | b')'))
        })
        .filter_map(|at| HeaderName::read(&text[at..]))
}

/// The identifier that `text` begins with, if any, and the rest.
pub(crate) fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| is_word_byte(**byte)).count())
}

fn replace<'a>(text: Cow<'a, [u8]>, old: &str, new: &str) -> Cow<'a, [u8]> {
    match search::contains(&text, old) {
        true => search::replace(&text, old, new).into(),
        false => text,
    }
}

/// Joins each line that ends with a backslash to the next.
fn without_splices(text: &[u8]) -> Vec<u8> {
    let (mut joined, mut from) = (Vec::with_capacity(text.len()), 0);
    for at in search::find_all(text, "\\") {
        let end = at
            + 1
            + text[at + 1..]
                .iter()
                .take_while(|byte| is_blank(**byte))
                .count();
        if text.get(end) == Some(&b'\n') {
            joined.extend_from_slice(&text[from..at]);
            from = end + 1;
        }
    }
    joined.extend_from_slice(&text[from..]);
    joined
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c | 0)
}

/// Whether only blanks, a comment or a byte-order mark lie between a line's start and here.
fn begins_line(before: &[u8]) -> bool {
    let blanks = before
        .iter()
        .rev()
        .take_while(|byte| is_blank(**byte))
        .count();
    let before = &before[..before.len() - blanks];
    before.is_empty()
        || before.ends_with(b"\n")
        || before.ends_with(b"*/")
        || before == "\u{feff}".as_bytes()
}

/// Reads directives in the order of their starts, in time that grows only with the text.
struct LineReader<'a> {
    text: &'a [u8],
    /// No other directive can begin before this.
    taken: usize,
    /// The last search for the end of a comment: where it began, and what follows that end.
    comment: Option<(usize, usize)>,
}

impl<'a> LineReader<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            taken: 0,
            comment: None,
        }
    }

    /// The line from `start` on, without its comments.
    fn logical_line(&mut self, start: usize) -> Vec<u8> {
        let (mut line, mut at, mut quote) = (Vec::new(), start, None);
        let mut first_break = None;
        loop {
            let length = match (quote, &self.text[at..]) {
                (_, [] | [b'\n', ..]) => break,
                (Some(_), [b'\\', escaped, ..]) if *escaped != b'\n' => 2,
                (Some(open), [byte, ..]) => {
                    quote = quote.filter(|_| *byte != open);
                    1
                }
                // In `<a//b.h>`, the slashes are part of the name.
                (None, [b'/', b'/', ..]) if !is_in_name(&line) => break,
                (None, [b'/', b'*', ..]) => {
                    let end = self.end_of_comment(at + 2);
                    first_break =
                        first_break.or_else(|| Some(at + search::find(&self.text[at..end], "\n")?));
                    line.push(b' ');
                    at = end;
                    continue;
                }
                // This ends a comment, so what seemed a directive was none.
                (None, [b'*', b'/', after @ ..]) if !matches!(after, [b'*' | b'/', ..]) => break,
                (None, [byte, ..]) => {
                    quote = matches!(byte, b'"' | b'\'').then_some(*byte);
                    1
                }
            };
            line.extend_from_slice(&self.text[at..at + length]);
            at += length;
        }
        // In a raw string, what seemed a comment was none, and later lines may be directives.
        self.taken = first_break.unwrap_or(at);
        line
    }

    fn end_of_comment(&mut self, from: usize) -> usize {
        let known = self
            .comment
            .filter(|(began, end)| (*began..end.saturating_sub(1)).contains(&from));
        let find = || {
            (
                from,
                search::find(&self.text[from..], "*/").map_or(self.text.len(), |at| from + at + 2),
            )
        };
        self.comment.insert(known.unwrap_or_else(find)).1
    }
}

/// Whether the line ends within a `<name>` that has no blank.
fn is_in_name(line: &[u8]) -> bool {
    let ends = |byte: &&u8| matches!(byte, b'<' | b'>' | b' ' | b'\t');
    line.iter().rev().take(LONGEST_NAME).find(ends) == Some(&b'<')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(names: &[HeaderName]) -> Vec<String> {
        let spell = |name: &HeaderName| match name.is_quoted {
            true => format!("\"{}\"", name.path.display()),
            false => format!("<{}>", name.path.display()),
        };
        names.iter().map(spell).collect()
    }

    #[test]
    fn finds_names_however_they_are_asked_for() {
        let found = IncludeScan::of(
            "\u{feff}#include \"a b.h\"\r\n  # include_next <c//d.h>\n\
             #if A < 3 && \\\n  HAS(<e.h>) || __has_include( \"f.h\" )\n\
             #define NAME <g>\n#define T(x) cast<int>(x)\nint i = a # include <no.h>;\n"
                .as_bytes(),
        );
        assert_eq!(spelled(&found.included), ["\"a b.h\"", "<c//d.h>"]);
        assert_eq!(spelled(&found.tested), ["\"f.h\"", "<e.h>"]);
        assert_eq!(spelled(&found.defined), ["<g>"]);
        assert!(!found.has_computed_include);
        assert!(IncludeScan::of(b"#include NAME\n").has_computed_include);
    }

    #[test]
    fn the_spelling_of_a_directive_hides_no_name() {
        for text in [
            "#define A 1 \\\n\n#include \"x.h\"\n",
            "#define A 1\r#include \"x.h\"\r",
            "#if __has_include( \\  \r\n  \"x.h\")\n",
            "#if A /* one\n two */ && __has_include(/**/ \"x.h\")\n",
            "# /* why */ inc\\\nlude \"x.h\" // not /* this\n",
            "#define ALL \"a/*\"\n#include \"x.h\"\n",
            "%\\\n:include \"x.h\"\n",
            "??=inc??/\nlude \"x.h\"\n",
            "\x0b\x0c#include \"x.h\"\n",
            "/* a\n# if */ #include \"x.h\"\n",
            "R\"(\n#define A /*\n)\"\n#include \"x.h\"\n/* */",
        ] {
            let found = IncludeScan::of(text.as_bytes());
            let names = [found.included, found.tested].concat();
            assert_eq!(spelled(&names), ["\"x.h\""], "{text:?}");
        }
    }

    #[test]
    fn a_name_keeps_its_bytes() {
        let found = IncludeScan::of(b"#include \"\xe9.h\"\n");
        assert_eq!(
            found.included[0].path.as_os_str().as_encoded_bytes(),
            b"\xe9.h"
        );
    }

    #[test]
    fn arguments_count_as_directives() {
        let args = ["-D", "CONFIG=\"c.h\"", "-include", "p.h"];
        let found = IncludeScan::of_arguments(&args.map(OsString::from));
        assert_eq!(spelled(&found.defined), ["\"c.h\""]);
        assert_eq!(spelled(&found.included), ["\"p.h\""]);
    }
}
