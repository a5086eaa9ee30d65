//! Whether the driver would find an image for a GPU in each of a file's modules, and if not, why.

use std::collections::{BTreeMap, BTreeSet};

use gpumake_toolchain::Version;
use gpumake_toolchain::arch::TargetId;
use gpumake_toolchain::binary::{Architecture, Error, Format, Image};
use serde::Serialize;

use super::mismatch::Mismatch;
use super::{Model, TargetGpu, amd, nvidia};

/// Whether a file's code runs on one GPU.
#[derive(Debug, Serialize)]
pub struct Compatibility {
    /// The GPU.
    #[serde(flatten)]
    pub device: TargetGpu,
    /// Whether every module has an image that runs.
    pub runs: bool,
    /// How many modules have machine code for it.
    pub machine_code_modules: usize,
    /// How many have only PTX for it, which the driver compiles as it loads them.
    pub ptx_modules: usize,
    /// How many have only SPIR-V for it, which HIP compiles as it loads them.
    pub spirv_modules: usize,
    /// How many have only bitcode for it, which a device link has yet to compile.
    pub bitcode_modules: usize,
    /// The only configurations of an AMD GPU that it runs on, if it runs on some and not on all.
    pub only_as: Vec<TargetId>,
    /// The modules that have none of these, grouped by the reasons.
    pub problems: Vec<FailingModules>,
}

/// Modules that do not run, all for the same reasons.
#[derive(Debug, Serialize)]
pub struct FailingModules {
    /// How many there are.
    pub modules: usize,
    /// The members of an archive that hold them.
    pub members: BTreeSet<String>,
    /// Why each of their images does not run.
    pub reasons: Vec<String>,
    /// The driver that would run them as they are, if one would.
    pub needs_driver: Option<Version>,
}

impl Compatibility {
    /// Where `device` leaves a feature open, the verdict is that of its best configuration.
    pub(super) fn of(images: &[Image], device: &TargetGpu) -> Result<Self, Error> {
        let Model::Amd(gpu) = device.model else {
            return Self::on(images, device, device.model);
        };
        let configurations = gpu.configurations();
        let mut best = Self::on(images, device, Model::Amd(configurations[0]))?;
        let mut running = Vec::from_iter(best.runs.then_some(configurations[0]));
        for &configuration in &configurations[1..] {
            let verdict = Self::on(images, device, Model::Amd(configuration))?;
            running.extend(verdict.runs.then_some(configuration));
            if verdict.failing_modules() < best.failing_modules() {
                best = verdict;
            }
        }
        if running.len() < configurations.len() {
            best.only_as = running;
        }
        Ok(best)
    }

    fn failing_modules(&self) -> usize {
        self.problems.iter().map(|problem| problem.modules).sum()
    }

    fn on(images: &[Image], device: &TargetGpu, model: Model) -> Result<Self, Error> {
        let mut chosen = Vec::new();
        let mut failures = BTreeMap::<_, Vec<&Image>>::new();
        for module in images.chunk_by(|a, b| a.module == b.module) {
            match choose(module, model, device.driver)? {
                Ok(format) => chosen.push(format),
                Err(mismatches) => failures.entry(mismatches).or_default().push(&module[0]),
            }
        }
        let mut problems: Vec<_> = failures.into_iter().map(FailingModules::new).collect();
        problems.sort_by_key(|problem| std::cmp::Reverse(problem.modules));
        let count = |format| chosen.iter().filter(|&&it| it == format).count();
        Ok(Self {
            device: device.clone(),
            runs: problems.is_empty(),
            machine_code_modules: count(Format::Cubin) + count(Format::CodeObject),
            ptx_modules: count(Format::Ptx),
            spirv_modules: count(Format::Spirv),
            bitcode_modules: count(Format::Bitcode),
            only_as: Vec::new(),
            problems,
        })
    }
}

impl FailingModules {
    fn new((mismatches, modules): (Vec<Mismatch>, Vec<&Image>)) -> Self {
        let needs = mismatches.iter().filter_map(|mismatch| match mismatch {
            Mismatch::Driver(version, _) => Some(*version),
            Mismatch::Gpu(_) => None,
        });
        Self {
            modules: modules.len(),
            members: modules.iter().flat_map(|it| it.member.clone()).collect(),
            needs_driver: needs.min(),
            reasons: (mismatches.into_iter())
                .map(|(Mismatch::Gpu(reason) | Mismatch::Driver(_, reason))| reason)
                .collect(),
        }
    }
}

/// The format that the driver would load a module from, or what is wrong with each image.
fn choose(
    module: &[Image],
    model: Model,
    driver: Option<Version>,
) -> Result<Result<Format, Vec<Mismatch>>, Error> {
    let mut images: Vec<_> = module.iter().collect();
    images.sort_by_key(|image| (image.format, image.arch));
    let mut mismatches = Vec::new();
    for image in images {
        let for_vendor = |vendor| Some(Mismatch::Gpu(format!("its code is for {vendor}'s GPUs")));
        let mismatch = match (image.arch, model) {
            (Architecture::Nvidia(arch), Model::Nvidia(gpu)) => {
                nvidia::mismatch(image, arch, gpu, driver)?
            }
            (Architecture::Amd(target), Model::Amd(gpu)) => amd::mismatch(image, target, gpu),
            (Architecture::Nvidia(_), Model::Amd(_)) => for_vendor("NVIDIA"),
            (Architecture::Amd(_), Model::Nvidia(_)) => for_vendor("AMD"),
        };
        match mismatch {
            Some(mismatch) => mismatches.push(mismatch),
            None => return Ok(Ok(image.format)),
        }
    }
    mismatches.dedup();
    Ok(Err(mismatches))
}
