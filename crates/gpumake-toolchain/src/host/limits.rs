//! The newest host compilers that a toolkit accepts, read from the header that enforces them.

use super::HostCompiler;
use crate::toolkit::Toolkit;
use crate::{Dialect, Version};

/// The highest major version of each dialect, where the toolkit states one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    gcc: Option<u32>,
    clang: Option<u32>,
}

impl Limits {
    /// The limits in the toolkit's `crt/host_config.h`. Without that file, nothing enforces any.
    pub fn of(toolkit: &Toolkit) -> Self {
        let header = std::fs::read_to_string(toolkit.include().join("crt/host_config.h"));
        Self::read(&header.unwrap_or_default())
    }

    /// The highest major version of `dialect`.
    pub fn newest(self, dialect: Dialect) -> Option<u32> {
        match dialect {
            Dialect::Gcc => self.gcc,
            Dialect::Clang => self.clang,
            Dialect::Msvc => None,
        }
    }

    /// Whether the toolkit compiles with `compiler`.
    pub fn accept(self, compiler: &HostCompiler) -> bool {
        (self.newest(compiler.dialect)).is_none_or(|newest| compiler.version.major <= newest)
    }

    /// Reads each limit from the `#if` just before the `#error` for it. Taking the first match
    /// would find the limits for other vendors' builds of clang.
    fn read(header: &str) -> Self {
        let bound = |error: &str, comparison: &str| {
            let (before, _) = header.split_once(error)?;
            let (_, number) = before.rsplit_once(comparison)?;
            Some(Version::leading(number.trim_start())?.major)
        };
        let first_refused_clang = bound("unsupported clang version", "__clang_major__ >=");
        Self {
            gcc: bound("unsupported GNU version", "__GNUC__ >"),
            clang: first_refused_clang.map(|major| major.saturating_sub(1)),
        }
    }
}
