//! Draws configurations at random, from a space of any size.

use std::collections::HashSet;

use fastrand::Rng;
use gpumake_project::manifest::Mistake;
use gpumake_project::tuning::{Configuration, Space};

/// A space is listed if it has at most this many configurations, and they are found in this many
/// steps.
const LIST_LIMIT: usize = 10_000;
const LIST_PATIENCE: usize = 200_000;

/// Blind draws before constraints are allowed to steer, and the steps that steering may take.
const BLIND_DRAWS: usize = 100;
const STEERED_DRAWS: usize = 20;
const STEERING_PATIENCE: usize = 20_000;

pub(super) struct Sampler<'a> {
    space: &'a Space,
    pub(super) random: Rng,
    listed: Option<Vec<Configuration>>,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(space: &'a Space, seed: u64) -> Result<Self, Mistake> {
        let mut walk = space.walk().within(LIST_PATIENCE);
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

    pub(super) fn listed(&self) -> Option<&[Configuration]> {
        self.listed.as_deref()
    }

    /// A configuration that is not `taken`, if chance finds one.
    pub(super) fn draw(
        &mut self,
        taken: &HashSet<Configuration>,
    ) -> Result<Option<Configuration>, Mistake> {
        for _ in 0..BLIND_DRAWS {
            if let Some(drawn) = self.draw_blindly()?.filter(|drawn| !taken.contains(drawn)) {
                return Ok(Some(drawn));
            }
        }
        for _ in 0..STEERED_DRAWS {
            let walk = self
                .space
                .walk_arranged(|values| self.random.shuffle(values));
            let is_new =
                |found: &Result<_, _>| !found.as_ref().is_ok_and(|found| taken.contains(found));
            if let Some(found) = walk.within(STEERING_PATIENCE).find(is_new) {
                return found.map(Some);
            }
        }
        Ok(None)
    }

    /// Gives every configuration the same chance, but in a tight space seldom finds one.
    fn draw_blindly(&mut self) -> Result<Option<Configuration>, Mistake> {
        if let Some(listed) = &self.listed {
            return Ok(self.random.choice(listed).cloned());
        }
        let parameters = self.space.parameters().iter();
        let values = parameters.map(|each| each.values[self.random.usize(..each.values.len())]);
        let drawn = Configuration(values.collect());
        Ok(self.space.allows(&drawn)?.then_some(drawn))
    }
}
