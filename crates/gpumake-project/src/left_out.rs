//! The targets that a build leaves out for lack of a dependency or an architecture.

use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};

use crate::plan::Plan;
use crate::target::{Absence, Kind, LeftOut, TargetId, Targets};

/// The most names that a report of left-out targets lists.
const MOST_NAMED: usize = 5;

const NO_ARCHITECTURE: &str = "the build has none of the architectures asked for";

/// One sentence for each reason that targets or sources are left out of the build.
pub(crate) fn report(targets: &Targets, unbuilt: &[PathBuf]) -> Vec<String> {
    let mut by_reason = IndexMap::<&str, IndexSet<String>>::new();
    let mut add = |reason, name| by_reason.entry(reason).or_default().insert(name);
    for absent in &targets.left_out {
        if let Absence::Unavailable(reason) = &absent.absence {
            add(reason.as_str(), absent.name.clone());
        }
    }
    for source in unbuilt {
        add(NO_ARCHITECTURE, source.display().to_string());
    }
    let sentence = |(reason, names): (&str, IndexSet<String>)| {
        let named = Vec::from_iter(names.iter().take(MOST_NAMED).map(String::as_str)).join(", ");
        match names.len().saturating_sub(MOST_NAMED) {
            0 => format!("left out {named}: {reason}"),
            more => format!("left out {named} and {more} more: {reason}"),
        }
    };
    by_reason.into_iter().map(sentence).collect()
}

/// Whether a program has no source for the build's architectures.
pub(crate) fn is_unbuilt(id: TargetId, targets: &Targets, plan: &Plan) -> bool {
    matches!(targets[id].kind, Kind::Program) && plan.product(id).file.is_none()
}

/// Leaves out the programs that have no source for the architectures, and their runs. This comes
/// after planning, since only the plan knows the architectures.
pub(crate) fn leave_out_unbuilt(targets: &mut Targets, plan: &Plan) {
    let runs = std::mem::take(&mut targets.runs).into_iter();
    let (unbuilt, runs): (Vec<_>, _) =
        runs.partition(|run| run.needs().any(|id| is_unbuilt(id, targets, plan)));
    let absent = |name: &str, role| LeftOut {
        name: name.to_owned(),
        role,
        absence: Absence::Unavailable(NO_ARCHITECTURE.to_owned()),
    };
    let programs = (targets.iter()).filter(|(id, _)| is_unbuilt(*id, targets, plan));
    let mut left_out = Vec::from_iter(programs.map(|(_, program)| absent(&program.name, None)));
    left_out.extend(unbuilt.iter().map(|run| absent(&run.name, Some(run.role))));
    targets.left_out.extend(left_out);
    targets.runs = runs;
}
