//! The families of host compiler, which differ in their flags and in what they print.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Language;
use crate::platform::{Platform, joined};

/// Which family a host compiler belongs to, and so how its flags are spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// gcc.
    Gcc,
    /// clang.
    Clang,
    /// Microsoft's `cl`, and `clang-cl`.
    Msvc,
}

/// Which of Microsoft's C and C++ runtimes code is compiled for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MsvcRuntime {
    /// The DLLs.
    #[default]
    Shared,
    /// A copy in each program and DLL.
    Static,
    /// The DLLs with checks, which come only with Visual Studio.
    SharedDebug,
    /// A copy with checks.
    StaticDebug,
}

impl Dialect {
    /// The dialect whose shell, on this machine, splits variables such as `CXXFLAGS`.
    pub const OF_SHELL: Self = match Platform::NATIVE {
        Platform::Linux => Self::Gcc,
        Platform::MinGw | Platform::Msvc => Self::Msvc,
    };

    /// Whether both take the same flags for the same things.
    pub fn spells_like(self, other: Self) -> bool {
        (self == Self::Msvc) == (other == Self::Msvc)
    }

    /// The flags that every compile starts with. Unless it is told otherwise, `cl` runs no
    /// destructors when an exception passes, and takes the static runtime.
    pub fn basic_flags(self, language: Language, runtime: MsvcRuntime) -> Vec<String> {
        if self != Self::Msvc {
            return Vec::new();
        }
        let runtime = match runtime {
            MsvcRuntime::Shared => "-MD",
            MsvcRuntime::Static => "-MT",
            MsvcRuntime::SharedDebug => "-MDd",
            MsvcRuntime::StaticDebug => "-MTd",
        };
        let exceptions = (language != Language::C).then_some("-EHsc");
        Vec::from_iter([runtime].into_iter().chain(exceptions).map(str::to_owned))
    }

    /// The flag for one of gcc's levels of optimisation: 0 to 3, `s` or `g`.
    pub fn optimization_flag(self, level: &str) -> String {
        let level = match (self, level) {
            (Self::Msvc, "0" | "g") => "d",
            (Self::Msvc, "s") => "1",
            (Self::Msvc, "3") => "2",
            _ => level,
        };
        format!("-O{level}")
    }

    /// The flag for debug information. `-Z7` keeps it in the object, which can then be cached.
    pub fn debug_info_flag(self) -> &'static str {
        match self {
            Self::Gcc | Self::Clang => "-g",
            Self::Msvc => "-Z7",
        }
    }

    /// The flag for the standard whose year ends in `digits`. `cl` has none before C11 and C++14,
    /// and gives the newest no number.
    pub fn standard_flag(self, language: Language, digits: u32) -> String {
        match (self, language, digits) {
            (Self::Msvc, Language::C, 17) => "-std:c17".to_owned(),
            (Self::Msvc, Language::C, 23) => "-std:clatest".to_owned(),
            (Self::Msvc, Language::C, _) => "-std:c11".to_owned(),
            (Self::Msvc, _, 17 | 20) => format!("-std:c++{digits}"),
            (Self::Msvc, _, 21..90) => "-std:c++latest".to_owned(),
            (Self::Msvc, ..) => "-std:c++14".to_owned(),
            // Compilers from before C23's publication know it only as `c2x`, and later ones still do.
            (_, Language::C, 23) => "-std=c2x".to_owned(),
            (_, Language::C, _) => format!("-std=c{digits}"),
            _ => format!("-std=c++{digits:02}"),
        }
    }

    /// What stands before a folder of headers whose warnings are not the project's concern.
    pub fn system_include_flag(self) -> &'static str {
        match self {
            Self::Gcc | Self::Clang => "-isystem",
            Self::Msvc => "-external:I",
        }
    }

    /// The last arguments of a compile: its source and its output. nvcc takes gcc's.
    pub fn file_args(self, source: &Path, output: &Path) -> Vec<OsString> {
        if self != Self::Msvc {
            return vec![source.into(), "-o".into(), output.into()];
        }
        // A path that starts with a slash may be read as a flag, and `cl` knows few extensions.
        let is_known = |extension| ["c", "cc", "cpp", "cxx"].iter().any(|it| extension == *it);
        let mark = match Language::of(source) {
            _ if !source.starts_with("/") && source.extension().is_some_and(is_known) => "",
            Some(Language::C) => "-Tc",
            _ => "-Tp",
        };
        vec![joined("-Fo", output), joined(mark, source)]
    }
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
