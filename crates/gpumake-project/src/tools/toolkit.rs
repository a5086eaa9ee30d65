//! The project's CUDA toolkit, the clang that compiles with it, and what lists of architectures mean for it.

use std::path::PathBuf;

use gpumake_engine::with_causes;
use gpumake_toolchain::arch::{ArchList, Archs};
use gpumake_toolchain::clang::Clang;
use gpumake_toolchain::toolkit::{Library, Toolkit, ToolkitError};

use super::{Tools, blame_for_clang};
use crate::cuda_compiler::CudaCompiler;
use crate::downloads::Policy;
use crate::manifest::{ArchText, Located, Mistake, Offset};

/// The header of cuRAND's that clang includes in every CUDA source.
pub(crate) const CURAND_HEADER: &str = "curand_mtgp32_kernel.h";

impl Tools<'_> {
    /// The toolkit, which is installed if the manifest names one that is not here.
    pub(crate) fn toolkit(&self) -> Result<&Toolkit, Mistake> {
        if self.cuda_compiler.get() == CudaCompiler::Hip {
            let message = "this build compiles .cu sources as HIP, so it has no CUDA toolkit";
            let hint = "put what needs the toolkit under if = \"gpu-platform == 'cuda'\"";
            return Err(Mistake::unlocated(message).hint(hint));
        }
        let toolkit = self.toolkit.get_or_init(|| self.find_toolkit());
        toolkit.as_ref().map_err(Mistake::clone)
    }

    fn find_toolkit(&self) -> Result<Toolkit, Mistake> {
        let written = self.required.toolkit.as_ref();
        let (wanted, offset) = written.map(|it| (it.value, it.offset)).unzip();
        let fallback = wanted.filter(|_| self.downloads.policy() == Policy::Download);
        let toolkit = Toolkit::find_or_install(wanted, fallback, &self.environment, self.notify);
        if let Err(ToolkitError::NotFound | ToolkitError::NoneFits { .. }) = &toolkit {
            (self.awaits_toolkit).set(wanted.is_some() && self.downloads.postpone());
        }
        let toolkit =
            toolkit.map_err(|error| Mistake::of_machine(with_causes(&error)).at(offset))?;
        match (&self.required.nvcc, toolkit.version()) {
            (Some(minimum), found) if found < minimum.value => {
                let message = format!("the project needs CUDA {minimum} or later, not {found}");
                let hint = "get one with `gpumake toolkit install`, or name one in GPUMAKE_CUDA";
                Err(Mistake::of_machine(message).at(minimum.offset).hint(hint))
            }
            _ => Ok(toolkit),
        }
    }

    /// The clang that compiles CUDA in place of nvcc. It may be too old for the toolkit.
    pub(crate) fn cuda_clang(&self) -> Result<&Clang, Mistake> {
        let find = || {
            self.require_native_linux("CUDA with clang")?;
            Clang::for_cuda(&self.environment).map_err(blame_for_clang)
        };
        let clang = self.cuda_clang.get_or_init(find);
        clang.as_ref().map_err(Mistake::clone)
    }

    /// Adds cuRAND to a toolkit of gpumake's, for clang. Returns false if that is postponed.
    pub(crate) fn provide_curand_header(&self) -> Result<bool, Mistake> {
        let header = self.toolkit()?.include().join(CURAND_HEADER);
        if header.is_file() {
            return Ok(true);
        }
        let reason = "clang includes a header of cuRAND in every CUDA source";
        (self.find_in_toolkit(Library::CURAND, false)).map_err(|it| it.because(reason))?;
        Ok(header.is_file())
    }

    /// The nvcc for a device link with LTO.
    pub(crate) fn lto_nvcc(&self) -> Result<PathBuf, Mistake> {
        let mirrors = self.engine.cache_folder().personal("views");
        self.toolkit()?
            .nvcc_for_lto(&mirrors)
            .map_err(Mistake::of_machine)
    }

    /// What a list that is written at `offset` means for the toolkit.
    pub(crate) fn archs(&self, list: &ArchList, offset: Option<Offset>) -> Result<Archs, Mistake> {
        let archs = list.resolve(self.toolkit()?, &self.environment, self.notify);
        archs.map_err(|error| Mistake::unlocated(error).at(offset))
    }

    /// The part of a source's list that serves the build's architectures.
    pub(crate) fn shared_archs(
        &self,
        written: &Located<ArchText>,
        build: &Archs,
    ) -> Result<Option<Archs>, Mistake> {
        let list = written.parse()?;
        let shared = list.intersect(build, self.toolkit()?, &self.environment, self.notify);
        shared.map_err(|error| written.mistake(error.to_string()))
    }
}
