//! The programs that the generators of a cross build run, which are built for this machine.

use std::collections::HashMap;

use super::products::Plan;
use super::step::BuildStepId;
use crate::dependencies::Origin;
use crate::manifest::{Mistake, Text};
use crate::target::{Kind, Targets};

/// Empty unless the build is for another machine.
#[derive(Default)]
pub(crate) struct Generators {
    /// The steps that build them. The cross build's own are added to these.
    pub(super) plan: Plan,
    pub(super) programs: HashMap<String, Result<Runnable, Mistake>>,
}

/// The steps after which a program can run. The first one links it.
pub(super) type Runnable = Vec<BuildStepId>;

impl Generators {
    /// Takes the programs with these names from a plan for this machine.
    pub(crate) fn of(names: &[&Text], targets: &Targets, plan: Plan) -> Self {
        let programs = names
            .iter()
            .map(|name| (name.value.clone(), runnable(name, targets, &plan)));
        let programs = programs.collect();
        let mut steps = plan.steps;
        // The cross build writes the files for editors, whose steps come last.
        steps.truncate(plan.first_for_editors);
        let plan = Plan {
            steps,
            links: plan.links,
            ..Plan::default()
        };
        Self { plan, programs }
    }

    /// None of them can be built. That is reported only if the build needs one.
    pub(crate) fn refused(names: &[&Text], mistake: &Mistake) -> Self {
        let programs = names
            .iter()
            .map(|name| (name.value.clone(), Err(mistake.clone())));
        Self {
            programs: programs.collect(),
            ..Self::default()
        }
    }
}

fn runnable(name: &Text, targets: &Targets, plan: &Plan) -> Result<Runnable, Mistake> {
    let refuse = |reason: String| {
        let message =
            format!("a generator runs `{name}`, so it is built for this machine, {reason}");
        Mistake::of_machine(message).at(name.offset)
    };
    let named = targets.iter().find(|(_, target)| *target.name == **name);
    let built = named.and_then(|(id, _)| Some((id, plan.product(id).file?)));
    let (id, file) = built.ok_or_else(|| refuse("where it is left out".to_owned()))?;
    for used in targets.transitive_uses(id) {
        if matches!(&targets[used].kind, Kind::Dependency(found) if found.origin == Origin::Absent)
        {
            let hint = "install it, or add its place to CMAKE_PREFIX_PATH_FOR_BUILD";
            return Err(refuse(format!("which lacks `{}`", targets[used].name)).hint(hint));
        }
    }
    let libraries = targets
        .loaded_with(id)
        .filter_map(|it| plan.product(it).file);
    let data = plan.product(id).data.iter().copied();
    Ok([file].into_iter().chain(data).chain(libraries).collect())
}
