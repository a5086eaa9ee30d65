//! Substitution: `${name}` is a value, `$$` is a dollar sign, and a string with a list in it
//! expands to one entry for each member.
//!
//! Different lists in one string give their product. The same list twice gives the same member in
//! both places, as in `src/${kernels}/${kernels}.cpp`. What is put in is never expanded again.

use std::borrow::Cow;
use std::ffi::OsString;

use super::names::Scope;
use crate::manifest::{Located, Mistake, Offset, Scalar, Text};

enum Piece<'a> {
    Literal(&'a str),
    Name(&'a str),
}

fn split(mut text: &str, offset: Offset) -> Result<Vec<Piece<'_>>, Mistake> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once('$') {
        pieces.push(Piece::Literal(before));
        text = if let Some(opened) = after.strip_prefix('{') {
            let (name, rest) = opened.split_once('}').ok_or_else(|| {
                Mistake::new(offset, "a `${` is never closed")
                    .hint("write `${name}` for a value, or `$$` for a dollar sign")
            })?;
            pieces.push(Piece::Name(name.trim_start()));
            rest
        } else {
            pieces.push(Piece::Literal("$"));
            after.strip_prefix('$').unwrap_or(after)
        };
    }
    pieces.push(Piece::Literal(text));
    pieces.retain(|piece| !matches!(piece, Piece::Literal("")));
    Ok(pieces)
}

/// The distinct names that `text` substitutes, in order.
pub(super) fn placeholders(text: &str, offset: Offset) -> Result<Vec<&str>, Mistake> {
    Ok(names_in(&split(text, offset)?))
}

fn names_in<'a>(pieces: &[Piece<'a>]) -> Vec<&'a str> {
    let names = pieces.iter().filter_map(|piece| match piece {
        Piece::Name(name) => Some(name.trim_end()),
        Piece::Literal(_) => None,
    });
    Vec::from_iter(names.collect::<indexmap::IndexSet<_>>())
}

