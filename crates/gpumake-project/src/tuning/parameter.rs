//! One parameter of a kernel, whose values are whole numbers or words.
//!
//! A search and a formula see only numbers: a word stands there as its code, which is the same in
//! every parameter of one space.

use super::{Value, type_size, word};

/// A macro of the kernel, and the values to try for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// The macro's name.
    pub name: String,
    /// Numbers, or the codes of words. Never empty, and no value twice.
    pub values: Vec<i64>,
    /// The word for each of `values`, or none if they are numbers.
    pub words: Vec<String>,
}

impl Parameter {
    pub(super) fn has_words(&self) -> bool {
        !self.words.is_empty()
    }

    /// Each word with its code.
    pub(super) fn coded_words(&self) -> impl Iterator<Item = (&str, i64)> {
        std::iter::zip(
            self.words.iter().map(String::as_str),
            self.values.iter().copied(),
        )
    }

    fn word(&self, code: i64) -> Option<&str> {
        Some(self.coded_words().find(|(_, known)| *known == code)?.0)
    }

    /// What one of [`Self::values`] stands for.
    pub(super) fn decode(&self, number: i64) -> Value {
        self.word(number)
            .map_or(Value::Integer(number), |word| Value::Word(word.to_owned()))
    }

    /// The one of [`Self::values`] that stands for `value`.
    pub(super) fn encode(&self, value: &Value) -> Option<i64> {
        match value {
            Value::Integer(_) if self.has_words() => None,
            Value::Integer(number) => self.values.contains(number).then_some(*number),
            Value::Word(word) => Some(self.coded_words().find(|(known, _)| known == word)?.1),
        }
    }

    /// The size of the type that has this code.
    pub(super) fn bytes(&self, code: i64) -> Option<i64> {
        type_size::bytes(self.word(code)?)
    }

    /// The macros for one of [`Self::values`]: its own, and a flag for each word.
    pub(super) fn macros(&self, number: i64) -> impl Iterator<Item = (String, Value)> {
        let flags = self.coded_words().map(move |(word, code)| {
            (
                word::flag(&self.name, word),
                Value::Integer((code == number).into()),
            )
        });
        std::iter::once((self.name.clone(), self.decode(number))).chain(flags)
    }
}
