//! Which steps wait for which. That follows from their artifacts alone.

use std::path::Path;

use super::step::Step;
use crate::pass_through::{Reason, Stop};

/// The positions of the steps that make what `step` needs. Steps that were added while the plan
/// ran may also need what is made already.
pub(crate) fn prerequisites(steps: &[Step<'_>], step: &Step<'_>) -> Vec<usize> {
    let makers = step.needs.iter().map(|need| maker(steps, &need.path));
    makers.flatten().collect()
}

/// Makes sure that `output` is made, and all that any step needs. A maker comes before the steps
/// that need it, unless it needs nothing itself, so there is no cycle.
pub(crate) fn check_edges(steps: &[Step<'_>], output: &Path) -> Result<(), Stop> {
    let unmade = |kind, path: &Path| {
        Err(Reason::UnknownPlan.of(format!("no stage writes the {kind} {}", path.display())))
    };
    for (position, step) in steps.iter().enumerate() {
        let is_in_time = |maker: usize| maker < position || steps[maker].needs.is_empty();
        for need in &step.needs {
            if !maker(steps, &need.path).is_some_and(is_in_time) {
                return unmade(need.kind, &need.path);
            }
        }
    }
    maker(steps, output).map_or_else(|| unmade("output", output), |_| Ok(()))
}

fn maker(steps: &[Step<'_>], path: &Path) -> Option<usize> {
    (steps.iter()).position(|step| step.makes.iter().any(|made| made.path == path))
}
