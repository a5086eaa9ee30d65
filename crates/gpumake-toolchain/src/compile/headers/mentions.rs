//! Reads source text for the files that it may ask for, and for what no key can capture.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use memchr::memmem;

/// Something that makes the same files give another result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Volatile {
    /// The present time, unless `SOURCE_DATE_EPOCH` fixes it.
    Clock(&'static str),
    Other(&'static str),
}

impl fmt::Display for Volatile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Clock(name) | Self::Other(name)) = self;
        formatter.write_str(name)
    }
}

const VOLATILE_WORDS: [(&str, Volatile); 9] = [
    ("__TIME__", Volatile::Clock("__TIME__")),
    ("__DATE__", Volatile::Clock("__DATE__")),
    ("__TIMESTAMP__", Volatile::Other("__TIMESTAMP__")),
    // The assembler reads these files, and tells nobody.
    (".incbin", Volatile::Other(".incbin")),
    (".include \\\"", Volatile::Other(".include")),
    (".include\\t\\\"", Volatile::Other(".include")),
    (".include \"", Volatile::Other(".include")),
    (".include\t\"", Volatile::Other(".include")),
    ("__has_embed(", Volatile::Other("__has_embed")),
];

/// What one file says, in all its conditional branches.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Mentions {
    pub(super) quoted: Vec<PathBuf>,
    pub(super) angled: Vec<PathBuf>,
    /// Whether a name that is looked for comes from a macro.
    pub(super) computed: bool,
    /// Whether a macro asks if a quoted name exists.
    pub(super) roaming: bool,
    pub(super) volatile: Vec<Volatile>,
}

impl Mentions {
    pub(super) fn of(text: &[u8]) -> Self {
        let mut mentions = Self::default();
        let mut end = 0;
        for hash in memchr::memchr_iter(b'#', text) {
            if hash >= end && begins_line(&text[..hash]) {
                end = end_of_logical_line(text, hash);
                mentions.directive(&String::from_utf8_lossy(&text[hash + 1..end]));
            }
        }
        let used = |text: &[u8], word: &str| memmem::find(text, word.as_bytes()).is_some();
        for (word, volatile) in VOLATILE_WORDS {
            if used(text, word) && used(&without_comments(text), word) {
                mentions.volatile.push(volatile);
            }
        }
        mentions
    }

    /// What `-D` and `-include` say, as the directives that they stand for.
    pub(super) fn of_arguments(args: &[OsString]) -> Self {
        let mut text = String::new();
        let mut args = args.iter().flat_map(|arg| {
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
            } else if let Some(file) = value("-include") {
                text += &format!("#include \"{file}\"\n");
            }
        }
        Self::of(text.as_bytes())
    }

    fn directive(&mut self, line: &str) {
        let line = line.trim_start();
        let (keyword, rest) =
            line.split_at(line.find(|letter| !is_word(letter)).unwrap_or(line.len()));
        match keyword {
            "include" | "include_next" | "import" => {
                self.computed |= !rest.trim_start().starts_with(['"', '<']);
                self.names(rest, |_| true);
            }
            // Headers wrap `__has_include` in macros of their own, so any name here may be asked for.
            "if" | "elif" | "define" => {
                self.names(rest, |before| {
                    let before = before.trim_end();
                    before.ends_with(['(', ',']) || before.trim_start().chars().all(is_word)
                });
                self.has_include(rest);
                self.roaming |= keyword == "define"
                    && rest.contains('"')
                    && rest.to_ascii_lowercase().contains("has");
            }
            "embed" => self.volatile.push(Volatile::Other("#embed")),
            _ => {}
        }
    }

    /// Takes each `"name"` and `<name>` whose preceding text is `wanted`.
    fn names(&mut self, text: &str, wanted: impl Fn(&str) -> bool) {
        for (start, opening) in text.match_indices(['"', '<']) {
            let (closing, list) = match opening {
                "<" => ('>', &mut self.angled),
                _ => ('"', &mut self.quoted),
            };
            if let Some((name, _)) = text[start + 1..].split_once(closing)
                && !name.is_empty()
                && !name.contains(['\n', '\0'])
                && wanted(&text[..start])
            {
                list.push(name.into());
            }
        }
    }

