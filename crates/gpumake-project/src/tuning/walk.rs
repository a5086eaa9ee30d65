//! Visits a space's configurations by backtracking.
//!
//! Parameters are set in an order that lets constraints be checked early, so that a failure cuts
//! off all the configurations below it.

use super::formula::Formula;
use super::{Configuration, Parameter, Space};
use crate::manifest::Mistake;

/// An iterator over a space's configurations.
pub struct Walk<'a> {
    space: &'a Space,
    levels: Vec<Level<'a>>,
    depth: usize,
    /// The value of each of the space's names; those below `depth` are not settled.
    values: Vec<i64>,
    patience: usize,
    /// The constraint that refused the most nearly whole configuration, and its depth.
    obstacle: Option<(usize, &'a Formula)>,
}

/// One parameter, and the constraints that can be checked once it is set.
struct Level<'a> {
    parameter: usize,
    values: Vec<i64>,
    tried: usize,
    constraints: Vec<&'a Formula>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(space: &'a Space, parameters: Vec<Parameter>) -> Self {
        Self {
            space,
            values: space.values(&Configuration(vec![0; parameters.len()])),
            levels: arrange(space, parameters),
            depth: 0,
            patience: usize::MAX,
            obstacle: None,
        }
    }

    /// Stops after trying `patience` values, wherever that is.
    #[must_use]
    pub fn within(self, patience: usize) -> Self {
        Self { patience, ..self }
    }

    /// Whether it stopped before the end of the space.
    pub fn gave_up(&self) -> bool {
        self.patience == 0
    }

    /// The constraint to blame, after a walk that found nothing.
    pub(super) fn obstacle(&self) -> &'a Formula {
        let (_, constraint) = self.obstacle.expect("only a constraint refuses a value");
        constraint
    }

    /// Whether a constraint of this level fails. One that cannot be evaluated may be guarded by
    /// another, so it is left until the configuration is whole.
    fn is_refused(&mut self) -> bool {
        let bindings = self.space.bind(&self.values);
        let mut constraints = self.levels[self.depth].constraints.iter();
        let broken = constraints.find(|constraint| constraint.evaluate(bindings) == Ok(0));
        if let Some(constraint) = broken
            && self.obstacle.is_none_or(|(depth, _)| depth < self.depth)
        {
            self.obstacle = Some((self.depth, constraint));
        }
        broken.is_some()
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<Configuration, Mistake>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let level = &mut self.levels[self.depth];
            let Some(&value) = level.values.get(level.tried) else {
                self.depth = self.depth.checked_sub(1)?;
                continue;
            };
            self.patience = self.patience.checked_sub(1)?;
            level.tried += 1;
            self.values[level.parameter] = value;
            if self.is_refused() {
                continue;
            }
            if self.depth + 1 == self.levels.len() {
                let whole = Configuration(self.values[..self.levels.len()].to_vec());
                return Some(self.space.allows(&whole).map(|_| whole));
            }
            self.depth += 1;
            self.levels[self.depth].tried = 0;
        }
    }
}

/// Takes next the constraint that the fewest further combinations settle.
fn arrange(space: &Space, parameters: Vec<Parameter>) -> Vec<Level<'_>> {
    let named_in = |constraint: &Formula| -> Vec<usize> {
        let names = constraint.expression().names();
        let is_named = |index: &usize| {
            names
                .iter()
                .any(|name| name.text == parameters[*index].name)
        };
        (0..parameters.len()).filter(is_named).collect()
    };
    let constraints = space.constraints().iter();
    let mut open: Vec<_> = constraints.map(|each| (each, named_in(each))).collect();
    let mut unset: Vec<usize> = (0..parameters.len()).collect();
    let mut levels = Vec::new();
    while !unset.is_empty() {
        let combinations = |waiting: &&Vec<usize>| {
            let counts = waiting.iter().map(|&index| parameters[index].values.len());
            counts.fold(1, usize::saturating_mul)
        };
        let nearest = open
            .iter()
            .map(|(_, waiting)| waiting)
            .min_by_key(combinations);
        let parameter = *nearest
            .and_then(|waiting| waiting.first())
            .unwrap_or(&unset[0]);
        unset.retain(|&index| index != parameter);
        let settled = open.extract_if(.., |(_, waiting)| {
            waiting.retain(|&index| index != parameter);
            waiting.is_empty()
        });
        levels.push(Level {
            parameter,
            values: parameters[parameter].values.clone(),
            tried: 0,
            constraints: settled.map(|(constraint, _)| constraint).collect(),
        });
    }
    levels
}
