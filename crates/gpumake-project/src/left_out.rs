//! What a build lacks the means for, and how that is reported.

use indexmap::{IndexMap, IndexSet};

use crate::Configured;
use crate::plan::Plan;
use crate::target::{Absence, Kind, LeftOut, TargetId, Targets};

/// The most names that a report of left-out targets lists.
const MOST_NAMED: usize = 5;

const NO_ARCHITECTURE: &str = "the build has none of the architectures asked for";

impl Configured<'_> {
    /// One sentence for each reason that targets or sources are left out of the build.
    pub fn left_out(&self) -> Vec<String> {
        let mut by_reason = IndexMap::<&str, IndexSet<String>>::new();
        for absent in &self.targets.left_out {
            if let Absence::Lacking(reason) = &absent.absence {
                by_reason
                    .entry(reason)
                    .or_default()
                    .insert(absent.name.clone());
            }
        }
        for source in &self.plan.unbuilt {
            by_reason
                .entry(NO_ARCHITECTURE)
                .or_default()
                .insert(source.display().to_string());
        }
        let sentence = |(reason, names): (&str, IndexSet<String>)| {
            let named: Vec<&str> = names.iter().take(MOST_NAMED).map(String::as_str).collect();
            let more = names.len().checked_sub(MOST_NAMED).filter(|more| *more > 0);
            let more = more
                .map(|more| format!(" and {more} more"))
                .unwrap_or_default();
            format!("left out {}{more}: {reason}", named.join(", "))
        };
        by_reason.into_iter().map(sentence).collect()
    }
}

/// Whether a program has no source for the build's architectures.
pub(crate) fn is_unbuilt(id: TargetId, targets: &Targets, plan: &Plan) -> bool {
    matches!(targets[id].kind, Kind::Program) && plan.product(id).file.is_none()
}

/// Only the plan knows the architectures, so such programs and their runs are left out late.
pub(crate) fn leave_out_unbuilt(targets: &mut Targets, plan: &Plan) {
    let runs = std::mem::take(&mut targets.runs).into_iter();
    let (unbuilt, runs): (Vec<_>, _) = runs.partition(|run| is_unbuilt(run.program, targets, plan));
    let programs = targets
        .iter()
        .filter(|(id, _)| is_unbuilt(*id, targets, plan));
    let programs = programs.map(|(_, program)| (program.name.value.clone(), None));
    let names = programs.chain(
        unbuilt
            .into_iter()
            .map(|run| (run.name.value, Some(run.role))),
    );
    let absence = Absence::Lacking(NO_ARCHITECTURE.to_owned());
    let absent: Vec<_> = names
        .map(|(name, role)| LeftOut {
            name,
            role,
            absence: absence.clone(),
        })
        .collect();
    targets.left_out.extend(absent);
    targets.runs = runs;
}
