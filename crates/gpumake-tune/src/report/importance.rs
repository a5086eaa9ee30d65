//! Estimates how much each parameter affects a kernel's time.

use std::collections::BTreeMap;

use gpumake_project::tuning::Value;

use crate::Trial;
use crate::statistics::{mean, variance};

/// What one parameter did to the time.
pub(super) struct Effect<'a> {
    pub(super) name: &'a str,
    /// The fraction of the variance in log(time) that this parameter explains by itself.
    pub(super) share: f64,
    /// The best time with each of its values.
    pub(super) best: BTreeMap<&'a Value, f64>,
}

/// Each parameter's effect, the greatest first.
pub(super) fn effects(trials: &[Trial]) -> Vec<Effect<'_>> {
    let names = trials
        .iter()
        .take(1)
        .flat_map(|trial| trial.parameters.0.keys());
    let mut effects: Vec<_> = names.map(|name| effect(name, trials)).collect();
    effects.sort_by(|left, right| right.share.total_cmp(&left.share));
    effects
}

fn effect<'a>(name: &'a str, trials: &'a [Trial]) -> Effect<'a> {
    let mut groups = BTreeMap::<&Value, Vec<f64>>::new();
    for trial in trials {
        if let Some(time) = trial.result.time().filter(|time| *time > 0.0) {
            groups
                .entry(&trial.parameters.0[name])
                .or_default()
                .push(time.ln());
        }
    }
    let all: Vec<_> = groups.values().flatten().copied().collect();
    let weighted = |group: &Vec<f64>| group.len() as f64 * (mean(group) - mean(&all)).powi(2);
    let share = groups.values().map(weighted).sum::<f64>() / (all.len() as f64 * variance(&all));
    let fastest = |group: &Vec<f64>| group.iter().copied().fold(f64::INFINITY, f64::min).exp();
    let best = |(value, group): (&&'a Value, _)| (*value, fastest(group));
    Effect {
        name,
        share: if share.is_finite() { share } else { 0.0 },
        best: groups.iter().map(best).collect(),
    }
}
