//! Reads source text for the files that it may ask for, and for what no key can capture.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use gpumake_engine::{Digest, search};

use crate::identifier::is_word;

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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    /// Reads a file's text once for the process: all the sources of a build have the same headers.
    pub(super) fn of_file(text: &[u8]) -> Self {
        static KNOWN: Mutex<BTreeMap<Digest, Arc<OnceLock<Mentions>>>> =
            Mutex::new(BTreeMap::new());
        let digest = Digest::of(text);
        let mut known = KNOWN.lock().expect("no holder of this lock panics");
        let mentions = Arc::clone(known.entry(digest).or_default());
        drop(known);
        mentions.get_or_init(|| Self::of(text)).clone()
    }

    fn of(text: &[u8]) -> Self {
        if search::contains(text, "\r") {
            let plain = String::from_utf8_lossy(text).replace("\r\n", "\n");
            return Self::of(plain.replace('\r', "\n").as_bytes());
        }
        let mut mentions = Self::default();
        for hash in search::find_all(text, "#").filter(|&hash| begins_line(&text[..hash])) {
            mentions.directive(&String::from_utf8_lossy(&logical_line(&text[hash + 1..])));
        }
        for (word, volatile) in VOLATILE_WORDS {
            if search::contains(text, word) && search::contains(&without_comments(text), word) {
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
                let head = (keyword == "define").then(|| parameters(rest)).flatten();
                self.has_include(rest, head.unwrap_or_default());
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
                && !name.contains(['\0', '<'])
                && wanted(&text[..start])
            {
                list.push(name.into());
            }
        }
    }

    /// A macro may pass one of its `parameters` on. Any other macro could stand for any name.
    fn has_include(&mut self, text: &str, parameters: &str) {
        for after in text.split("__has_include").skip(1) {
            let after = after.trim_start_matches("_next").trim_start();
            let operand = after.strip_prefix('(').map(str::trim_start);
            let Some(operand) = operand.filter(|it| !it.starts_with(['"', '<'])) else {
                continue;
            };
            self.computed = true;
            let name = operand.split(')').next().unwrap_or_default().trim();
            let name = if name == "__VA_ARGS__" { "..." } else { name };
            if !parameters
                .split(',')
                .any(|parameter| parameter.trim() == name)
            {
                self.volatile
                    .push(Volatile::Other("__has_include of a macro"));
            }
        }
    }
}

/// What stands between the brackets of a function-like macro's definition.
fn parameters(definition: &str) -> Option<&str> {
    let after_name = definition.trim_start().trim_start_matches(is_word);
    Some(after_name.strip_prefix('(')?.split_once(')')?.0)
}

/// Whether only blanks, a comment or a byte-order mark lie between a line's start and here.
fn begins_line(before: &[u8]) -> bool {
    let mut lines = before.rsplit(|byte| *byte == b'\n');
    let line = lines.next().unwrap_or_default().trim_ascii_end();
    line.is_empty() || line.ends_with(b"*/") || line == "\u{feff}".as_bytes()
}

/// The line that `text` begins with, across its splices and without its block comments.
fn logical_line(mut text: &[u8]) -> Vec<u8> {
    let mut line = Vec::new();
    loop {
        let physical = &text[..search::find(text, "\n").unwrap_or(text.len())];
        if let Some(comment) = search::find(physical, "/*") {
            line.extend_from_slice(&physical[..comment]);
            line.push(b' ');
            text = after(&text[comment + 2..], "*/");
        } else if let Some(spliced) = physical.trim_ascii_end().strip_suffix(b"\\") {
            line.extend_from_slice(spliced);
            text = after(text, "\n");
        } else {
            line.extend_from_slice(physical);
            return line;
        }
    }
}

/// What follows the first `end` in `text`: nothing, if there is none.
fn after<'a>(text: &'a [u8], end: &str) -> &'a [u8] {
    search::find(text, end).map_or(&[], |at| &text[at + end.len()..])
}

/// The text with its comments gone. When in doubt, as in a raw string, text is kept.
fn without_comments(text: &[u8]) -> Vec<u8> {
    if search::contains(text, "R\"") {
        return text.to_owned();
    }
    let mut kept = Vec::new();
    let mut rest = text;
    let mut quote = None;
    while let [first, tail @ ..] = rest {
        let past = |end| rest.len() - after(&rest[2..], end).len();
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
    fn the_layout_of_a_directive_hides_no_name() {
        for text in [
            "#define A 1 \\\n\n#include \"x.h\"\n",
            "#define A 1\r#include \"x.h\"\r",
            "#if __has_include( \\  \r\n  \"x.h\")\n",
            "#if A /* one\n two */ && __has_include(/**/ \"x.h\")\n",
            "# /* why */ inc\\\nlude \"x.h\" // not /* this\n",
            "#define ALL \"a/*\"\n#include \"x.h\"\n",
        ] {
            let found = Mentions::of(text.as_bytes());
            assert_eq!(found.quoted, paths(&["x.h"]), "{text:?}");
        }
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
        for (directive, count) in [
            ("#if __has_include(TEXT(x.h))", 1),
            ("#if __has_include(NAME)", 1),
            ("#define HAS(x) __has_include(NAME)", 1),
            ("#define HAS(x) __has_include(#x)", 1),
            ("#define HAS(y, x) __has_include( x )", 0),
            ("#define HAS(...) __has_include(__VA_ARGS__)", 0),
            ("#define __has_include(x) 0", 0),
        ] {
            assert_eq!(volatile(directive).len(), count, "{directive}");
        }
    }

    #[test]
    fn arguments_count_as_directives() {
        let args = ["-D", "CONFIG=\"c.h\"", "-DWHEN=__DATE__", "-include", "p.h"];
        let found = Mentions::of_arguments(&args.map(OsString::from));
        assert_eq!(found.quoted, paths(&["c.h", "p.h"]));
        assert_eq!(found.volatile, [Volatile::Clock("__DATE__")]);
    }
}
