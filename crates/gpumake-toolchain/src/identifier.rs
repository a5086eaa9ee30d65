//! Names as C and the shell spell them.

/// Whether a letter can be part of a name.
pub(crate) fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}
