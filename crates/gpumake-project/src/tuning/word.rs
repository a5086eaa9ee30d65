//! What a parameter's value may be if it is not a number: a type, or another name.
//!
//! A word is written into a `#define` and into OpenCL's options, so it holds nothing that could end
//! either one, start a comment or a string, or join the tokens around the macro.

use gpumake_toolchain::Language;
use gpumake_toolchain::identifier::{is_identifier, is_word};

use crate::manifest::{Mistake, Text};

const LENGTH_LIMIT: usize = 256;

/// Accepts `float`, `row_major`, `unsigned int` and `cute::Shape<_64, _8>`, or for OpenCL one name.
pub(super) fn check(word: &Text, language: Language) -> Result<(), Mistake> {
    let hint = if word.len() > LENGTH_LIMIT {
        "give a long type a short name in the source"
    } else if language == Language::OpenCl && !is_identifier(word) {
        "for OpenCL, write one name of letters, digits and `_`, such as \"uint\""
    } else if !is_type(word) {
        "write a name or a type, such as \"row_major\", \"unsigned int\" or \"Tile<64, 8>\""
    } else {
        return Ok(());
    };
    let message = format!("`{}` cannot be a parameter's value", word.escape_debug());
    Err(word.mistake(message).hint(hint))
}

fn is_type(word: &str) -> bool {
    let depth =
        word.replace("::", "_")
            .chars()
            .try_fold(0_u32, |depth, character| match character {
                '<' => Some(depth + 1),
                '>' => depth.checked_sub(1),
                ',' => (depth > 0).then_some(depth),
                _ => (character == ' ' || is_word(character)).then_some(depth),
            });
    let starts_name = |first: char| is_word(first) && !first.is_ascii_digit();
    depth == Some(0) && word.starts_with(starts_name) && !word.ends_with([' ', ':'])
}

/// The macro that tells whether `parameter` is `word`, since `#if` cannot compare words.
pub(super) fn flag(parameter: &str, word: &str) -> String {
    let names = word.split(|character| !is_word(character));
    let names = Vec::from_iter(names.filter(|name| !name.is_empty()));
    format!("{parameter}_IS_{}", names.join("_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_a_name_or_a_type_and_no_other_text() {
        for word in ["x", "__half2", "unsigned long long", "a::B<c::D<1, 2>, 3>"] {
            assert!(is_type(word), "{word}");
        }
        let unbalanced = [
            "", " a", "a ", "1a", "a,b", "a<b", "a>b<", "a:b", "a::", "a<:b>",
        ];
        let foreign = [
            "a\nb", "a\\", "a//b", "a/*", "a\"", "a;", "a##b", "a(", "a-b", "é",
        ];
        for word in unbalanced.into_iter().chain(foreign) {
            assert!(!is_type(word), "{word}");
        }
    }
}
