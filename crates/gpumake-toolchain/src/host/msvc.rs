//! Identifies `cl` and `clang-cl`, and finds the tools and the variables that belong to them.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::compiler_kind::{CompilerKind, without_version};
use crate::{Environment, Platform, Version, program};

/// Preprocessed, this gives the processor and the version. A banner would be in the user's language.
const PROBE: &str = "\
#if defined(_M_ARM64)
gpumake_probe aarch64 _MSC_FULL_VER
#elif defined(_M_X64)
gpumake_probe x86_64 _MSC_FULL_VER
#elif defined(_M_IX86)
gpumake_probe i686 _MSC_FULL_VER
#endif
";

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
        let is_like_cl = CompilerKind::of(name.as_ref()) == Some(CompilerKind::Cl);
        is_like_cl.then_some(if name == "cl" {
            Self::Cl
        } else {
            Self::ClangCl
        })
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
            Self::ClangCl => {
                let name = program::name(compiler);
                (of_llvm, &name[without_version(name).len()..])
            }
        };
        let beside = compiler.with_file_name(format!("{name}{version}"));
        let mut found = [beside, name.into()].into_iter();
        (found.find_map(|path| program::find_all(environment, &path).next()))
            .unwrap_or_else(|| name.into())
    }
}

/// The version and the triple of a compiler that is run with `args`. For clang-cl that is the version
/// of `cl` that it imitates.
pub(super) fn identify(
    compiler: &Path,
    args: &[String],
    environment: &Environment,
) -> io::Result<Option<(Version, String)>> {
    let args = Vec::from_iter(args.iter().map(String::as_str).chain(["-nologo", "-EP"]));
    let printed = program::probe_with_source(environment, compiler, &args, PROBE)?;
    Ok(read_answer(&printed))
}

fn read_answer(printed: &str) -> Option<(Version, String)> {
    let mut words = printed.split_once("gpumake_probe ")?.1.split_whitespace();
    let (processor, number) = (words.next()?, words.next()?.parse::<u32>().ok()?);
    let version = Version {
        major: number / 10_000_000,
        minor: Some(number / 100_000 % 100),
        patch: Some(number % 100_000),
    };
    Some((version, Platform::Msvc.triple(processor)))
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
    fn the_full_version_has_three_parts() {
        let (version, triple) =
            read_answer("\r\ngpumake_probe aarch64 194435207\r\nprobe.c").unwrap();
        assert_eq!(
            format!("{version} {triple}"),
            "19.44.35207 aarch64-pc-windows-msvc"
        );
    }
}
