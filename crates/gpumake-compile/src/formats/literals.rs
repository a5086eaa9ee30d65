//! Reads the string literals of preprocessed source, for what no key can capture: the time of the
//! compile, and assembly that reads other files. Macros can paste either together from pieces, so
//! the source itself does not show them.

use std::ffi::OsString;
use std::path::Path;

use gpumake_engine::{Observations, search};
use gpumake_toolchain::c_syntax;
use gpumake_toolchain::identifier::is_word_byte;

use super::text::{self, Marker};

/// The macros that give a time. `SOURCE_DATE_EPOCH` fixes the first two.
pub(crate) const CLOCK_MACROS: [&str; 3] = ["__TIME__", "__DATE__", "__TIMESTAMP__"];

/// Starts the value that [`clock_options`] gives each of those macros.
const CLOCK_MARK: &str = "gpumake-clock:";

/// The forms of their real values: `0` is a digit, `_` a digit or a space, and `a` a letter.
const TIME_FORMS: [&[u8]; 2] = [b"00:00:00", b"aaa _0 0000"];

/// The assembler's directives that read a file, which it lists nowhere.
const READS_FILES: [&str; 2] = [".incbin", ".include"];

/// Its directives that can put another together from pieces.
const PASTES: [&str; 2] = [".macro", ".irp"];

/// The options with which the preprocessor marks each use of a macro whose value would vary. One that
/// the call's `args` define has that value.
pub(crate) fn clock_options(is_time_fixed: bool, args: &[OsString]) -> Vec<String> {
    let is_defined = |name: &str| {
        let args = args.iter().filter_map(|arg| arg.to_str());
        let mut definitions = args
            .flat_map(|arg| arg.split(','))
            .map(|it| it.trim_start_matches("-D"));
        definitions.any(|it| {
            it.strip_prefix(name)
                .is_some_and(|rest| rest.starts_with('='))
        })
    };
    let varying = CLOCK_MACROS
        .into_iter()
        .skip(if is_time_fixed { 2 } else { 0 });
    let marks = varying.filter(|name| !is_defined(name));
    marks
        .map(|name| format!("-D{name}=\"{CLOCK_MARK}{name}\""))
        .collect()
}

/// What the literals of one preprocessed file show. It takes the file a line at a time.
#[derive(Debug, Default)]
pub(crate) struct Literals {
    /// The first thing found that makes the same files give another result.
    pub(crate) volatile: Option<&'static str>,
    /// Whether a literal looks like a time or a date, whatever its origin.
    pub(crate) has_time: bool,
    /// The adjacent literals so far, as the compiler joins them.
    joined: Vec<u8>,
    /// What ends the raw string that the last line left open.
    raw_end: Option<Vec<u8>>,
}

impl Literals {
    pub(crate) fn of_file(path: &Path) -> std::io::Result<Self> {
        let mut literals = Self::default();
        text::for_each_line(path, |line| {
            literals.take(line);
            Ok(())
        })?;
        Ok(literals)
    }

    /// No observations, or the reason that the result must not be stored.
    pub(crate) fn observations(&self) -> Result<Observations, String> {
        match self.volatile {
            Some(volatile) => Err(format!("the code uses {volatile}")),
            None => Ok(Observations::default()),
        }
    }

    /// Takes a whole file of assembly, as if it were one literal.
    pub(crate) fn take_assembly(&mut self, text: &[u8]) {
        self.joined = text.to_vec();
        self.judge();
    }

    pub(crate) fn take(&mut self, mut line: &[u8]) {
        if self.raw_end.is_none() && (Marker::read(line).is_some() || line.starts_with(b"#define "))
        {
            return;
        }
        let is_keyword = |at: usize| !line[..at].last().is_some_and(u8::is_ascii_alphanumeric);
        if search::find_all(line, "asm")
            .any(|at| is_keyword(at) && computes_assembly(&line[at + 3..]))
        {
            self.volatile.get_or_insert("assembly that is computed");
        }
        if starts_target_region(line) {
            (self.volatile).get_or_insert("an OpenMP target region, which clang names by an inode");
        }
        while !line.is_empty() {
            line = match self.raw_end.take() {
                Some(end) => self.take_raw(line, end),
                None => self.take_code(line),
            };
        }
    }

