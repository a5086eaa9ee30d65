//! What can be wrong with an expression, and where.

/// An error in an expression. It displays as one line; the caller adds the location and the hint.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub(crate) struct Error {
    /// The byte offset of the error in the expression's text.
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
    /// The nesting exceeds this limit.
    #[error("the expression is nested more than {0} levels deep")]
    TooDeep(usize),
    /// The length exceeds this limit.
    #[error("the expression has more than {0} terms")]
    TooLong(usize),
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
    pub(super) fn syntax(offset: usize, message: impl Into<String>) -> Self {
        Problem::Syntax(message.into()).at(offset)
    }

    pub(super) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}
