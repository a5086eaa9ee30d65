//! The strategies, on times that a formula gives.

use std::collections::HashSet;

use gpumake_project::tuning::{Configuration, Parameter, Space};
use gpumake_tune::Strategy;

use crate::simulation::{best_times, replay, space};

const STRATEGIES: [Strategy; 3] = [Strategy::Guided, Strategy::Random, Strategy::Exhaustive];

/// `count` parameters, from `P0` on, each from 0 to 9.
fn digits(count: usize, constraints: &[&str]) -> Space {
    let parameter = |number| Parameter {
        name: format!("P{number}"),
        values: (0..10).collect(),
        words: Vec::new(),
    };
    space((0..count).map(parameter).collect(), constraints)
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
    let [guided, random] = [Strategy::default(), Strategy::Random]
        .map(|strategy| best_times(&space, strategy, 9, 100, bowl)[4]);
    assert_eq!(guided, 1.0);
    assert!(random > guided);
}
