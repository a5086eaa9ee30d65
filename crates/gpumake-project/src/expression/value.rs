//! The values that an expression works on.

use std::cmp::Ordering;
use std::fmt;

/// The value of a name or of an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    /// `true` or `false`.
    Boolean(bool),
    /// Arithmetic on it is checked.
    Integer(i64),
    /// Written in single or double quotes.
    String(String),
    /// Written with dots, as `12.6`.
    Version(Version),
}

/// Numbers joined by dots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Version(Vec<u64>);

impl Version {
    /// Reads `13`, `12.6` or `4.9.0`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let parts = text.split('.').map(|part| part.parse().ok());
        parts.collect::<Option<_>>().map(Self)
    }

    pub(super) fn components(&self) -> usize {
        self.0.len()
    }

    /// Compares the first `components` numbers; a missing one counts as 0.
    pub(super) fn compare(&self, other: &Self, components: usize) -> Ordering {
        let part = |version: &Self, index: usize| version.0.get(index).copied().unwrap_or(0);
        let ours = (0..components).map(|index| part(self, index));
        ours.cmp((0..components).map(|index| part(other, index)))
    }
}

impl Value {
    /// The value as a version, if it reads as one.
    pub(super) fn to_version(&self) -> Option<Version> {
        match self {
            Self::Boolean(_) => None,
            Self::Integer(number) => Some(Version(vec![u64::try_from(*number).ok()?])),
            Self::String(text) => Version::parse(text),
            Self::Version(version) => Some(version.clone()),
        }
    }

    /// The value with its type, for a message.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Boolean(_) => format!("the boolean {self}"),
            Self::Integer(_) => format!("the integer {self}"),
            Self::String(_) => format!("the string '{self}'"),
            Self::Version(_) => format!("the version {self}"),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(truth) => truth.fmt(formatter),
            Self::Integer(number) => number.fmt(formatter),
            Self::String(text) => text.fmt(formatter),
            Self::Version(Version(parts)) => {
                let parts: Vec<_> = parts.iter().map(u64::to_string).collect();
                parts.join(".").fmt(formatter)
            }
        }
    }
}
