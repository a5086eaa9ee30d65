//! The default search: a model of the times so far picks the most promising of many candidates.
//!
//! The candidates are the neighbours of the best configurations, to refine them, and random ones,
//! to find other regions. A candidate is promising if the model expects it to be fast, or is
//! unsure of it.

use gpumake_project::manifest::Mistake;
use gpumake_project::tuning::Configuration;

use super::forest::Forest;
use super::{Observation, Search};

/// Random configurations come first, until there are this many times to learn from.
const OPENING: usize = 4;
/// The best configurations whose neighbours are candidates.
const LEADERS: usize = 3;
const RANDOM_CANDIDATES: usize = 64;
/// The most observations that a model learns from, which bounds the cost of a proposal.
const MEMORY: usize = 256;
/// How much doubt counts in a candidate's favour.
const OPTIMISM: f64 = 1.0;

/// How many proposals may wait for their times, when `known` have been measured.
pub(super) fn lookahead(known: usize) -> usize {
    (known / 5).max(OPENING)
}

pub(super) fn choose(search: &mut Search<'_>) -> Result<Option<Configuration>, Mistake> {
    let mut examples = examples(&search.observations);
    if examples.len() < OPENING || examples[0].1 == 0.0 {
        return search.sampler.draw(&search.proposed);
    }
    let random = &mut search.sampler.random;
    if examples.len() > MEMORY {
        random.shuffle(&mut examples[MEMORY / 2..]);
        examples.truncate(MEMORY);
    }
    let forest = Forest::grow(&examples, random);
    let leaders: Vec<_> = examples
        .iter()
        .take(LEADERS)
        .map(|(leader, _)| (*leader).clone())
        .collect();
    let scored = candidates(search, &leaders)?.into_iter().map(|candidate| {
        let (expected, doubt) = forest.predict(&candidate);
        (expected + OPTIMISM * doubt, candidate)
    });
    let best = scored.max_by(|left, right| left.0.total_cmp(&right.0));
    Ok(best.map(|(_, candidate)| candidate))
}

/// Each configuration with its merit, the best first. Merit is the square of the speed relative
/// to the best, so that the model spends itself on the fast ones; a failure has none.
fn examples(observations: &[Observation]) -> Vec<(&Configuration, f64)> {
    let times = observations.iter().filter_map(|(_, time)| *time);
    let best = times.fold(f64::INFINITY, f64::min);
    let merit = |time: f64| {
        if time > best {
            (best / time).powi(2)
        } else {
            1.0
        }
    };
    let mut examples: Vec<_> = (observations.iter())
        .map(|(configuration, time)| (configuration, time.map_or(0.0, merit)))
        .collect();
    examples.sort_by(|left, right| right.1.total_cmp(&left.1));
    examples
}

fn candidates(
    search: &mut Search<'_>,
    leaders: &[Configuration],
) -> Result<Vec<Configuration>, Mistake> {
    let mut candidates = Vec::new();
    for leader in leaders {
        for neighbour in neighbours(search, leader) {
            if !search.proposed.contains(&neighbour) && search.space.allows(&neighbour)? {
                candidates.push(neighbour);
            }
        }
    }
    for _ in 0..RANDOM_CANDIDATES {
        let Some(drawn) = search.sampler.draw(&search.proposed)? else {
            break;
        };
        candidates.push(drawn);
    }
    Ok(candidates)
}

/// What differs from `centre` in one parameter, and some that differ in two: constraints often
/// tie parameters together, so that neither can move alone.
fn neighbours(search: &mut Search<'_>, centre: &Configuration) -> Vec<Configuration> {
    let (parameters, random) = (search.space.parameters(), &mut search.sampler.random);
    let mut neighbours = Vec::new();
    for (index, parameter) in parameters.iter().enumerate() {
        for value in parameter
            .values
            .iter()
            .filter(|value| **value != centre.0[index])
        {
            let mut neighbour = centre.clone();
            neighbour.0[index] = *value;
            neighbours.push(neighbour.clone());
            let other = random.usize(..parameters.len());
            let values = &parameters[other].values;
            neighbour.0[other] = values[random.usize(..values.len())];
            neighbours.push(neighbour);
        }
    }
    neighbours
}
