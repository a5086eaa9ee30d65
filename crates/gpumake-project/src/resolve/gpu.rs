//! Reads what `[cuda]` and `[hip]` choose for the whole build.

use super::values::{archs, choice};
use crate::cuda_compiler::CudaCompiler;
use crate::manifest::{ArchText, Located, Manifest, Mistake};
use crate::scope::Scope;

const COMPILERS: [(&str, CudaCompiler); 2] =
    [("nvcc", CudaCompiler::Nvcc), ("clang", CudaCompiler::Clang)];

/// The architecture lists of a manifest.
#[derive(Debug)]
pub(crate) struct WrittenArchs {
    pub(crate) cuda: Option<Located<ArchText>>,
    pub(crate) hip: Option<Located<ArchText>>,
}

impl WrittenArchs {
    pub(crate) fn of(manifest: &Manifest, scope: &Scope<'_>) -> Result<Self, Mistake> {
        let cuda = archs(scope, manifest.cuda.archs.as_ref())?;
        let hip = archs(scope, manifest.hip.archs.as_ref())?;
        if let Some(list) = &cuda
            && !list.parse()?.serves_nvidia()
        {
            let mistake = list.mistake("[cuda] has only AMD's architectures");
            return Err(mistake.hint("list those under [hip]"));
        }
        if let Some(list) = &hip
            && !list.parse()?.serves_amd()
        {
            let mistake = list.mistake("[hip] has none of AMD's architectures");
            return Err(mistake.hint("write a list such as \"gfx90a,gfx1100\", or \"auto\""));
        }
        Ok(Self { cuda, hip })
    }
}

/// What the manifest has its `.cu` sources compiled by.
pub(crate) fn cuda_compiler(
    manifest: &Manifest,
    scope: &Scope<'_>,
) -> Result<CudaCompiler, Mistake> {
    let written = manifest.cuda.compiler.as_ref();
    let compiler = choice(scope, written, COMPILERS, "compiler of CUDA")?;
    let Some(written) = &manifest.hip.cuda_sources else {
        return Ok(compiler);
    };
    let condition = scope.one_as_text(written)?;
    let is_hip = condition.parse().or_else(|_| scope.holds(&condition))?;
    Ok(if is_hip { CudaCompiler::Hip } else { compiler })
}

/// Refuses a dependency that is to be HIP in a build that is not: nvcc would get its sources.
pub(super) fn check_dependency(
    manifest: &Manifest,
    scope: &Scope<'_>,
    of_build: CudaCompiler,
) -> Result<(), Mistake> {
    let own = cuda_compiler(manifest, scope)?;
    match &manifest.hip.cuda_sources {
        Some(written) if own == CudaCompiler::Hip && own != of_build => Err(written
            .mistake("a dependency's .cu sources are HIP, and the project's are CUDA")
            .hint("set `cuda-sources` under [hip] in the project's own manifest, which decides")),
        _ => Ok(()),
    }
}
