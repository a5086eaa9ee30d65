//! Reads the depfiles of gcc and clang, and writes those of nvcc.

use std::path::{Path, PathBuf};

use gpumake_engine::search;
use gpumake_engine::sys::paths;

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
