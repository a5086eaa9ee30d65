//! What can be wrong with an expression, and where.

use crate::manifest::{Mistake, Offset};

/// The message for a number that does not fit in 64 bits.
pub(super) const OVERFLOW: &str = "integer overflow";

/// An error in an expression. It displays as one line; the caller adds the location and the hint.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Error {
    /// The byte offset of the error in the expression's text.
    pub offset: usize,
    /// What is wrong.
    message: String,
    /// What to do about it.
    pub hint: Option<String>,
}

impl Error {
    pub(super) fn new(offset: usize, message: impl Into<String>) -> Self {
        Self {
            offset,
            message: message.into(),
            hint: None,
        }
    }

    pub(super) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// This error as a mistake at `offset` in the manifest, with `context` after its message.
    pub(crate) fn into_mistake(self, offset: Offset, context: &str) -> Mistake {
        let mistake = Mistake::new(offset, self.message + context);
        match self.hint {
            Some(hint) => mistake.hint(hint),
            None => mistake,
        }
    }
}
