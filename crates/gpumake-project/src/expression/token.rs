//! Splits an expression's text into tokens.

use gpumake_toolchain::identifier::is_word;

use super::error::OVERFLOW;
use super::{Error, Value, Version};

/// What `-` means between two words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hyphen {
    JoinsNames,
    Subtracts,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Literal(Value),
    Name,
    Symbol,
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) offset: usize,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 19] = [
    "&&", "||", "==", "!=", "<=", ">=", "<", ">", "!", "+", "-", "*", "/", "%", "(", ")", ",", "?",
    ":",
];

/// The tokens of `text`; the last is always [`Kind::End`].
pub(super) fn split(text: &str, hyphen: Hyphen) -> Result<Vec<Token<'_>>, Error> {
    let mut tokens = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start();
        let offset = text.len() - rest.len();
        let (kind, length) = match rest.chars().next() {
            None => (Kind::End, 0),
            Some(quote @ ('\'' | '"')) => string(rest, quote, offset)?,
            Some('0'..='9') => number(rest, offset)?,
            Some(first) if is_word(first) => word(rest, hyphen),
            Some(first) => symbol(rest, first, offset)?,
        };
        let text;
        (text, rest) = rest.split_at(length);
        tokens.push(Token { kind, text, offset });
        if length == 0 {
            return Ok(tokens);
        }
    }
}

/// The length of the words at the start of `rest` that `joiners` hold together.
fn joined_words(rest: &str, joiners: &[char]) -> usize {
    let ends = |&(index, character): &(usize, char)| {
        let joins = joiners.contains(&character) && rest[index + 1..].starts_with(is_word);
        !is_word(character) && !joins
    };
    let end = rest.char_indices().find(ends);
    end.map_or(rest.len(), |(index, _)| index)
}

fn string(rest: &str, quote: char, offset: usize) -> Result<(Kind, usize), Error> {
    let (body, _) = rest[1..]
        .split_once(quote)
        .ok_or_else(|| Error::new(offset, format!("this string has no closing {quote}")))?;
    Ok((Kind::Literal(Value::String(body.into())), body.len() + 2))
}

fn number(rest: &str, offset: usize) -> Result<(Kind, usize), Error> {
    let text = &rest[..joined_words(rest, &['.'])];
    let value = if text.bytes().all(|byte| byte.is_ascii_digit()) {
        Value::Integer(text.parse().map_err(|_| Error::new(offset, OVERFLOW))?)
    } else {
        let version = Version::parse(text).ok_or_else(|| {
            Error::new(offset, format!("`{text}` is not a number or a version"))
                .with_hint(format!("a string needs quotes: '{text}'"))
        });
        Value::Version(version?)
    };
    Ok((Kind::Literal(value), text.len()))
}

fn word(rest: &str, hyphen: Hyphen) -> (Kind, usize) {
    let length = match hyphen {
        Hyphen::JoinsNames => joined_words(rest, &['.', '-']),
        Hyphen::Subtracts => joined_words(rest, &['.']),
    };
    match rest[..length].parse::<bool>() {
        Ok(truth) => (Kind::Literal(Value::Boolean(truth)), length),
        Err(_) => (Kind::Name, length),
    }
}

fn symbol(rest: &str, first: char, offset: usize) -> Result<(Kind, usize), Error> {
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
        return Ok((Kind::Symbol, symbol.len()));
    }
    let error = Error::new(offset, format!("unexpected `{}`", first.escape_debug()));
    Err(match first {
        '=' | '&' | '|' => error.with_hint(format!("did you mean `{first}{first}`?")),
        '‘' | '’' | '“' | '”' => {
            error.with_hint("write strings in straight quotes: 'text'")
        }
        _ => error,
    })
}
