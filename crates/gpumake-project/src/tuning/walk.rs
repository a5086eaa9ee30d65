//! Visits a space's configurations by backtracking.
//!
//! Parameters are set in an order that lets constraints be checked early, so that a failure cuts
//! off all the configurations below it.

use super::formula::Formula;
use super::{Configuration, Parameter, Space};
use crate::manifest::Mistake;

/// How many values a search for one configuration may try.
const MOST_TRIES: usize = 2_000_000;

/// An iterator over a space's configurations.
pub struct Walk<'a> {
    space: &'a Space,
    levels: Vec<Level<'a>>,
    depth: usize,
    /// The value of each of the space's names. Those of levels past `depth` are not set yet.
    values: Vec<i64>,
    tries_left: usize,
    /// The constraint that failed at the greatest depth, and that depth.
    blocker: Option<(usize, &'a Formula)>,
}

/// One parameter, and the constraints that can be checked once it is set.
struct Level<'a> {
    parameter: usize,
    values: Vec<i64>,
    tried: usize,
    constraints: Vec<&'a Formula>,
}

impl Space {
    /// Every configuration, one at a time.
    pub fn walk(&self) -> Walk<'_> {
        self.walk_arranged(|_| ())
    }

    /// [`Self::walk`], trying each parameter's values in the order that `arrange` puts them in.
    pub fn walk_arranged(&self, mut arrange: impl FnMut(&mut [i64])) -> Walk<'_> {
        let mut parameters = self.parameters.clone();
        for parameter in &mut parameters {
            arrange(&mut parameter.values);
        }
        Walk {
            space: self,
            values: self.values(&Configuration(vec![0; parameters.len()])),
            levels: levels(self, parameters),
            depth: 0,
            tries_left: usize::MAX,
            blocker: None,
        }
    }

    /// The first configuration, or the constraint that leaves none.
    pub(super) fn first(&self) -> Result<Configuration, Mistake> {
        let mut walk = self.walk().within(MOST_TRIES);
        walk.next().unwrap_or_else(|| {
            let (_, blocker) = walk.blocker.expect("only a constraint refuses a value");
            let text = &blocker.text;
            Err(if walk.gave_up() {
                let message = format!("no configuration meets `{text}` in {MOST_TRIES} tries");
                let hint = "the space may be empty; if not, name one as `configurations.default`";
                blocker.mistake(message).hint(hint)
            } else {
                let message = format!("the search space is empty: no configuration meets `{text}`");
                blocker
                    .mistake(message)
                    .hint("loosen the constraints, or add values")
            })
        })
    }
}

impl Walk<'_> {
    /// Stops after trying this many values, even if configurations are left.
    #[must_use]
    pub fn within(self, tries: usize) -> Self {
        Self {
            tries_left: tries,
            ..self
        }
    }

    /// Whether it stopped before the end of the space.
    pub fn gave_up(&self) -> bool {
        self.tries_left == 0
    }

    /// Whether a constraint of this level fails. One that cannot be evaluated may be guarded by
    /// another, so it is left until the configuration is whole.
    fn is_refused(&mut self) -> bool {
        let bindings = self.space.bind(&self.values);
        let mut constraints = self.levels[self.depth].constraints.iter();
        let broken = constraints.find(|constraint| constraint.evaluate(bindings) == Ok(0));
        if let Some(constraint) = broken
            && self.blocker.is_none_or(|(depth, _)| depth < self.depth)
        {
            self.blocker = Some((self.depth, constraint));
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
            self.tries_left = self.tries_left.checked_sub(1)?;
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

/// Orders the parameters greedily: next come those of the constraint that needs the fewest further
/// combinations of values before it can be checked.
fn levels(space: &Space, parameters: Vec<Parameter>) -> Vec<Level<'_>> {
    let named_in = |constraint: &Formula| -> Vec<usize> {
        let is_named = |index: &usize| constraint.uses(&parameters[*index].name);
        (0..parameters.len()).filter(is_named).collect()
    };
    let constraints = space.constraints.iter();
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
