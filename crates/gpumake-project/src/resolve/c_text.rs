//! Follows C's strings and comments through a text, so that a value put into one stays inside it.

use std::fmt::Write;

const RAW_PREFIXES: [&str; 5] = ["R", "LR", "uR", "UR", "u8R"];

/// Where in C's syntax some text ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Context<'a> {
    Code,
    Quoted(char),
    /// A raw string with this delimiter.
    Raw(&'a str),
    LineComment,
    BlockComment,
}

impl<'a> Context<'a> {
    pub(super) fn after(mut self, mut text: &'a str) -> Self {
        while let Some(letter) = text.chars().next() {
            (self, text) = self.step(letter, text);
        }
        self
    }

    /// Passes at least `letter`, with which `text` starts, and gives what is left.
    fn step(self, letter: char, text: &'a str) -> (Self, &'a str) {
        let rest = &text[letter.len_utf8()..];
        match (self, letter) {
            (Self::Code, '"' | '\'') => (Self::Quoted(letter), rest),
            (Self::Code, '/') if rest.starts_with('/') => (Self::LineComment, &rest[1..]),
            (Self::Code, '/') if rest.starts_with('*') => (Self::BlockComment, &rest[1..]),
            (Self::Code, _) if is_in_word(letter) => Self::word(text),
            (Self::Quoted(_) | Self::LineComment, '\\') => {
                let escaped = rest.strip_prefix("\r\n");
                let escaped = escaped.or_else(|| rest.strip_prefix(|_| true));
                (self, escaped.unwrap_or_default())
            }
            (Self::Quoted(quote), _) if letter == quote => (Self::Code, rest),
            (Self::Quoted(_) | Self::LineComment, '\n') => (Self::Code, rest),
            (Self::BlockComment, '*') if rest.starts_with('/') => (Self::Code, &rest[1..]),
            (Self::Raw(delimiter), ')') => {
                let closed = rest.strip_prefix(delimiter);
                let closed = closed.and_then(|rest| rest.strip_prefix('"'));
                closed.map_or((self, rest), |rest| (Self::Code, rest))
            }
            _ => (self, rest),
        }
    }

    /// Passes a name, which may open a raw string, or a number, whose digits `'` may separate.
    fn word(text: &'a str) -> (Self, &'a str) {
        let is_number = text.starts_with(|first: char| first.is_ascii_digit());
        let rest =
            text.trim_start_matches(|letter| is_in_word(letter) || (is_number && letter == '\''));
        let is_raw = RAW_PREFIXES.contains(&&text[..text.len() - rest.len()]);
        let opened = rest.strip_prefix('"').filter(|_| is_raw);
        match opened.and_then(|opened| opened.split_once('(')) {
            Some((delimiter, inside)) => (Self::Raw(delimiter), inside),
            None => (Self::Code, rest),
        }
    }

    /// Appends a value so that the context is the same after it.
    pub(super) fn write(self, value: &str, filled: &mut String) {
        match self {
            // A raw string has no escapes, so such a value goes between two, in a plain string.
            Self::Raw(delimiter) if value.contains([')', '"', '\r']) => {
                let _ = write!(
                    filled,
                    "){delimiter}\" \"{}\" R\"{delimiter}(",
                    escape(value)
                );
            }
            Self::Code | Self::Raw(_) => filled.push_str(value),
            Self::Quoted(_) => filled.push_str(&escape(value)),
            Self::LineComment => {
                let line = value.replace(['\n', '\r', '\\'], " ");
                filled.push_str(&line.replace("??/", "?? /"));
            }
            Self::BlockComment => write_in_comment(value, filled),
        }
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn escape(value: &str) -> String {
    let mut escaped = String::new();
    for letter in value.chars() {
        match letter {
            // `?` is escaped because `??/` is a trigraph.
            '"' | '\'' | '\\' | '?' => escaped.extend(['\\', letter]),
            _ if letter.is_ascii_control() => {
                let _ = write!(escaped, "\\{:03o}", u32::from(letter));
            }
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// Keeps `*` and `/` apart, also where the value meets the template, and joins no lines.
fn write_in_comment(value: &str, filled: &mut String) {
    for letter in value.replace('\\', " ").replace("??/", "?? /").chars() {
        if matches!(
            (filled.chars().next_back(), letter),
            (Some('*'), '/') | (Some('/'), '*')
        ) {
            filled.push(' ');
        }
        filled.push(letter);
    }
    if filled.ends_with('*') {
        filled.push(' ');
    }
}
