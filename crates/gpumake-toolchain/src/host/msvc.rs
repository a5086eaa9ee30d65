//! Identifies `cl` and `clang-cl`, and finds the tools and the variables that belong to them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::{Environment, Platform, Version, program};

/// The processors as `cl` names them, and as a triple does.
const PROCESSORS: [(&str, &str); 3] = [("x64", "x86_64"), ("ARM64", "aarch64"), ("x86", "i686")];

/// A compiler that takes Microsoft's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Driver {
    Cl,
    ClangCl,
}

impl Driver {
    /// By its name alone, which is also how clang decides to behave as `cl`.
    pub(super) fn of(compiler: &Path) -> Option<Self> {
        let name = program::name(compiler).to_ascii_lowercase();
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || "-.".contains(c)) {
            "clang-cl" => Some(Self::ClangCl),
            _ => (name == "cl").then_some(Self::Cl),
        }
    }

    /// The arguments that have it print what [`Self::read_banner`] reads.
    pub(super) fn probe_args(self) -> &'static [&'static str] {
        match self {
            Self::Cl => &[],
            Self::ClangCl => &["-###", "-E", "-Tc-"],
        }
    }

    /// The version and the triple. For clang-cl that is the version of `cl` that it imitates, which
    /// is what sources see in `_MSC_VER`.
    pub(super) fn read_banner(self, banner: &str) -> Option<(Version, String)> {
        if let Some((_, rest)) = banner.split_once("-fms-compatibility-version=") {
            let (_, target) = banner.split_once("Target: ")?;
            let triple = target.split_whitespace().next()?;
            return Some((Version::leading(rest)?, triple.to_owned()));
        }
        // The words around the version and the processor are in the user's language.
        let line = banner.lines().find(|line| line.contains("Microsoft"))?;
        let words = || line.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
        let mut numbers = words().filter(|word| word.contains('.'));
        let (_, processor) = (PROCESSORS.iter()).find(|(name, _)| words().any(|it| it == *name))?;
        let version = numbers.find_map(Version::leading)?;
        Some((version, Platform::Msvc.triple(processor)))
    }

    pub(super) fn linker(self, compiler: &Path, environment: &Environment) -> PathBuf {
        self.tool(compiler, ["link", "lld-link"], environment)
    }

    pub(super) fn archiver(self, compiler: &Path, environment: &Environment) -> PathBuf {
        self.tool(compiler, ["lib", "llvm-lib"], environment)
    }

    /// The tool beside the compiler comes first, since Git for Windows puts another `link` on `PATH`.
    fn tool(
        self,
        compiler: &Path,
        [of_cl, of_llvm]: [&str; 2],
        environment: &Environment,
    ) -> PathBuf {
        let (name, version) = match self {
            Self::Cl => (of_cl, ""),
            Self::ClangCl => (of_llvm, &program::name(compiler)["clang-cl".len()..]),
        };
        let beside = compiler.with_file_name(format!("{name}{version}"));
        let mut found = [beside, name.into()].into_iter();
        (found.find_map(|path| program::find_all(environment, &path).next()))
            .unwrap_or_else(|| name.into())
    }
}

/// The newest Visual Studio's compiler for one processor.
pub(super) struct VisualStudio {
    pub(super) cl: PathBuf,
    /// `INCLUDE`, `LIB` and `PATH`, as its developer prompt sets them.
    pub(super) variables: Vec<(OsString, OsString)>,
}

impl VisualStudio {
    pub(super) fn find(processor: &str, environment: &Environment) -> Option<Self> {
        if Platform::NATIVE != Platform::Msvc {
            return None;
        }
        for name in ["VCINSTALLDIR", "VSINSTALLDIR", "VisualStudioVersion"] {
            environment.note(name);
        }
        let tool = find_msvc_tools::find_tool(processor, "cl.exe")?;
        Some(Self {
            cl: tool.path().to_owned(),
            variables: tool.env().into_iter().cloned().collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_and_the_processor_are_read_in_any_language() {
        for (banner, triple) in [
            (
                "usage: cl\r\nMicrosoft (R) C/C++ Optimizing Compiler Version 19.44.35207.1 for x64\r\n",
                "x86_64-pc-windows-msvc",
            ),
            (
                "用于 ARM64 的 Microsoft (R) C/C++ 优化编译器 19.44.35207 版",
                "aarch64-pc-windows-msvc",
            ),
        ] {
            let (version, found) = Driver::Cl.read_banner(banner).unwrap();
            assert_eq!((version.release(), &*found), (Version::new(19, 44), triple));
        }
    }
}
