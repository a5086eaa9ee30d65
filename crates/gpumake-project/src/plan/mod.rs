//! Turns targets into steps. Planning touches no file and starts no process.

mod compile;
mod cuda;
mod device_link;
mod embed;
mod generate;
mod headers;
mod link;
mod reach;
mod step;
#[cfg(test)]
mod tests;
mod toolset;
mod tune;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub(crate) use link::{LinkNeeds, shared_names, unlinked_flags};
pub(crate) use reach::Reach;
use step::FieldHasher;
pub(crate) use step::{BuildStep, BuildStepId, Compiler, Tool, ToolCall, Work};
pub(crate) use toolset::Toolset;

use gpumake_toolchain::Language;

use crate::layout::Layout;
use crate::manifest::Mistake;
use crate::resolve::Profile;
use crate::target::{Kind, TargetId, Targets};

/// Every step of a project.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(crate) steps: Vec<BuildStep>,
    /// What each target gives, in the targets' order.
    pub(crate) products: Vec<Product>,
    /// Steps that every build takes.
    pub(crate) always: Vec<BuildStepId>,
    /// Sources that have none of the build's architectures.
    pub(crate) unbuilt: Vec<PathBuf>,
}

/// What building one target gives.
#[derive(Debug, Default)]
pub(crate) struct Product {
    /// The steps after which the target is complete.
    pub(crate) goals: Vec<BuildStepId>,
    /// A folder of generated headers for the target and its users.
    pub(crate) generated: Option<PathBuf>,
    /// The steps that fill that folder.
    pub(crate) ready: Vec<BuildStepId>,
    /// Its objects, with those of the object libraries and embeds that it takes in.
    pub(crate) objects: Vec<Object>,
    /// Whether a source of it has none of the build's architectures.
    pub(crate) lacks_architectures: bool,
    /// The step that makes its program or library.
    pub(crate) file: Option<BuildStepId>,
    /// A step that only an install takes: a program linked for another library folder, or a static
    /// library with its device code linked.
    pub(crate) staged: Option<BuildStepId>,
    /// The steps that put its headers into the output's `include` folder.
    pub(crate) headers: Vec<BuildStepId>,
    /// For a CUDA kernel to tune: nvcc with its flags, and with no mode or architecture.
    pub(crate) tuning_compiler: Option<Compiler>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Object {
    pub(crate) step: BuildStepId,
    pub(crate) language: Language,
    pub(crate) device: DeviceCode,
}

/// What an object's device code needs of a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum DeviceCode {
    /// Nothing: there is none, or it is complete.
    #[default]
    Whole,
    Relocatable,
    /// A link that also optimises.
    Lto,
}

/// What a plan is made from.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    /// The project's name.
    pub(crate) project: &'a str,
    pub(crate) targets: &'a Targets,
    pub(crate) profile: &'a Profile,
    pub(crate) toolset: &'a Toolset,
    pub(crate) layout: &'a Layout,
    /// The library folder's path below the prefix, if the build is to be installed.
    pub(crate) install_libraries: Option<&'a Path>,
}

struct Planner<'a> {
    inputs: Inputs<'a>,
    plan: Plan,
    /// The step that makes each file of the output's `include` folder.
    published: HashMap<PathBuf, BuildStepId>,
}

impl Plan {
    pub(crate) fn new(inputs: Inputs<'_>) -> Result<Self, Mistake> {
        let mut planner = Planner {
            inputs,
            plan: Self::default(),
            published: HashMap::new(),
        };
        for (id, target) in inputs.targets.iter() {
            planner.plan.products.push(Product::default());
            match &target.kind {
                Kind::Library(library) => planner.library(id, library)?,
                Kind::Program => planner.program(id)?,
                Kind::Embed(embed) => planner.embed(id, embed)?,
                Kind::Generate(generate) => planner.generate(id, generate),
                Kind::Tune(tune) => planner.tune(id, tune)?,
                Kind::Dependency(_) => {}
            }
        }
        planner.database();
        Ok(planner.plan)
    }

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
                step.after
                    .iter()
                    .for_each(|earlier| is_needed[earlier.0] = true);
            }
        }
        (0..self.steps.len())
            .filter(|&index| is_needed[index])
            .map(BuildStepId)
            .collect()
    }
}

impl<'a> Planner<'a> {
    fn add(&mut self, work: Work, output: PathBuf, after: Vec<BuildStepId>) -> BuildStepId {
        self.add_with_outputs(work, vec![output], after)
    }

    fn add_with_outputs(
        &mut self,
        work: Work,
        outputs: Vec<PathBuf>,
        after: Vec<BuildStepId>,
    ) -> BuildStepId {
        self.plan.steps.push(BuildStep {
            work,
            outputs,
            after,
        });
        BuildStepId(self.plan.steps.len() - 1)
    }

    fn output(&self, step: BuildStepId) -> &Path {
        self.plan.step(step).output()
    }

    fn product(&mut self, target: TargetId) -> &mut Product {
        &mut self.plan.products[target.0]
    }

    fn reach(&self) -> Reach<'a> {
        Reach(self.inputs.targets)
    }

    fn database(&mut self) {
        let mut fields = FieldHasher::default();
        for step in &self.plan.steps {
            if let Work::Compile { compiler, source } = &step.work {
                fields
                    .bytes(compiler.digest.as_bytes())
                    .each([source, &step.outputs[0]]);
            }
        }
        let headers = self.editor_headers();
        let step = self.add(
            Work::Database(fields.digest()),
            self.inputs.layout.compile_commands(),
            headers,
        );
        self.plan.always.push(step);
    }
}
