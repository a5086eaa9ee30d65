//! Spares CUDA candidates the headers that their kernel does not use.
//!
//! nvcc puts `cuda_runtime.h`, and much of the C++ library with it, before every source. For a
//! typical kernel that is half of the compile. A search may read less, but only once the default
//! configuration is seen to give the very same code that way. Finalists always get all of it.

use std::thread;

use crate::Error;
use crate::compile::{Compiler, Tool};
use crate::device::Program;
use crate::threads::join;

/// How much nvcc reads before a kernel's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prelude {
    /// CUDA's types and the thread's indices.
    Types,
    /// All but C++17's special functions, which no device code can call.
    Functions,
    /// What the build reads.
    Whole,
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
            Self::Whole => &[],
        }
    }

    /// The shortest that leaves the code of the default configuration as it is.
    pub(crate) fn shortest(compiler: &Compiler<'_>) -> Result<Self, Error> {
        if !matches!(compiler.tool, Tool::Nvcc(_)) {
            return Ok(Self::Whole);
        }
        let code = |prelude| {
            let candidate = compiler.compile(&compiler.problem.default, prelude);
            candidate.map(|candidate| candidate.as_ref().ok().map(Program::fingerprint))
        };
        let [types, functions, whole] = thread::scope(|scope| {
            [Self::Types, Self::Functions, Self::Whole]
                .map(|prelude| scope.spawn(move || code(prelude)))
                .map(join)
        });
        let whole = whole?;
        let shorter = [(Self::Types, types?), (Self::Functions, functions?)];
        let same = (shorter.into_iter()).find(|(_, code)| code.is_some() && *code == whole);
        Ok(same.map_or(Self::Whole, |(prelude, _)| prelude))
    }
}
