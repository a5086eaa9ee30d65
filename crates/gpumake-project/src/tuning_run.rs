//! What the tuner needs of a configured project.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gpumake_engine::Command;
use gpumake_toolchain::Language;
use gpumake_toolchain::arch::{Arch, Archs, Target};

use crate::cuda_compiler::CudaCompiler;
use crate::manifest::Mistake;
use crate::target::Kind;
use crate::tuning::{Tunable, not_through_hip};
use crate::{Configured, Error, Progress, Project};

/// The kernels to tune in one run, and where their files go.
pub struct Tuning<'a> {
    /// The project that they belong to.
    pub project: &'a Project,
    /// The kernels, in the manifest's order.
    pub tunables: Vec<&'a Tunable>,
    nvcc: HashMap<&'a str, Command>,
    archs: Option<&'a Archs>,
}

impl Configured<'_> {
    /// The kernels that `patterns` choose, or with none, all. A pattern is a name or a glob.
    pub fn tuning(&self, patterns: &[String]) -> Result<Tuning<'_>, Error> {
        let mut all: Vec<_> = (self.targets.iter())
            .filter_map(|(id, target)| match &target.kind {
                Kind::Tune(tune) if target.owner.is_none() => Some((id, &tune.tunable)),
                _ => None,
            })
            .collect();
        all.sort_by_key(|(_, tunable)| tunable.name.offset);
        let names = Vec::from_iter(all.iter().map(|(_, tunable)| tunable.name.as_str()));
        let chosen = choose(&names, patterns).map_err(|mistake| self.project.locate(mistake))?;
        all.retain(|(_, tunable)| chosen.contains(&tunable.name.as_str()));
        if let Some((_, kernel)) = (all.iter()).find(|(_, it)| it.recipe.language == Language::Cuda)
        {
            let refusal = require_nvcc(self.toolset.cuda_compiler);
            refusal.map_err(|it| self.project.locate(it.at(kernel.name.offset)))?;
        }
        // Each candidate includes one of the generated headers, and its source may include the
        // others.
        let goals = self.goals_of(all.iter().map(|(id, _)| *id))?;
        self.build(&goals, false, &Silent)?;

        let nvcc = all.iter().filter_map(|(id, tunable)| {
            let compiler = self.plan.product(*id).tuning_compiler.as_ref()?;
            Some((tunable.name.as_str(), compiler.clone()))
        });
        let nvcc = nvcc.collect();
        Ok(Tuning {
            project: self.project,
            tunables: all.into_iter().map(|(_, tunable)| tunable).collect(),
            nvcc,
            archs: self.toolset.cuda.as_ref().map(|cuda| &cuda.archs),
        })
    }
}

/// The winner among nvcc's candidates would say little about another compiler's code.
fn require_nvcc(compiler: CudaCompiler) -> Result<(), Mistake> {
    match compiler {
        CudaCompiler::Nvcc => Ok(()),
        CudaCompiler::Hip => Err(not_through_hip()),
        CudaCompiler::Clang => Err(
            Mistake::unlocated("gpumake tunes CUDA kernels only with nvcc").hint(
                "tune with compiler = \"nvcc\" under [cuda]; clang's build then uses the results",
            ),
        ),
    }
}

fn choose<'a>(names: &[&'a str], patterns: &[String]) -> Result<Vec<&'a str>, Mistake> {
    if names.is_empty() {
        return Err(Mistake::unlocated("the project has nothing to tune")
            .hint("describe a kernel in a [[tune]] table"));
    }
    if patterns.is_empty() {
        return Ok(names.to_vec());
    }
    let mut chosen = Vec::new();
    for pattern in patterns {
        let glob = globset::Glob::new(pattern).map_err(Mistake::unlocated)?;
        let glob = glob.compile_matcher();
        let matching: Vec<_> = names.iter().filter(|name| glob.is_match(name)).collect();
        if matching.is_empty() {
            let mistake = Mistake::unlocated(format!("no kernel to tune is called `{pattern}`"));
            return Err(mistake.suggest(pattern, names.iter().copied()));
        }
        chosen.extend(matching);
    }
    Ok(chosen)
}

impl Tuning<'_> {
    /// The manifest's folder, which also holds the results.
    pub fn root(&self) -> &Path {
        self.project.layout.root()
    }

    /// The folder for journals and reports.
    pub fn folder(&self) -> PathBuf {
        self.project.layout.output_folder().join("tune")
    }

    /// For a CUDA kernel: nvcc with the flags that the build gives it on `gpu`, apart from the
    /// parameters. If the build has a specific architecture such as `90a` for that GPU, the command
    /// uses it.
    pub fn nvcc(&self, tunable: &Tunable, gpu: Arch) -> Option<Command> {
        let built = self.archs?.targets().map(Target::virtual_arch);
        let own = built.filter(|arch| arch.capability == gpu.capability).max();
        let nvcc = self.nvcc.get(tunable.name.as_str())?.clone();
        Some(nvcc.arg(Target::machine(own.unwrap_or(gpu)).arg()))
    }
}

struct Silent;

impl Progress for Silent {}
