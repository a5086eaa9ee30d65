//! What a CMake package learns of the build's CUDA compiler.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpumake_toolchain::arch::{Archs, Target};
use gpumake_toolchain::clang::Clang;
use gpumake_toolchain::flags;
use gpumake_toolchain::host::HostCompiler;
use gpumake_toolchain::toolkit::Toolkit;

use super::variable::define;

/// The build's toolkit, for packages that look for one.
pub(crate) struct CmakeCuda<'a> {
    pub(crate) toolkit: &'a Toolkit,
    /// Set if it compiles CUDA in place of nvcc.
    pub(crate) clang: Option<&'a Clang>,
    /// Set if CMake is to enable the language.
    pub(crate) language: Option<CudaLanguage>,
}

/// What CMake needs besides the compiler to enable CUDA.
pub(crate) struct CudaLanguage {
    pub(crate) host: HostCompiler,
    /// The runtime's folder, in which the nvcc of NVIDIA's wheels does not look by itself.
    pub(crate) libraries: PathBuf,
    pub(crate) archs: Archs,
}

impl CmakeCuda<'_> {
    fn compiler(&self) -> &Path {
        self.clang.map_or(self.toolkit.nvcc(), Clang::program)
    }

    /// The compilers that CMake detects for the language.
    pub(super) fn programs(&self) -> impl Iterator<Item = &Path> {
        (self.language.iter()).flat_map(|language| [self.compiler(), language.host.cxx()])
    }

    /// The variables on which the detection of the compiler depends.
    pub(super) fn compiler_variables(&self) -> Vec<OsString> {
        let mut variables = vec![define("CUDAToolkit_ROOT", [self.toolkit.root()])];
        let Some(language) = &self.language else {
            return variables;
        };
        let mut args = vec![format!("-L{}", language.libraries.display())];
        variables.push(define("PROBE_CUDA", ["CUDA"]));
        variables.push(define("CMAKE_CUDA_COMPILER", [self.compiler()]));
        match self.clang {
            Some(clang) => {
                args.extend_from_slice(clang.args());
                // By itself, CMake 3 tries only architectures that CUDA 13 has dropped.
                args.push(format!(
                    "--cuda-path={}",
                    self.toolkit.root_for_clang().display()
                ));
                let oldest = language.archs.targets().next();
                args.extend(
                    oldest
                        .map(|it| format!("--cuda-gpu-arch=sm_{}", it.arch().capability.number())),
                );
            }
            None => {
                variables.push(define("CMAKE_CUDA_HOST_COMPILER", [language.host.cxx()]));
                args.push("-allow-unsupported-compiler".into());
                let for_host = self.toolkit.host_args(&language.host).into_iter();
                args.extend(for_host.map(|it| it.to_string_lossy().into_owned()));
            }
        }
        variables.push(define("CMAKE_CUDA_FLAGS", [flags::join(&args)]));
        variables
    }

    /// The variables for each search. A project without CUDA sources still needs the compiler's
    /// name, since it may install headers for one that has them.
    pub(super) fn search_variables(&self) -> Vec<OsString> {
        let compiler = match self.clang {
            None => ["NVIDIA".to_owned(), self.toolkit.version().to_string()],
            Some(clang) => ["Clang".to_owned(), clang.version().to_string()],
        };
        let mut variables = vec![define("PROBE_CUDA_COMPILER", compiler)];
        // The detection does without these, since CMake 3 refuses a suffix such as that of `100f` there.
        let targets = self.language.iter().flat_map(|it| it.archs.targets());
        let archs = Vec::from_iter(targets.map(|target| match target {
            Target::Machine { real, .. } => format!("{real}-real"),
            Target::Ptx(arch) => format!("{arch}-virtual"),
        }));
        variables.extend((!archs.is_empty()).then(|| define("CMAKE_CUDA_ARCHITECTURES", archs)));
        variables
    }
}
