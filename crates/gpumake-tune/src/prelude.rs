//! Speeds up CUDA candidates by leaving out the implicit headers that their kernel does not use.
//!
//! nvcc includes `cuda_runtime.h`, and with it much of the C++ library, before every source. For a
//! typical kernel that is half of the compile time. A search uses a shorter prelude only if the
//! default configuration compiles to identical code with it. Finalists always get the full one.

/// The headers that nvcc includes before a kernel's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prelude {
    /// CUDA's types and the thread's indices.
    Types,
    /// All but C++17's special functions, which no device code can call.
    Functions,
    /// Everything, as in a normal build.
    Full,
}

impl Prelude {
    /// A header is left out by defining its include guard.
    pub(crate) fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Types => &[
                "-D__CUDA_RUNTIME_H__",
                "-include",
                "builtin_types.h,device_launch_parameters.h",
            ],
            Self::Functions => &["-D_GLIBCXX_BITS_SPECFUN_H"],
            Self::Full => &[],
        }
    }
}
