//! Identifiers, as C and the shell spell them.

/// Whether a character can be part of an identifier.
pub fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// [`is_word`], for text that need not be UTF-8.
pub fn is_word_byte(byte: u8) -> bool {
    is_word(byte.into())
}

/// Whether all of `text` is one identifier.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_word)
}