impl Scope<'_> {
    /// The entries that a string stands for.
    pub(crate) fn expand(&self, text: &Text) -> Result<Vec<Text>, Mistake> {
        let entries = self.substitute(text, text.offset)?.into_iter();
        Ok(entries.map(|entry| text.with(entry.to_string())).collect())
    }

    /// The entries that a list of strings stands for.
    pub(crate) fn all(&self, texts: &[Text]) -> Result<Vec<Text>, Mistake> {
        let mut entries = Vec::with_capacity(texts.len());
        for text in texts {
            entries.extend(self.expand(text)?);
        }
        Ok(entries)
    }

    /// The value of a key that takes one string.
    pub(crate) fn one(&self, text: &Text) -> Result<Text, Mistake> {
        match <[Text; 1]>::try_from(self.expand(text)?) {
            Ok([only]) => Ok(only),
            Err(all) => Err(text
                .mistake(format!(
                    "`{text}` gives {} values where one is needed",
                    all.len()
                ))
                .hint("to repeat a target for each member of a list, use `for-each`")),
        }
    }

    /// [`Self::one`], for a key that may be absent.
    pub(crate) fn optional(&self, text: &Option<Text>) -> Result<Option<Text>, Mistake> {
        text.as_ref().map(|text| self.one(text)).transpose()
    }

    /// [`Self::one`], for a key that may also be a number or a boolean.
    pub(crate) fn one_as_text(&self, value: &Located<Scalar>) -> Result<Text, Mistake> {
        self.one(&value.with(value.to_string()))
    }

    /// The entries that a list stands for. Numbers, true and false keep their types.
    pub(crate) fn scalars(&self, members: &[Located<Scalar>]) -> Result<Vec<Scalar>, Mistake> {
        let mut entries = Vec::with_capacity(members.len());
        for member in members {
            match &member.value {
                Scalar::Text(text) => entries.extend(self.substitute(text, member.offset)?),
                other => entries.push(other.clone()),
            }
        }
        Ok(entries)
    }

    /// Checks that a string's names exist, and reads no variable of the environment.
    pub(crate) fn check(&self, text: &Text) -> Result<(), Mistake> {
        for name in placeholders(text, text.offset)? {
            if !name.starts_with("env.") {
                self.lookup(name, text.offset)?;
            }
        }
        Ok(())
    }

    fn substitute(&self, text: &str, offset: Offset) -> Result<Vec<Scalar>, Mistake> {
        if text.contains('\0') {
            let message = "a path, a flag or a name cannot hold a NUL character";
            return Err(Mistake::new(offset, message));
        }
        let pieces = split(text, offset)?;
        let names = names_in(&pieces);
        let lookups = names.iter().map(|name| self.lookup(name, offset));
        let choices = lookups.collect::<Result<Vec<_>, _>>()?;
        let count = (choices.iter()).fold(1, |count: usize, list| count.saturating_mul(list.len()));
        self.names.usage.add_entries(count, 0, offset)?;
        let entries = (0..count).map(|index| {
            let chosen = combination(&choices, index);
            let value = |name: &str| {
                let position = names.iter().position(|known| *known == name.trim_end());
                chosen[position.unwrap_or_default()]
            };
            self.join(&pieces, value, offset)
        });
        entries.collect()
    }

    fn join<'v>(
        &self,
        pieces: &[Piece<'_>],
        value: impl Fn(&str) -> &'v Scalar,
        offset: Offset,
    ) -> Result<Scalar, Mistake> {
        let mut joined = String::new();
        for piece in pieces {
            let part = match piece {
                Piece::Literal(text) => Cow::Borrowed(*text),
                Piece::Name(name) => match value(name) {
                    Scalar::Text(text) => Cow::Borrowed(text.as_str()),
                    Scalar::Boolean(truth) if self.booleans_as_digits => {
                        Cow::Borrowed(if *truth { "1" } else { "0" })
                    }
                    typed if pieces.len() == 1 => return Ok(typed.clone()),
                    typed => Cow::Owned(typed.to_string()),
                },
            };
            self.names.usage.add_entries(0, part.len(), offset)?;
            joined.push_str(&part);
        }
        Ok(Scalar::Text(joined))
    }

    /// The values of a name: one, or a list's members.
    fn lookup(&self, name: &str, offset: Offset) -> Result<Cow<'_, [Scalar]>, Mistake> {
        if let Some(value) = self.value(name) {
            return Ok(Cow::Borrowed(std::slice::from_ref(value)));
        }
        if let Some(members) = self.names.lists.get(name) {
            return Ok(Cow::Borrowed(members));
        }
        if let Some(variable) = name.strip_prefix("env.") {
            let value = self.environment(variable, offset)?;
            return Ok(Cow::Owned(vec![Scalar::Text(value)]));
        }
        let known = self.list_names().into_iter().chain(self.value_names());
        Err(Mistake::new(offset, format!("unknown list or variable `{name}`")).suggest(name, known))
    }

    /// The value of `NAME` or `NAME:-default`.
    fn environment(&self, written: &str, offset: Offset) -> Result<String, Mistake> {
        let (name, default) = written.split_once(":-").unzip();
        let name = name.unwrap_or(written);
        let subject = format!("the environment variable `{name}`");
        let value = self.names.machine.variable(name).map(OsString::into_string);
        let value = value.transpose().map_err(|value| {
            Mistake::new(offset, format!("{subject} is not valid UTF-8: {value:?}"))
        })?;
        let value = value.filter(|value| !value.is_empty() || default.is_none());
        value.or(default.map(str::to_owned)).ok_or_else(|| {
            let hint = format!("set it, or give a default: `${{env.{name}:-value}}`");
            Mistake::new(offset, format!("{subject} is not set")).hint(hint)
        })
    }
}

/// The `index`th way to take one member of each list; the last list varies fastest.
fn combination<'a>(choices: &'a [Cow<'_, [Scalar]>], mut index: usize) -> Vec<&'a Scalar> {
    let mut chosen = Vec::with_capacity(choices.len());
    for list in choices.iter().rev() {
        chosen.push(&list[index % list.len()]);
        index /= list.len();
    }
    chosen.reverse();
    chosen
}
