//! Whole numbers by name: a problem's size, or a configuration apart from its space.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// Whole numbers by name. Comparing ignores the order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Values(pub IndexMap<String, i64>);

impl Values {
    /// Each as `NAME=VALUE`.
    pub fn assignments(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, value)| format!("{name}={value}"))
    }

    /// The product of the numbers, by which sizes are ordered.
    pub(super) fn volume(&self) -> f64 {
        self.0.values().map(|&value| value.max(1) as f64).product()
    }
}

impl FromIterator<(String, i64)> for Values {
    fn from_iter<Pairs: IntoIterator<Item = (String, i64)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl fmt::Display for Values {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.assignments().collect::<Vec<_>>().join(" "))
    }
}