    fn has_include(&mut self, text: &str) {
        for after in text.split("__has_include").skip(1) {
            let after = after.trim_start_matches("_next").trim_start();
            let Some(operand) = after.strip_prefix('(').map(str::trim_start) else {
                continue;
            };
            self.computed |= !operand.starts_with(['"', '<']);
            let after_name = operand.trim_start_matches(is_word);
            if after_name.trim_start().starts_with('(') || operand.starts_with('#') {
                self.volatile.push(Volatile::Other(
                    "__has_include of a name that a macro builds",
                ));
            }
        }
    }
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Whether only blanks, a comment or a byte-order mark lie between a line's start and here.
fn begins_line(before: &[u8]) -> bool {
    let line = &before[memchr::memrchr2(b'\n', b'\r', before).map_or(0, |at| at + 1)..];
    let line = line.trim_ascii_end();
    line.is_empty() || line.ends_with(b"*/") || line == "\u{feff}".as_bytes()
}

fn end_of_logical_line(text: &[u8], start: usize) -> usize {
    let is_spliced = |end: usize| text[start..end].trim_ascii_end().ends_with(b"\\");
    (memchr::memchr_iter(b'\n', &text[start..]).map(|offset| start + offset))
        .find(|&end| !is_spliced(end) || text[..end].trim_ascii_end().len() + 2 < end)
        .unwrap_or(text.len())
}

/// The text with its comments gone. When in doubt, as in a raw string, text is kept.
fn without_comments(text: &[u8]) -> Vec<u8> {
    if memmem::find(text, b"R\"").is_some() {
        return text.to_owned();
    }
    let mut kept = Vec::new();
    let mut rest = text;
    let mut quote = None;
    while let [first, tail @ ..] = rest {
        let past = |end: &str| {
            memmem::find(&rest[2..], end.as_bytes()).map_or(rest.len(), |at| at + 2 + end.len())
        };
        let (length, keep) = match (quote, first, tail.first()) {
            (None, b'/', Some(b'/')) => (past("\n"), false),
            (None, b'/', Some(b'*')) => (past("*/"), false),
            (Some(_), b'\\', Some(_)) => (2, true),
            _ => (1, true),
        };
        quote = match (quote, *first) {
            (None, b'"' | b'\'') => Some(*first),
            (Some(open), letter) if letter == open || letter == b'\n' => None,
            _ => quote,
        };
        kept.extend_from_slice(if keep { &rest[..length] } else { b" " });
        rest = &rest[length..];
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(names: &[&str]) -> Vec<PathBuf> {
        names.iter().map(PathBuf::from).collect()
    }

    #[test]
    fn finds_names_however_they_are_asked_for() {
        let found = Mentions::of(
            "\u{feff}#include \"a b.h\"\r\n  # include_next <c/d.h>\n\
             #if A < 3 && \\\n  HAS(<e.h>) || __has_include( \"f.h\" )\n\
             #define NAME <g>\n#define T(x) cast<int>(x)\nint i = a # include <no.h>;\n"
                .as_bytes(),
        );
        assert_eq!(found.quoted, paths(&["a b.h", "f.h"]));
        assert_eq!(found.angled, paths(&["c/d.h", "e.h", "g"]));
        assert!(!found.computed);
        assert!(Mentions::of(b"#include NAME\n").computed);
    }

    #[test]
    fn volatile_words_count_outside_comments_only() {
        let volatile = |text: &str| Mentions::of(text.as_bytes()).volatile;
        assert_eq!(volatile("// __TIME__\n/* .incbin */ x.include(y);"), []);
        assert_eq!(
            volatile("puts(\"//\" __TIME__);"),
            [Volatile::Clock("__TIME__")]
        );
        assert_eq!(
            volatile("asm(\".include \\\"x.s\\\"\");"),
            [Volatile::Other(".include")]
        );
        assert_eq!(volatile("#if __has_include(TEXT(x.h))\n").len(), 1);
    }

    #[test]
    fn arguments_count_as_directives() {
        let args = ["-D", "CONFIG=\"c.h\"", "-DWHEN=__DATE__", "-include", "p.h"];
        let found = Mentions::of_arguments(&args.map(OsString::from));
        assert_eq!(found.quoted, paths(&["c.h", "p.h"]));
        assert_eq!(found.volatile, [Volatile::Clock("__DATE__")]);
    }
}
