//! The families of host compiler, which differ in their flags and in what they print.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Which family a host compiler belongs to, and so how its flags are spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// gcc.
    Gcc,
    /// clang.
    Clang,
    /// Microsoft's `cl`. Its flags can be translated, but gpumake does not run it.
    Msvc,
}

/// A name that is not a [`Dialect`].
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a host compiler\nhint: write gcc, clang or msvc")]
pub struct UnknownDialect(String);

impl FromStr for Dialect {
    type Err = UnknownDialect;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::Gcc, Self::Clang, Self::Msvc].into_iter();
        all.find(|dialect| dialect.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| UnknownDialect(name.to_owned()))
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Gcc => "gcc",
            Self::Clang => "clang",
            Self::Msvc => "msvc",
        })
    }
}
