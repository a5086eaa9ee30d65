//! A plan: the build steps of a project, and which of them make each target.

use std::path::PathBuf;

use gpumake_engine::Command;
use gpumake_toolchain::Language;
use gpumake_toolchain::commands::DeviceCode;
use indexmap::{IndexMap, IndexSet};

use super::step::{BuildStep, BuildStepId};
use crate::target::{DataFile, TargetId};

/// Every step of a project.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(crate) steps: Vec<BuildStep>,
    /// The product of each target, in the targets' order.
    pub(crate) products: Vec<Product>,
    /// Steps that every build runs.
    pub(crate) always: Vec<BuildStepId>,
    /// The position of the first step that only serves editors.
    pub(crate) first_for_editors: usize,
    /// Sources that have none of the build's architectures.
    pub(crate) unbuilt: Vec<PathBuf>,
    /// Of libraries that a copy in another dependency's folder hides.
    pub(crate) warnings: IndexSet<String>,
    /// The symbolic links that the steps read through, each with the folder that it leads to.
    pub(crate) links: IndexMap<PathBuf, PathBuf>,
}

/// The steps and files that belong to one target.
#[derive(Debug, Default)]
pub(crate) struct Product {
    /// The steps after which the target is complete.
    pub(crate) goals: Vec<BuildStepId>,
    /// A folder of generated headers for the target and its users.
    pub(crate) generated: Option<PathBuf>,
    /// The steps that fill that folder.
    pub(crate) ready: Vec<BuildStepId>,
    /// Its objects, including those of the object libraries and embeds that it uses.
    pub(crate) objects: Vec<Object>,
    /// Whether a source of it has none of the build's architectures.
    pub(crate) lacks_architectures: bool,
    /// The step that makes its program or library.
    pub(crate) file: Option<BuildStepId>,
    /// A step that runs only for an install or a wheel: a link with other run paths, or a static
    /// library with its device code linked.
    pub(crate) staged: Option<BuildStepId>,
    /// The steps that put its headers into the output's `include` folder.
    pub(crate) headers: Vec<BuildStepId>,
    /// Its generated files or its images as a program's data, each with any step that makes it.
    pub(crate) loose_files: Vec<(DataFile, Option<BuildStepId>)>,
    /// The steps that copy its data files.
    pub(crate) data: Vec<BuildStepId>,
    /// For a CUDA kernel to tune: nvcc with its flags, and with no mode or architecture.
    pub(crate) tuning_compiler: Option<Command>,
}

/// An object file, as the step that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Object {
    pub(crate) step: BuildStepId,
    pub(crate) language: Language,
    pub(crate) device: DeviceCode,
}

impl Plan {
    pub(crate) fn product(&self, target: TargetId) -> &Product {
        &self.products[target.0]
    }

    pub(crate) fn step(&self, id: BuildStepId) -> &BuildStep {
        &self.steps[id.0]
    }

    /// The steps that `goals` need, themselves included, in the plan's order.
    pub(crate) fn needed(&self, goals: impl IntoIterator<Item = BuildStepId>) -> Vec<BuildStepId> {
        let mut is_needed = vec![false; self.steps.len()];
        for goal in goals.into_iter().chain(self.always.iter().copied()) {
            is_needed[goal.0] = true;
        }
        for (index, step) in self.steps.iter().enumerate().rev() {
            if is_needed[index] {
                for earlier in &step.after {
                    is_needed[earlier.0] = true;
                }
            }
        }
        let all = (0..self.steps.len()).map(BuildStepId);
        all.filter(|step| is_needed[step.0]).collect()
    }
}
