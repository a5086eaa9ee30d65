//! Reads the depfiles of gcc and clang, and writes those of nvcc.

use std::path::{Path, PathBuf};

use gpumake_engine::search;
use gpumake_engine::sys::paths;
use gpumake_toolchain::Dialect;

/// Why a result is not stored if [`headers`] gives nothing.
pub(crate) const UNREADABLE: &str = "the compiler gave no readable list of its headers";

/// The files outside `scratch` that a depfile names, unless it names none at all.
pub(crate) fn headers(depfile: &Path, directory: &Path, scratch: &Path) -> Option<Vec<PathBuf>> {
    let listed = prerequisites(&std::fs::read(depfile).ok()?);
    let files = listed
        .iter()
        .map(|file| directory.join(paths::from_bytes(file)));
    (!listed.is_empty()).then(|| files.filter(|file| !file.starts_with(scratch)).collect())
}

/// The prerequisites of the first rule in a depfile that gcc, clang or nvcc wrote.
pub(crate) fn prerequisites(text: &[u8]) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    let mut word = Vec::new();
    let mut past_targets = false;
    let text = search::replace(text, "\r\n", "\n");
    let mut bytes = text.iter().copied().chain([b'\n']).peekable();
    while let Some(byte) = bytes.next() {
        let ends_word = match (byte, bytes.peek()) {
            (b'\\', Some(b'\n')) => bytes.next().is_some(),
            (b'\\', Some(b' ' | b'\t' | b'#')) | (b'$', Some(b'$')) => {
                word.extend(bytes.next());
                false
            }
            (b':', Some(b' ' | b'\n')) if !past_targets => {
                past_targets = true;
                word.clear();
                false
            }
            (b' ' | b'\t' | b'\n', _) => true,
            _ => {
                word.push(byte);
                false
            }
        };
        if ends_word && past_targets && !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
        if byte == b'\n' && past_targets {
            break;
        }
    }
    words
}

/// A depfile as nvcc writes it: the target as typed, and only spaces escaped in the files. With
/// `phony`, each file but the source also gets a rule of its own.
pub(crate) fn nvcc_text(target: &str, files: &[&[u8]], phony: bool) -> Vec<u8> {
    let files = Vec::from_iter(files.iter().map(|file| search::replace(file, " ", "\\ ")));
    let mut text = [
        target.as_bytes(),
        b" : ",
        &files.join(&b" \\\n    "[..]),
        b"\n",
    ]
    .concat();
    for file in files.iter().skip(1).filter(|_| phony) {
        text.extend([b"\n", &file[..], b":\n"].concat());
    }
    text
}

/// Whether every compiler writes this name in a depfile as it is.
pub(crate) fn needs_no_escapes(name: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/._+-@~".contains(it);
    !name.is_empty() && !name.starts_with("./") && name.chars().all(is_plain)
}

/// `text`, which has one target, with the `target` and with each file as `rename` gives it. Its lines
/// are broken where its compiler would break them.
pub(crate) fn rewritten(
    text: &[u8],
    target: &str,
    dialect: Dialect,
    rename: impl Fn(&str) -> Option<String>,
) -> Option<Vec<u8>> {
    let (old_target, rest) = str::from_utf8(text).ok()?.split_once(':')?;
    let rest = rest.replace("\\\n", "");
    let (files, phony) = rest.split_once('\n').filter(|_| !rest.contains('\\'))?;
    let files = files
        .split_whitespace()
        .map(&rename)
        .collect::<Option<Vec<_>>>()?;
    let mut text = match old_target.ends_with(' ') {
        true => nvcc_text(
            target,
            &Vec::from_iter(files.iter().map(String::as_bytes)),
            false,
        ),
        false => wrapped(target, &files, dialect).into_bytes(),
    };
    for line in phony.lines() {
        let file = line.strip_suffix(':').map(|file| Some(rename(file)? + ":"));
        text.extend((file.unwrap_or(Some(line.to_owned()))? + "\n").bytes());
    }
    Some(text)
}

fn wrapped(target: &str, files: &[String], dialect: Dialect) -> String {
    const WIDTH: usize = 72;
    let (indent, first_column) = match dialect {
        Dialect::Clang => (" ", 2),
        _ => ("", 0),
    };
    let (mut text, mut column) = (format!("{target}:"), target.len() + 1);
    for file in files {
        if column + file.len() > WIDTH {
            text += &format!(" \\\n{indent}");
            column = first_column;
        }
        text += &format!(" {file}");
        column += 1 + file.len();
    }
    text + "\n"
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::nvcc_text;

    fn prerequisites(text: impl AsRef<[u8]>) -> Vec<String> {
        let words = super::prerequisites(text.as_ref()).into_iter();
        words.map(|word| String::from_utf8(word).unwrap()).collect()
    }

    #[test]
    fn reads_the_escapes_of_gcc_and_stops_at_the_first_rule() {
        let text = "a\\ b.o c:d.o: x.c \\\n /i\\ n/h$$\\#:,é.h y.h\ny.h:\n";
        assert_eq!(prerequisites(text), ["x.c", "/i n/h$#:,é.h", "y.h"]);
    }

    #[test]
    fn reads_the_drives_backslashes_and_line_ends_of_windows() {
        let text = "C:\\k.o: C:\\a\\ b\\k.c \\\r\n D:/h.h\r\nD:/h.h:\r\n";
        assert_eq!(prerequisites(text), [r"C:\a b\k.c", "D:/h.h"]);
    }

    proptest! {
        #[test]
        fn reads_back_what_is_written(
            files in prop::collection::vec("[a-z/é#:,'\" .]{1,12}", 1..6),
            phony: bool,
        ) {
            let names: Vec<_> = files.iter().map(String::as_bytes).collect();
            prop_assert_eq!(prerequisites(nvcc_text("out put.o", &names, phony)), files);
        }

        #[test]
        fn reads_back_what_gcc_escapes(files in prop::collection::vec("[a-z/é#$: ]{1,12}", 1..6)) {
            let escape = |file: &String| file.replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#");
            let escaped: Vec<_> = files.iter().map(escape).collect();
            prop_assert_eq!(prerequisites(format!("k.o: {}\n", escaped.join(" \\\n "))), files);
        }

        #[test]
        fn any_text_gives_only_whole_words(text in "[a-c\\\\:$# \n]{0,40}") {
            prop_assert!(prerequisites(text).iter().all(|word| !word.is_empty() && !word.contains('\n')));
        }
    }
}
