//! Draws configurations at random, from a space of any size.

use std::collections::HashSet;

use fastrand::Rng;
use gpumake_project::manifest::Mistake;
use gpumake_project::tuning::{Configuration, Space};

/// A space is listed if it has at most this many configurations, and they are found in this many
/// steps.
const LIST_LIMIT: usize = 10_000;
const LIST_STEPS: usize = 200_000;

/// The attempts at a uniform draw; then those at a backtracking search in random order, which copes
/// with tight constraints, and the steps that each such search may take.
const UNIFORM_DRAWS: usize = 100;
const BACKTRACKING_DRAWS: usize = 20;
const BACKTRACKING_STEPS: usize = 20_000;

pub(super) struct Sampler<'a> {
    pub(super) space: &'a Space,
    pub(super) random: Rng,
    pub(super) listed: Option<Vec<Configuration>>,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(space: &'a Space, seed: u64) -> Result<Self, Mistake> {
        let mut walk = space.walk().within(LIST_STEPS);
        let listed: Vec<_> = walk
            .by_ref()
            .take(LIST_LIMIT + 1)
            .collect::<Result<_, _>>()?;
        let is_whole = listed.len() <= LIST_LIMIT && !walk.gave_up();
        Ok(Self {
            space,
            random: Rng::with_seed(seed),
            listed: is_whole.then_some(listed),
        })
    }

    /// A random configuration that is not `taken`, if a bounded number of attempts finds one.
    pub(super) fn draw(
        &mut self,
        taken: &HashSet<Configuration>,
    ) -> Result<Option<Configuration>, Mistake> {
        for _ in 0..UNIFORM_DRAWS {
            if let Some(drawn) = self.draw_uniformly()?
                && !taken.contains(&drawn)
            {
                return Ok(Some(drawn));
            }
        }
        for _ in 0..BACKTRACKING_DRAWS {
            let walk = self
                .space
                .walk_arranged(|values| self.random.shuffle(values));
            let is_new =
                |found: &Result<_, _>| !found.as_ref().is_ok_and(|found| taken.contains(found));
            if let Some(found) = walk.within(BACKTRACKING_STEPS).find(is_new) {
                return found.map(Some);
            }
        }
        Ok(None)
    }

    /// Gives every configuration the same chance, but seldom satisfies tight constraints.
    fn draw_uniformly(&mut self) -> Result<Option<Configuration>, Mistake> {
        if let Some(listed) = &self.listed {
            return Ok(self.random.choice(listed).cloned());
        }
        let parameters = self.space.parameters.iter();
        let values = parameters.map(|each| each.values[self.random.usize(..each.values.len())]);
        let drawn = Configuration(values.collect());
        Ok(self.space.allows(&drawn)?.then_some(drawn))
    }
}
