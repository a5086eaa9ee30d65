//! Turns targets into build steps. Planning touches no file and starts no process.
//!
//! Targets are planned in order, so each finds the [products](products::Product) of those it uses.
//! The commands themselves come from `gpumake_toolchain::commands`.

mod compile;
mod context;
mod cuda;
mod editor;
mod embed;
mod generate;
mod headers;
mod link;
mod link_needs;
mod planner;
mod products;
mod step;
#[cfg(test)]
mod tests;
mod toolset;
mod tune;

pub(crate) use link_needs::LinkNeeds;
pub(crate) use planner::Inputs;
pub(crate) use products::Plan;
pub(crate) use step::{BuildStep, BuildStepId, Tool, ToolCall, Work};
pub(crate) use toolset::Toolset;

use crate::manifest::Mistake;
use crate::target::Kind;

/// Plans every target of a project.
pub(crate) fn plan(inputs: Inputs<'_>) -> Result<Plan, Mistake> {
    let mut plan = Plan::default();
    (plan.products).resize_with(inputs.targets.all.len(), Default::default);
    let mut planner = planner::Planner {
        inputs,
        platform: inputs.toolset.host.platform,
        plan,
        published: Default::default(),
    };
    for (id, target) in inputs.targets.iter() {
        match &target.kind {
            Kind::Library(library) => planner.library(id, library)?,
            Kind::Program => planner.program(id)?,
            Kind::Embed(embed) => planner.embed(id, embed)?,
            Kind::Generate(generate) => planner.generate(id, generate),
            Kind::Tune(tune) => planner.tune(id, tune)?,
            Kind::Dependency(_) => {}
        }
    }
    planner.compilation_database();
    Ok(planner.plan)
}
