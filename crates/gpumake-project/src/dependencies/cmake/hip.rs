//! What a CMake package learns of the build's HIP compiler.

use std::ffi::OsString;
use std::path::Path;

use gpumake_engine::Command;
use gpumake_toolchain::arch::AmdArchs;
use gpumake_toolchain::flags;

use super::variable::define;

/// What CMake needs to enable HIP.
pub(crate) struct CmakeHip<'a> {
    pub(crate) rocm: &'a Path,
    /// clang, with the options that name ROCm's parts.
    pub(crate) clang: Command,
    pub(crate) archs: AmdArchs,
}

impl CmakeHip<'_> {
    pub(super) fn variables(&self) -> [OsString; 5] {
        let args = Vec::from_iter(self.clang.args.iter().map(|it| it.display().to_string()));
        let archs = self.archs.iter().map(ToString::to_string);
        [
            define("PROBE_HIP", ["HIP"]),
            define("CMAKE_HIP_COMPILER", [&self.clang.program]),
            define("CMAKE_HIP_COMPILER_ROCM_ROOT", [self.rocm]),
            define("CMAKE_HIP_FLAGS", [flags::join(&args)]),
            define("CMAKE_HIP_ARCHITECTURES", archs),
        ]
    }
}
