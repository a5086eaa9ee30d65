//! The strategies, on times that a formula gives.

use std::collections::{HashSet, VecDeque};

use gpumake_project::manifest::Text;
use gpumake_project::tuning::{Configuration, Parameter, Space, Values};
use gpumake_tune::{Budget, Search, Strategy};

const STRATEGIES: [Strategy; 3] = [Strategy::Guided, Strategy::Random, Strategy::Exhaustive];

/// With more cores, more is proposed before any time is known.
const CORES: usize = 16;

fn space(parameters: Vec<Parameter>, constraints: &[&str]) -> Space {
    let text = |constraint: &&str| Text::default().with((*constraint).to_owned());
    Space::new(
        parameters,
        &Values::default(),
        &Vec::from_iter(constraints.iter().map(text)),
    )
    .unwrap()
}

/// `count` parameters, from `P0` on, each from 0 to 9.
fn digits(count: usize, constraints: &[&str]) -> Space {
    let parameter = |number| Parameter {
        name: format!("P{number}"),
        values: (0..10).collect(),
    };
    space((0..count).map(parameter).collect(), constraints)
}

/// What a search proposes within `budget`, hearing of times as late as the tuner tells them.
fn replay(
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
        let room = search
            .lookahead(CORES, Budget::Evaluations(budget))
            .min(budget - done.len());
        let proposals = std::iter::from_fn(|| search.propose().unwrap());
        pending.extend(proposals.take(room.saturating_sub(pending.len())));
        let Some(next) = pending.pop_front() else {
            return done;
        };
        search.observe(next.clone(), time(&next));
        done.push(next);
    }
}

/// Least where every parameter is 3; one corner fails.
fn bowl(configuration: &Configuration) -> Option<f64> {
    let distance: i64 = configuration.0.iter().map(|value| (value - 3).abs()).sum();
    (configuration.0[0] < 8).then_some(1.0 + distance as f64)
}

#[test]
fn every_strategy_visits_each_configuration_once_and_then_stops() {
    let space = digits(3, &["P0 + P1 == P2"]);
    let sums = (0..10)
        .flat_map(|sum| (0..=sum).map(move |part| Configuration(vec![part, sum - part, sum])));
    let expected: HashSet<_> = sums.collect();
    for strategy in STRATEGIES {
        let visited = replay(&space, strategy, 1, 1000, bowl);
        assert_eq!(visited.len(), expected.len(), "{strategy}");
        assert_eq!(HashSet::from_iter(visited), expected, "{strategy}");
    }
}

#[test]
fn a_billion_points_are_sampled_however_tight_the_constraints() {
    let tight = [
        "P0 == P1",
        "P2 == P3 + 1",
        "P4 * P5 == 12",
        "P6 + P7 + P8 == 2",
    ];
    for constraints in [&["P0 != P8"][..], &tight] {
        let space = digits(9, constraints);
        for strategy in STRATEGIES {
            let visited = replay(&space, strategy, 1, 40, bowl);
            assert_eq!(HashSet::<_>::from_iter(&visited).len(), 40);
            assert!(visited.iter().all(|each| space.allows(each).unwrap()));
        }
    }
}

#[test]
fn the_seed_decides_the_search() {
    let space = digits(9, &[]);
    for strategy in [Strategy::Guided, Strategy::Random] {
        let [first, again, other] = [1, 1, 2].map(|seed| replay(&space, strategy, seed, 20, bowl));
        assert_eq!(first, again);
        assert_ne!(first, other);
    }
}

#[test]
fn in_a_tenth_of_a_space_the_default_search_finds_the_optimum_and_beats_chance() {
    let space = digits(3, &[]);
    let [guided, random] = [Strategy::default(), Strategy::Random].map(|strategy| {
        let best = |seed| {
            let visited = replay(&space, strategy, seed, 100, bowl);
            visited
                .iter()
                .filter_map(bowl)
                .fold(f64::INFINITY, f64::min)
        };
        let mut found: Vec<_> = (0..9).map(best).collect();
        found.sort_by(f64::total_cmp);
        found[found.len() / 2]
    });
    assert_eq!(guided, 1.0);
    assert!(random > guided);
}