    /// Takes the code up to the next literal, and that literal unless it is raw. Gives the rest.
    fn take_code<'a>(&mut self, line: &'a [u8]) -> &'a [u8] {
        let (code, rest) = line.split_at(search::find(line, "\"").unwrap_or(line.len()));
        if !matches!(code.trim_ascii(), b"" | b"R" | b"u8" | b"u8R") {
            self.judge();
        }
        let Some(rest) = rest.strip_prefix(b"\"") else {
            return rest;
        };
        let is_character =
            rest.starts_with(b"'") && (code.ends_with(b"'") || code.ends_with(b"'\\"));
        if is_character {
            return &rest[1..];
        }
        let prefix = code
            .rsplit(|byte| !is_word_byte(*byte))
            .next()
            .unwrap_or_default();
        if let Some((delimiter, contents)) = c_syntax::raw_string(prefix, rest) {
            self.raw_end = Some([b")", delimiter, b"\""].concat());
            return contents;
        }
        let mut end = 0;
        while let Some(byte) = rest.get(end).filter(|byte| **byte != b'"') {
            end += if *byte == b'\\' { 2 } else { 1 };
        }
        self.joined
            .extend(text::unescape(&rest[..end.min(rest.len())]));
        rest.get(end + 1..).unwrap_or_default()
    }

    fn take_raw<'a>(&mut self, line: &'a [u8], end: Vec<u8>) -> &'a [u8] {
        let Some(length) = search::find(line, &end) else {
            self.joined.extend([line, b"\n"].concat());
            self.raw_end = Some(end);
            return &[];
        };
        self.joined.extend(&line[..length]);
        &line[length + end.len()..]
    }

    /// Looks at the joined literal that has just ended.
    fn judge(&mut self) {
        if self.joined.is_empty() {
            return;
        }
        let mut literal = std::mem::take(&mut self.joined);
        let is_marked = |name: &&str| search::contains(&literal, format!("{CLOCK_MARK}{name}"));
        if search::contains(&literal, CLOCK_MARK) {
            self.volatile = self.volatile.or(CLOCK_MACROS.into_iter().find(is_marked));
        }
        self.has_time |= TIME_FORMS.iter().any(|form| has_form(&literal, form));
        literal.make_ascii_lowercase();
        let reads = READS_FILES
            .into_iter()
            .find(|name| has_directive(&literal, name));
        let pastes = || {
            PASTES
                .into_iter()
                .find(|name| search::contains(&literal, name))
        };
        self.volatile = self
            .volatile
            .or(reads)
            .or_else(|| pastes().filter(|_| literal.contains(&b'\\')));
    }
}

fn starts_target_region(line: &[u8]) -> bool {
    let has = |part| search::contains(line, part);
    has("target") && !has("declare") && (has("#pragma omp") || has("omp::"))
}

/// Whether the text after `asm` has a constant expression in place of a literal, as GCC 15 allows.
fn computes_assembly(after: &[u8]) -> bool {
    let mut rest = after
        .strip_prefix(b"__")
        .unwrap_or(after)
        .trim_ascii_start();
    for qualifier in ["volatile", "__volatile__", "inline", "goto"] {
        rest = rest
            .strip_prefix(qualifier.as_bytes())
            .unwrap_or(rest)
            .trim_ascii_start();
    }
    (rest.strip_prefix(b"(")).is_some_and(|operand| operand.trim_ascii_start().starts_with(b"("))
}

fn has_directive(literal: &[u8], name: &str) -> bool {
    search::find_all(literal, name).any(|at| {
        let is_word = |byte: Option<&u8>| byte.is_some_and(|byte| is_word_byte(*byte));
        !is_word(literal[..at].last()) && !is_word(literal.get(at + name.len()))
    })
}

fn has_form(literal: &[u8], form: &[u8]) -> bool {
    let fits = |(byte, kind): (&u8, &u8)| match kind {
        b'0' => byte.is_ascii_digit(),
        b'_' => byte.is_ascii_digit() || *byte == b' ',
        b'a' => byte.is_ascii_alphabetic(),
        _ => byte == kind,
    };
    (literal.windows(form.len())).any(|part| part.iter().zip(form).all(fits))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Literals {
        let mut literals = Literals::default();
        text.lines().for_each(|line| literals.take(line.as_bytes()));
        literals
    }

    #[test]
    fn assembly_that_reads_a_file_is_found_however_it_is_spelled() {
        for text in [
            r#"asm(".INCBIN \"x\"");"#,
            "asm(\".inc\"\n# 3 \"a.c\"\n  \"bin \\\"x\\\"\");",
            r#"char q = '"'; asm("nop\n\056inc\x62in \"x\"");"#,
            "asm(R\"-(\n# 1 \")\"\n.include \"x\"\n)-\");",
            r#"asm(".irp x,bin\n.inc\\x \"x\"\n.endr");"#,
            "__asm__ volatile ( (text()) );",
        ] {
            assert!(read(text).volatile.is_some(), "{text}");
        }
        for text in [
            r#"x.include("a.include"); f(".inc", "bin");"#,
            r#"asm(".includes");"#,
        ] {
            assert_eq!(read(text).volatile, None, "{text}");
        }
    }

    #[test]
    fn times_and_dates_are_known_by_their_form() {
        for (literal, has_time) in [
            ("\\\"09:41:00\\\"", true),
            ("Jan  2 2030", true),
            ("9:41", false),
        ] {
            assert_eq!(read(&format!("f(\"{literal}\");")).has_time, has_time);
        }
    }
}
