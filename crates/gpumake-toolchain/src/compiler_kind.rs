//! Tells nvcc from gcc and clang by a program's name.

use std::path::Path;

/// The kinds of compiler whose command lines are understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompilerKind {
    /// NVIDIA's driver.
    Nvcc,
    /// gcc or clang.
    Cc,
}

impl CompilerKind {
    /// The kind of a program such as `nvcc`, `g++-12`, `aarch64-linux-gnu-gcc` or `gcc.real`, by
    /// its name alone. The program may still be a wrapper.
    pub fn of(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_str()?;
        let stem = [".real", ".orig"]
            .iter()
            .find_map(|end| name.strip_suffix(end));
        let unversioned = stem
            .unwrap_or(name)
            .trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-'));
        match unversioned.rsplit('-').next()? {
            // `cc1` is gcc's internal compiler, not version 1 of `cc`.
            _ if name == "cc1" => None,
            "cc" | "c++" | "gcc" | "g++" | "clang" | "clang++" => Some(Self::Cc),
            _ if name.split(['-', '_', '.']).any(|part| part == "nvcc") => Some(Self::Nvcc),
            _ => None,
        }
    }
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
            ("x86_64-conda-linux-gnu-g++", Some(CompilerKind::Cc)),
            ("g++-12.real", Some(CompilerKind::Cc)),
            ("cc1", None),
            ("clang-tidy", None),
            ("gcc-ar", None),
            ("build", None),
        ] {
            assert_eq!(CompilerKind::of(Path::new(name)), kind, "{name}");
        }
    }
}
