//! What can be wrong with an expression, and where.

use super::{LENGTH_LIMIT, NESTING_LIMIT, Name};

/// A fault in an expression. It displays as one line; the caller adds the place and the hint.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub(crate) struct Error {
    /// The byte of the expression's text that is at fault.
    pub offset: usize,
    /// What is wrong.
    pub problem: Problem,
    /// What to do about it.
    pub hint: Option<String>,
}

/// The kinds of [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Problem {
    /// The text is not an expression.
    #[error("{0}")]
    Syntax(String),
    /// See [`NESTING_LIMIT`].
    #[error("the expression is nested more than {NESTING_LIMIT} levels deep")]
    TooDeep,
    /// See [`LENGTH_LIMIT`].
    #[error("the expression has more than {LENGTH_LIMIT} terms")]
    TooLong,
    /// A name has no value.
    #[error("unknown name `{0}`")]
    UnknownName(String),
    /// An operator met a value that it does not take.
    #[error("{0}")]
    Mismatch(String),
    /// The divisor is 0.
    #[error("division by zero")]
    DivisionByZero,
    /// A number does not fit in 64 bits.
    #[error("integer overflow")]
    Overflow,
}

impl Problem {
    pub(super) fn at(self, offset: usize) -> Error {
        Error {
            offset,
            problem: self,
            hint: None,
        }
    }
}

impl Error {
    /// The error for `name`, with the nearest of the `known` names as its hint.
    pub(crate) fn unknown_name<'a>(name: &Name, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let distance = |other: &str| {
            strsim::damerau_levenshtein(&name.text.to_lowercase(), &other.to_lowercase())
        };
        let nearest = known.iter().min_by_key(|other| distance(other));
        let subtracts = |other: &&str| {
            let rest = name.text.strip_prefix(other);
            rest.is_some_and(|rest| rest.starts_with('-'))
        };
        let hint = if known.iter().any(subtracts) {
            Some("to subtract, put spaces around `-`".to_owned())
        } else {
            nearest
                .filter(|other| distance(other) <= name.text.len().div_ceil(3))
                .map(|other| format!("did you mean `{other}`?"))
        };
        Self {
            hint,
            ..Problem::UnknownName(name.text.clone()).at(name.offset)
        }
    }

    pub(super) fn syntax(offset: usize, message: impl Into<String>) -> Self {
        Problem::Syntax(message.into()).at(offset)
    }

    pub(super) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}
