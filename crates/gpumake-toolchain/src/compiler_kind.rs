//! Tells nvcc, gcc and clang, and cl apart by a program's name.

use std::path::Path;

/// The kinds of compiler whose command lines are understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompilerKind {
    /// NVIDIA's driver.
    Nvcc,
    /// gcc or clang.
    Cc,
    /// Microsoft's `cl`, or `clang-cl`.
    Cl,
}

impl CompilerKind {
    /// The kind of a program such as `nvcc`, `g++-12`, `aarch64-linux-gnu-gcc`, `gcc.real` or `CL.EXE`, by
    /// its name alone. The program may still be a wrapper.
    pub fn of(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_str()?;
        let lower = name.to_ascii_lowercase();
        let name = lower.strip_suffix(".exe").unwrap_or(name);
        let stem = [".real", ".orig"]
            .iter()
            .find_map(|end| name.strip_suffix(end));
        let unversioned = without_version(stem.unwrap_or(name));
        match unversioned.rsplit('-').next()? {
            // `cc1` is gcc's internal compiler, not version 1 of `cc`.
            _ if name == "cc1" => None,
            "cl" if name == "cl" || unversioned.ends_with("clang-cl") => Some(Self::Cl),
            "cc" | "c++" | "gcc" | "g++" | "clang" | "clang++" | "amdclang" | "amdclang++" => {
                Some(Self::Cc)
            }
            _ if name.split(['-', '_', '.']).any(|part| part == "nvcc") => Some(Self::Nvcc),
            _ => None,
        }
    }

    /// Whether the program is Microsoft's own `cl.exe`, which has its C++ front end beside it. Other
    /// caches install themselves under that name too.
    pub fn is_microsofts(program: &Path) -> bool {
        cfg!(windows)
            && Self::of(program) == Some(Self::Cl)
            && program.with_file_name("c1xx.dll").is_file()
    }
}

/// A program's name without a version at its end, as in `g++-12`.
pub(crate) fn without_version(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilers_are_known_by_their_names() {
        for (name, kind) in [
            ("/opt/cuda/bin/nvcc", Some(CompilerKind::Nvcc)),
            ("nvcc-12.6", Some(CompilerKind::Nvcc)),
            ("nvcc_wrapper.sh", Some(CompilerKind::Nvcc)),
            ("c++", Some(CompilerKind::Cc)),
            ("clang++-14", Some(CompilerKind::Cc)),
            ("amdclang++", Some(CompilerKind::Cc)),
            ("x86_64-conda-linux-gnu-g++", Some(CompilerKind::Cc)),
            ("g++-12.real", Some(CompilerKind::Cc)),
            ("g++.exe", Some(CompilerKind::Cc)),
            ("NVCC.EXE", Some(CompilerKind::Nvcc)),
            ("CL.exe", Some(CompilerKind::Cl)),
            ("clang-cl-14", Some(CompilerKind::Cl)),
            ("tune-cl", None),
            ("cc1.exe", None),
            ("cc1", None),
            ("clang-tidy", None),
            ("gcc-ar", None),
            ("build", None),
        ] {
            assert_eq!(CompilerKind::of(Path::new(name)), kind, "{name}");
        }
    }
}
