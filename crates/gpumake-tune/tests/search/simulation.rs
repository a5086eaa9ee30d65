//! Drives a search as the tuner does, with times that come from no device.

use std::collections::VecDeque;

use gpumake_project::manifest::Text;
use gpumake_project::tuning::{Configuration, Parameter, Space, Values};
use gpumake_tune::{Budget, Search, Strategy};

/// With more cores, more is proposed before any time is known.
const CORES: usize = 16;

pub(crate) fn space(parameters: Vec<Parameter>, constraints: &[&str]) -> Space {
    let text = |constraint: &&str| Text::default().with((*constraint).to_owned());
    Space::new(
        parameters,
        &Values::default(),
        &Vec::from_iter(constraints.iter().map(text)),
    )
    .unwrap()
}

/// What a search proposes within `budget`, hearing of times as late as the tuner tells them.
pub(crate) fn replay(
    space: &Space,
    strategy: Strategy,
    seed: u64,
    budget: usize,
    time: impl Fn(&Configuration) -> Option<f64>,
) -> Vec<Configuration> {
    let mut search = Search::new(space, strategy, seed).unwrap();
    search.begin_with(vec![space.walk().next().unwrap().unwrap()]);
    let (mut pending, mut done) = (VecDeque::new(), Vec::new());
    loop {
        while search.has_room(CORES, Some(Budget::Evaluations(budget)))
            && done.len() + pending.len() < budget
            && let Some(proposal) = search.propose().unwrap()
        {
            pending.push_back(proposal);
        }
        let Some(next) = pending.pop_front() else {
            return done;
        };
        search.observe(next.clone(), time(&next));
        done.push(next);
    }
}

/// The best time that a search finds within `budget`, for each of `seeds`, the lowest first.
pub(crate) fn best_times(
    space: &Space,
    strategy: Strategy,
    seeds: u64,
    budget: usize,
    time: impl Fn(&Configuration) -> Option<f64> + Copy,
) -> Vec<f64> {
    let best = |seed| {
        let visited = replay(space, strategy, seed, budget, time);
        visited
            .iter()
            .filter_map(time)
            .fold(f64::INFINITY, f64::min)
    };
    let mut found = Vec::from_iter((0..seeds).map(best));
    found.sort_by(f64::total_cmp);
    found
}
