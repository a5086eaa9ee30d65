//! Follows comments and string literals through C or C++ text, and writes string literals.

use crate::identifier::is_word_byte;

const RAW_PREFIXES: [&[u8]; 5] = [b"R", b"LR", b"uR", b"UR", b"u8R"];
const LONGEST_DELIMITER: usize = 16;

/// The state of the lexer at one position in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context<'a> {
    /// Outside comments and literals.
    Code,
    /// In a string or character literal that this quote ends.
    Quoted(u8),
    /// In a raw string with this delimiter.
    Raw(&'a [u8]),
    /// After `//`.
    LineComment,
    /// After `/*`.
    BlockComment,
}

impl<'a> Context<'a> {
    /// The context at the end of `text`, which starts in this context.
    #[must_use]
    pub fn after(mut self, mut text: &'a [u8]) -> Self {
        while !text.is_empty() {
            (self, text) = self.step(text);
        }
        self
    }

    /// Consumes a word, an escape, a delimiter or else one byte. Returns the new context and the
    /// rest.
    pub fn step(self, text: &'a [u8]) -> (Self, &'a [u8]) {
        use Context::{BlockComment, Code, LineComment, Quoted, Raw};
        match (self, text) {
            (Code, [quote @ (b'"' | b'\''), rest @ ..]) => (Quoted(*quote), rest),
            (Code, [b'/', b'/', rest @ ..]) => (LineComment, rest),
            (Code, [b'/', b'*', rest @ ..]) => (BlockComment, rest),
            (Code, [first, ..]) if is_word_byte(*first) => Self::word(text),
            (Code | Quoted(_) | LineComment, [b'\\', b'\r', b'\n', rest @ ..])
            | (Code | Quoted(_) | LineComment, [b'\\', _, rest @ ..]) => (self, rest),
            (Quoted(quote), [first, rest @ ..]) if *first == quote => (Code, rest),
            (Quoted(_) | LineComment, [b'\n', rest @ ..]) => (Code, rest),
            (BlockComment, [b'*', b'/', rest @ ..]) => (Code, rest),
            (Raw(delimiter), [b')', rest @ ..]) => match rest.strip_prefix(delimiter) {
                Some([b'"', after @ ..]) => (Code, after),
                _ => (self, rest),
            },
            _ => (self, text.get(1..).unwrap_or_default()),
        }
    }

    /// Consumes an identifier, which may open a raw string, or a number such as `1'000`.
    fn word(text: &'a [u8]) -> (Self, &'a [u8]) {
        let continues =
            |byte: &&u8| is_word_byte(**byte) || text[0].is_ascii_digit() && **byte == b'\'';
        let (word, rest) = text.split_at(text.iter().take_while(continues).count());
        if let [b'"', raw @ ..] = rest
            && let Some((delimiter, contents)) = raw_string(word, raw)
        {
            return (Self::Raw(delimiter), contents);
        }
        (Self::Code, rest)
    }
}

/// The delimiter and the text after its bracket, if a quote between the word `prefix` and `rest` opens a raw string.
pub fn raw_string<'a>(prefix: &[u8], rest: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    RAW_PREFIXES.contains(&prefix).then_some(())?;
    let bracket = (rest.iter().take(LONGEST_DELIMITER + 1)).position(|byte| *byte == b'(')?;
    Some((&rest[..bracket], &rest[bracket + 1..]))
}

/// Whether `word` is in `text`, outside comments and literals.
pub(crate) fn has_word(text: &[u8], word: &str) -> bool {
    let (mut context, mut rest) = (Context::Code, text);
    while !rest.is_empty() {
        let (before, start) = (context, rest);
        (context, rest) = context.step(rest);
        if before == Context::Code && start[..start.len() - rest.len()] == *word.as_bytes() {
            return true;
        }
    }
    false
}

/// `text` as a string for C or the assembler.
pub fn string_literal(text: &[u8]) -> String {
    let escaped = text.iter().map(|&byte| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
