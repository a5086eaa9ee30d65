//! The standards of C and C++, which a manifest names by their years.

use gpumake_toolchain::flags::standard;
use gpumake_toolchain::{Dialect, Language};

use crate::manifest::{Located, Mistake};

const CXX_YEARS: [u32; 7] = [98, 11, 14, 17, 20, 23, 26];
const C_YEARS: [u32; 6] = [89, 90, 99, 11, 17, 23];

/// A standard of C or of C++. A later one is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Standard {
    year: u32,
}

impl Standard {
    /// What every supported nvcc takes for C++ when it is told nothing, and gcc and clang for C.
    pub(crate) const DEFAULT: Self = Self::of(17);

    /// The standard whose year ends in these two digits.
    pub(crate) const fn of(digits: u32) -> Self {
        let century = if digits < 89 { 2000 } else { 1900 };
        Self {
            year: century + digits,
        }
    }

    pub(crate) fn read(
        written: Option<&Located<u32>>,
        language: Language,
    ) -> Result<Option<Located<Self>>, Mistake> {
        let known: &[u32] = match language {
            Language::C => &C_YEARS,
            _ => &CXX_YEARS,
        };
        match written {
            Some(year) if !known.contains(year) => {
                let known = Vec::from_iter(known.iter().map(u32::to_string)).join(", ");
                let mistake = year.mistake(format!("{year} is not a {language} standard"));
                Err(mistake.hint(format!("the standards are {known}")))
            }
            _ => Ok(written.map(|year| year.with(Self::of(year.value)))),
        }
    }

    /// The last two digits of its year.
    pub(crate) fn digits(self) -> u32 {
        self.year % 100
    }

    pub(crate) fn flag(self, language: Language, dialect: Dialect) -> String {
        dialect.standard_flag(language, self.digits())
    }

    /// The standard that a compiler's flag chooses.
    pub(crate) fn in_flag(flag: &str) -> Option<Self> {
        let mut names = ["-std=", "--std=", "-std:", "/std:"]
            .iter()
            .filter_map(|it| flag.strip_prefix(it));
        standard::year(names.next()?).map(Self::of)
    }

    /// The flag that raises the standard of `flags` to this one, if it is lower. GNU's extensions stay as
    /// they are: by default, on for C and C++.
    pub(crate) fn raising(
        self,
        flags: &[String],
        language: Language,
        dialect: Dialect,
    ) -> Option<String> {
        let chosen =
            (flags.iter().rev()).find_map(|it| Some((Self::in_flag(it)?, it.contains("gnu"))));
        let (is_needed, has_extensions) = match chosen {
            Some((chosen, has_extensions)) => (self > chosen, has_extensions),
            None => (self >= Self::DEFAULT, true),
        };
        let flag = is_needed.then(|| self.flag(language, dialect))?;
        Some(match has_extensions && language.is_host() {
            true => flag.replace("-std=c", "-std=gnu"),
            false => flag,
        })
    }
}
