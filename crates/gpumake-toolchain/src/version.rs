//! Versions of toolkits, compilers and drivers.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// One to three numbers, such as `13`, `13.0` or `13.0.88`.
///
/// A version with fewer numbers sorts before those that it [contains](Self::contains), so it
/// also serves as a minimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The first number.
    pub major: u32,
    /// The second number.
    pub minor: Option<u32>,
    /// The third number.
    pub patch: Option<u32>,
}

/// Text that is not a [`Version`].
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a version\nhint: write one to three numbers, such as 13 or 13.0")]
pub struct VersionError(String);

impl Version {
    /// `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self {
            major,
            minor: Some(minor),
            patch: None,
        }
    }

    /// The first two numbers, by which CUDA's releases are known.
    #[must_use]
    pub fn release(self) -> Self {
        Self::new(self.major, self.minor.unwrap_or(0))
    }

    /// Whether `other` starts with this version's numbers: `13` contains `13.0.88`.
    pub fn contains(self, other: Self) -> bool {
        self.major == other.major
            && (self.minor.is_none() || self.minor == other.minor)
            && (self.patch.is_none() || self.patch == other.patch)
    }

    /// The version that `text` starts with, as in `12.2.0-14 (Debian)`.
    pub(crate) fn leading(text: &str) -> Option<Self> {
        let digits = text
            .split(|c: char| !c.is_ascii_digit() && c != '.')
            .next()?;
        let mut numbers = digits.split('.').map_while(|number| number.parse().ok());
        Some(Self {
            major: numbers.next()?,
            minor: numbers.next(),
            patch: numbers.next(),
        })
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::leading(text.trim())
            .filter(|version| version.to_string() == text.trim())
            .ok_or_else(|| VersionError(text.to_owned()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.major)?;
        let mut rest = self.minor.iter().chain(&self.patch);
        rest.try_for_each(|number| write!(formatter, ".{number}"))
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn a_short_version_contains_and_precedes_its_longer_forms() {
        assert!(version("13").contains(version("13.4.92")));
        assert!(!version("13.0").contains(version("13.4.92")));
        assert!(version("12") < version("12.0.0"));
        assert!(version("12.10") > version("12.9.1"));
    }

    #[test]
    fn only_numbers_are_versions() {
        for text in ["", "13.", "v13", "13.x", "1.2.3.4", "13;ls", "-1"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
