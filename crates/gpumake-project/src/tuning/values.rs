//! Values by name: a problem's size, or a configuration apart from its space.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// The value of a parameter.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "a parameter's value is a whole number or a string"
)]
pub enum Value {
    /// A whole number.
    Integer(i64),
    /// A type or another name, such as `float` or `row_major`.
    Word(String),
}

/// Values by name. Comparing ignores the order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Values<T = Value>(pub IndexMap<String, T>);

/// A problem's dimensions.
pub type Size = Values<i64>;

impl<T: fmt::Display> Values<T> {
    /// Each as `NAME=VALUE`.
    pub fn assignments(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, value)| format!("{name}={value}"))
    }
}

impl Values {
    /// The values that are words.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter_map(|value| match value {
            Value::Integer(_) => None,
            Value::Word(word) => Some(word.as_str()),
        })
    }
}

impl Size {
    /// The product of the numbers, by which sizes are ordered.
    pub(super) fn volume(&self) -> f64 {
        self.0.values().map(|&value| value.max(1) as f64).product()
    }
}

impl<T> Default for Values<T> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<T> FromIterator<(String, T)> for Values<T> {
    fn from_iter<Pairs: IntoIterator<Item = (String, T)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl<T: fmt::Display> fmt::Display for Values<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.assignments().collect::<Vec<_>>().join(" "))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(formatter),
            Self::Word(word) => word.fmt(formatter),
        }
    }
}
