//! The default search: a model of the times so far picks the most promising of many candidates.
//!
//! The candidates are the neighbours of the best configurations, to refine them, and random ones,
//! to find other regions. A candidate is promising if the model expects it to be fast, or is
//! unsure of it.

use std::collections::HashSet;

use gpumake_project::manifest::Mistake;
use gpumake_project::tuning::Configuration;

use super::forest::Forest;
use super::sampler::Sampler;

/// The search is random until it has this many samples to learn from.
const INITIAL_SAMPLES: usize = 4;
/// How many of the best configurations contribute their neighbours as candidates.
const LEADERS: usize = 3;
const RANDOM_CANDIDATES: usize = 64;
/// The most samples that a model learns from, which bounds the cost of a proposal.
const MAX_EXAMPLES: usize = 256;
/// The weight of the model's uncertainty in a candidate's upper confidence bound.
const EXPLORATION: f64 = 1.0;

/// A configuration, with its microseconds if it gave the right answer.
pub(super) type Sample = (Configuration, Option<f64>);

/// How many proposals may be pending once `known` have been measured.
pub(super) fn lookahead(known: usize) -> usize {
    (known / 5).max(INITIAL_SAMPLES)
}

pub(super) fn choose(
    samples: &[Sample],
    sampler: &mut Sampler<'_>,
    proposed: &HashSet<Configuration>,
) -> Result<Option<Configuration>, Mistake> {
    let mut examples = examples(samples);
    if examples.len() < INITIAL_SAMPLES || examples[0].1 == 0.0 {
        return sampler.draw(proposed);
    }
    let random = &mut sampler.random;
    if examples.len() > MAX_EXAMPLES {
        random.shuffle(&mut examples[MAX_EXAMPLES / 2..]);
        examples.truncate(MAX_EXAMPLES);
    }
    let forest = Forest::grow(&examples, random);
    let scored = candidates(sampler, proposed, &examples[..LEADERS])?
        .into_iter()
        .map(|candidate| {
            let (expected, deviation) = forest.predict(&candidate);
            (expected + EXPLORATION * deviation, candidate)
        });
    let best = scored.max_by(|left, right| left.0.total_cmp(&right.0));
    Ok(best.map(|(_, candidate)| candidate))
}

/// Each configuration with its score, best first. The score is the square of the speed relative to
/// the best, so that the model fits the fast configurations most closely. A failure scores 0.
fn examples(samples: &[Sample]) -> Vec<(&Configuration, f64)> {
    let times = samples.iter().filter_map(|(_, time)| *time);
    let best = times.fold(f64::INFINITY, f64::min);
    let score = |time: f64| (best / time).min(1.0).powi(2);
    let mut examples: Vec<_> = (samples.iter())
        .map(|(configuration, time)| (configuration, time.map_or(0.0, score)))
        .collect();
    examples.sort_by(|left, right| right.1.total_cmp(&left.1));
    examples
}

fn candidates(
    sampler: &mut Sampler<'_>,
    proposed: &HashSet<Configuration>,
    leaders: &[(&Configuration, f64)],
) -> Result<Vec<Configuration>, Mistake> {
    let mut candidates = Vec::new();
    for (leader, _) in leaders {
        for neighbour in neighbours(sampler, leader) {
            if !proposed.contains(&neighbour) && sampler.space.allows(&neighbour)? {
                candidates.push(neighbour);
            }
        }
    }
    for _ in 0..RANDOM_CANDIDATES {
        let Some(drawn) = sampler.draw(proposed)? else {
            break;
        };
        candidates.push(drawn);
    }
    Ok(candidates)
}

/// Every configuration that differs from `centre` in one parameter, and some that differ in two,
/// because constraints often keep a parameter from changing alone.
fn neighbours(sampler: &mut Sampler<'_>, centre: &Configuration) -> Vec<Configuration> {
    let (parameters, random) = (&sampler.space.parameters, &mut sampler.random);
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
