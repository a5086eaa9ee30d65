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

impl FromStr for Dialect {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::Gcc, Self::Clang, Self::Msvc].into_iter();
        all.find(|dialect| dialect.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                format!("`{name}` is not a host compiler\nhint: write gcc, clang or msvc")
            })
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
