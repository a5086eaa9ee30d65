//! The state that the planning of all kinds of target shares.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gpumake_toolchain::Platform;

use super::products::{Plan, Product};
use super::step::{BuildStep, BuildStepId, Work};
use super::toolset::Toolset;
use crate::layout::Layout;
use crate::resolve::Profile;
use crate::target::{TargetId, Targets};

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

/// A plan while it is being made. The other files of this folder add a method for each job.
pub(super) struct Planner<'a> {
    pub(super) inputs: Inputs<'a>,
    pub(super) platform: Platform,
    pub(super) plan: Plan,
    /// The step that makes each file of the output's `include` folder.
    pub(super) published: HashMap<PathBuf, BuildStepId>,
}

impl Planner<'_> {
    /// Adds a step that makes `output` and waits for the steps in `after`.
    pub(super) fn add(
        &mut self,
        work: Work,
        output: PathBuf,
        after: Vec<BuildStepId>,
    ) -> BuildStepId {
        let outputs = vec![output];
        self.plan.steps.push(BuildStep {
            work,
            outputs,
            after,
        });
        BuildStepId(self.plan.steps.len() - 1)
    }

    /// Adds a step that writes `text` into a file.
    pub(super) fn write(&mut self, file: PathBuf, text: String) -> BuildStepId {
        self.add(Work::Write(text), file, Vec::new())
    }

    pub(super) fn output(&self, step: BuildStepId) -> &Path {
        self.plan.step(step).output()
    }

    pub(super) fn outputs(&self, steps: &[BuildStepId]) -> Vec<PathBuf> {
        steps.iter().map(|&step| self.output(step).into()).collect()
    }

    pub(super) fn product(&mut self, target: TargetId) -> &mut Product {
        &mut self.plan.products[target.0]
    }
}
