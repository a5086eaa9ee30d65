//! Names as C and the shell spell them.

/// Whether a letter can be part of a name.
pub fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// [`is_word`], for text that need not be UTF-8.
pub fn is_word_byte(byte: u8) -> bool {
    is_word(byte.into())
}
