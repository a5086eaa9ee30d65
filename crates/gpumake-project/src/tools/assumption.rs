//! Which GPU languages a CMake package is told that the build has.
//!
//! The sources are known only after the packages. So the answer is assumed, and then checked.

use std::cell::Cell;

use crate::cuda_compiler::CudaCompiler;

#[derive(Debug, Default)]
pub(crate) struct Assumption {
    pub(crate) sources: Cell<GpuSources>,
    /// Whether a package has been told.
    pub(crate) is_used: Cell<bool>,
}

/// Whether a build has sources in each GPU language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct GpuSources {
    pub(crate) cuda: bool,
    pub(crate) hip: bool,
}

impl GpuSources {
    /// The languages that they are compiled as.
    pub(crate) fn under(self, compiler: CudaCompiler) -> Self {
        let is_hip = compiler == CudaCompiler::Hip;
        Self {
            cuda: self.cuda && !is_hip,
            hip: self.hip || (self.cuda && is_hip),
        }
    }
}
