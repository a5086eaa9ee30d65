//! Reads the depfiles of gcc and clang, and writes those of nvcc.

use std::fmt::Write;

/// The prerequisites of the first rule in a depfile that gcc, clang or nvcc wrote.
pub(super) fn prerequisites(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut past_targets = false;
    let mut letters = text.chars().chain(['\n']).peekable();
    while let Some(letter) = letters.next() {
        let ends_word = match (letter, letters.peek()) {
            ('\\', Some('\n')) => letters.next().is_some(),
            ('\\', Some(' ' | '\t' | '#')) | ('$', Some('$')) => {
                word.extend(letters.next());
                false
            }
            (':', Some(' ' | '\n')) if !past_targets => {
                past_targets = true;
                word.clear();
                false
            }
            (' ' | '\t' | '\n', _) => true,
            _ => {
                word.push(letter);
                false
            }
        };
        if ends_word && past_targets && !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
        if letter == '\n' && past_targets {
            break;
        }
    }
    words
}

/// A depfile as nvcc writes it: the target as typed, and only spaces escaped in the files. With
/// `phony`, each file but the source also gets a rule of its own.
pub(super) fn nvcc_text(target: &str, files: &[&str], phony: bool) -> String {
    let files: Vec<_> = files.iter().map(|file| file.replace(' ', "\\ ")).collect();
    let mut text = format!("{target} : {}\n", files.join(" \\\n    "));
    for file in files.iter().skip(1).filter(|_| phony) {
        let _ = write!(text, "\n{file}:\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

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
            let names: Vec<_> = files.iter().map(String::as_str).collect();
            prop_assert_eq!(prerequisites(&nvcc_text("out put.o", &names, phony)), files);
        }

        #[test]
        fn reads_back_what_gcc_escapes(files in prop::collection::vec("[a-z/é#$: ]{1,12}", 1..6)) {
            let escape = |file: &String| file.replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#");
            let escaped: Vec<_> = files.iter().map(escape).collect();
            prop_assert_eq!(prerequisites(&format!("k.o: {}\n", escaped.join(" \\\n "))), files);
        }

        #[test]
        fn any_text_gives_only_whole_words(text in "[a-c\\\\:$# \n]{0,40}") {
            prop_assert!(prerequisites(&text).iter().all(|word| !word.is_empty() && !word.contains('\n')));
        }
    }
}
