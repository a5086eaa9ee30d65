//! What gcc and clang take a source for, by its extension or by `-x`.

use std::path::Path;

use gpumake_toolchain::Language::{self, C, Cxx};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SourceKind {
    Code(Language),
    /// It is compiled for the host and for GPUs, which only clang does.
    Gpu(GpuLanguage),
    /// It is compiled to a precompiled header.
    Header(Language),
    Preprocessed(Language),
    Assembly {
        has_macros: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GpuLanguage {
    Cuda,
    Hip,
}

/// Each kind with its name for `-x`, and its extensions where [`Language::of`] lacks them.
#[rustfmt::skip]
const KINDS: [(SourceKind, &str, &[&str]); 10] = [
    (SourceKind::Code(C), "c", &[]),
    (SourceKind::Code(Cxx), "c++", &[]),
    (SourceKind::Gpu(GpuLanguage::Cuda), "cuda", &["cu"]),
    (SourceKind::Gpu(GpuLanguage::Hip), "hip", &["hip"]),
    (SourceKind::Header(C), "c-header", &["h"]),
    (SourceKind::Header(Cxx), "c++-header", &["hh", "hpp", "hxx"]),
    (SourceKind::Preprocessed(C), "cpp-output", &["i"]),
    (SourceKind::Preprocessed(Cxx), "c++-cpp-output", &["ii"]),
    (SourceKind::Assembly { has_macros: false }, "assembler", &["s"]),
    (SourceKind::Assembly { has_macros: true }, "assembler-with-cpp", &["S", "sx"]),
];

/// Whether gcc and clang compile a file with this name.
pub(crate) fn is_source(path: &Path) -> bool {
    SourceKind::of(path, None).is_some()
}

/// The language that clang takes a file with this name for, if that has GPU code.
pub(crate) fn gpu_language(path: &Path) -> Option<GpuLanguage> {
    SourceKind::of(path, None)?.gpu_language()
}

impl Default for SourceKind {
    fn default() -> Self {
        Self::Code(Cxx)
    }
}

impl SourceKind {
    pub(super) fn of(source: &Path, stated: Option<&str>) -> Option<Self> {
        let extension = source.extension().and_then(|it| it.to_str());
        let fits = |(kind, name, extensions): &&(Self, &str, &[&str])| match stated {
            Some(stated) if stated != "none" => stated == *name,
            _ => {
                Language::of(source).map(Self::Code) == Some(*kind)
                    || extension.is_some_and(|it| extensions.contains(&it))
            }
        };
        Some(KINDS.iter().find(fits)?.0)
    }

    pub(super) fn as_cxx(self) -> Self {
        match self {
            Self::Code(_) => Self::Code(Cxx),
            Self::Header(_) => Self::Header(Cxx),
            Self::Preprocessed(_) => Self::Preprocessed(Cxx),
            Self::Gpu(_) | Self::Assembly { .. } => self,
        }
    }

    pub(super) fn gpu_language(self) -> Option<GpuLanguage> {
        match self {
            Self::Gpu(language) => Some(language),
            _ => None,
        }
    }

    /// The language, as `-x` names it, whose programs and search path it has.
    pub(super) fn language(self) -> &'static str {
        match self.as_cxx() == self && !matches!(self, Self::Assembly { .. }) {
            true => "c++",
            false => "c",
        }
    }

    /// Whether the compiler runs its preprocessor on it.
    pub(super) fn is_preprocessed_here(self) -> bool {
        !matches!(
            self,
            Self::Preprocessed(_) | Self::Assembly { has_macros: false }
        )
    }
}
