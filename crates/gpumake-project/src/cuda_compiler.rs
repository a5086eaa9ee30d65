//! What compiles a build's `.cu` sources.

use std::path::Path;

use gpumake_toolchain::Language;

/// One for the whole build, since its objects are linked together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum CudaCompiler {
    #[default]
    Nvcc,
    Clang,
    /// ROCm's clang, which takes them for HIP. The build then has no CUDA toolkit.
    Hip,
}

impl CudaCompiler {
    /// The language that a source is compiled as, if it gives an object.
    pub(crate) fn language_of(self, source: &Path) -> Option<Language> {
        Language::of_object_source(source).map(|language| match (language, self) {
            (Language::Cuda, Self::Hip) => Language::Hip,
            _ => language,
        })
    }

    /// The value of `cuda-compiler` in a condition.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Nvcc => "nvcc",
            Self::Clang | Self::Hip => "clang",
        }
    }

    /// The value of `gpu-platform` in a condition.
    pub(crate) fn platform(self) -> &'static str {
        match self {
            Self::Nvcc | Self::Clang => "cuda",
            Self::Hip => "hip",
        }
    }
}
