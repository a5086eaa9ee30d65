//! The small expression language of a manifest's `if` and of the tuner's constraints.
//!
//! It has C's operators and precedence over integers, booleans, strings and versions:
//!
//! | binds | operators |
//! |---|---|
//! | tightest | `!`, `-`, and the functions `min`, `max`, `ceil_div` and `round_up` |
//! | | `*`, `/`, `%` |
//! | | `+`, `-` |
//! | | `==`, `!=`, `<`, `<=`, `>`, `>=`, which do not chain |
//! | | `&&` |
//! | | `\|\|` |
//! | loosest | `condition ? a : b` |
//!
//! A version is compared in as many components as are written, so 12.6.85 is `== 12.6` and is not
//! `> 12.6`.

mod c_syntax;
mod error;
mod evaluate;
mod name;
mod parse;
#[cfg(test)]
mod tests;
mod token;
mod value;
mod words;

pub(crate) use error::Error;
pub(crate) use name::Name;
pub(crate) use value::{Value, Version};

use parse::Node;
use token::Hyphen;

/// A parsed expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Expression {
    /// The expression as it was written.
    pub(crate) text: String,
    root: Node,
    /// Every use of a name, from left to right.
    pub(crate) names: Vec<Name>,
}

impl Expression {
    /// Parses a manifest's condition, where `option.fast-math` is one name.
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        Self::parse_with(text, Hyphen::JoinsNames)
    }

    /// Parses a formula over C identifiers, where `A-B` is a subtraction.
    pub(crate) fn parse_formula(text: &str) -> Result<Self, Error> {
        Self::parse_with(text, Hyphen::Subtracts)
    }

    fn parse_with(text: &str, hyphen: Hyphen) -> Result<Self, Error> {
        let (root, names) = parse::parse(token::split(text, hyphen)?)?;
        let text = text.to_owned();
        Ok(Self { text, root, names })
    }

    /// Refuses the first name that is not in `known`, even where evaluating would never reach it.
    pub(crate) fn check_names(&self, known: &[impl AsRef<str>]) -> Result<(), Error> {
        let known = || known.iter().map(AsRef::as_ref);
        let mut names = self.names.iter();
        match names.find(|name| !known().any(|other| other == name.text)) {
            Some(name) => Err(Error::unknown_name(name, known())),
            None => Ok(()),
        }
    }

    /// Whether the expression is true, as a non-zero integer and a non-empty string also are.
    /// `lookup` gives each name's value, or `None` for an unknown name.
    pub(crate) fn holds(&self, lookup: impl Fn(&str) -> Option<Value>) -> Result<bool, Error> {
        self.root.truth(&lookup)
    }

    /// The expression's value, which must be an integer.
    pub(crate) fn integer(&self, lookup: impl Fn(&str) -> Option<Value>) -> Result<i64, Error> {
        self.root.integer(&lookup)
    }

    /// The same integer formula in C, with each name as `name_in_c` gives it. The functions become
    /// calls of `gpumake_min` and so on. `None` if it has a string or a version.
    pub(crate) fn to_c(&self, name_in_c: impl Fn(&str) -> String) -> Option<String> {
        self.root.to_c(&name_in_c)
    }
}
