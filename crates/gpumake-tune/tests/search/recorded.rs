//! The strategies, on the times of the example's GEMM on an NVIDIA H100.
//!
//! The benchmark's suite `tuner` writes `gemm-times.csv`. To see the figures, add `--nocapture`.

use std::collections::{BTreeSet, HashMap, HashSet};

use gpumake_project::tuning::{Configuration, Parameter, Space};
use gpumake_tune::Strategy;

use crate::simulation::{best_times, space};

const SEEDS: u64 = 101;
const NEAR: f64 = 1.05;

/// Those of the suite.
const CONSTRAINTS: [&str; 4] = [
    "TILE_N % (THREAD_N * LANES) == 0",
    "TILE_M * TILE_N <= 512 * THREAD_M * THREAD_N",
    "TILE_K * THREAD_M * THREAD_N % (TILE_M * VECTOR) == 0",
    "TILE_K * THREAD_M * THREAD_N % (TILE_N * VECTOR) == 0",
];

/// The space, and the time of each of its configurations.
fn recording() -> (Space, HashMap<Configuration, f64>) {
    let lines = include_str!("gemm-times.csv").lines();
    let mut rows = lines.map(|line| line.rsplit_once(',').unwrap());
    let (names, _) = rows.next().unwrap();
    let times = HashMap::<_, _>::from_iter(rows.map(|(values, time)| {
        let values = values.split(',').map(|value| value.parse().unwrap());
        (Configuration(values.collect()), time.parse().unwrap())
    }));
    let parameter = |(index, name): (usize, &str)| Parameter {
        name: name.to_owned(),
        values: Vec::from_iter(BTreeSet::from_iter(times.keys().map(|each| each.0[index]))),
        words: Vec::new(),
    };
    let space = space(
        names.split(',').enumerate().map(parameter).collect(),
        &CONSTRAINTS,
    );
    let listed: HashSet<_> = space.walk().map(Result::unwrap).collect();
    assert_eq!(listed, times.keys().cloned().collect());
    (space, times)
}

#[test]
fn in_a_tenth_of_the_space_the_default_search_comes_within_five_percent_and_beats_chance() {
    let (space, times) = recording();
    let (budget, optimum) = (
        times.len() / 10,
        times.values().copied().fold(f64::INFINITY, f64::min),
    );
    let [guided, random] = [Strategy::default(), Strategy::Random].map(|strategy| {
        let found = best_times(&space, strategy, SEEDS, budget, |each| Some(times[each]));
        let [median, ninth_decile] =
            [5, 9].map(|tenths| found[found.len() * tenths / 10] / optimum);
        println!(
            "{strategy}: median {median:.3} of the optimum's time, ninth decile {ninth_decile:.3}"
        );
        let near = found.partition_point(|time| time / optimum <= NEAR);
        println!("{strategy}: {near} of {SEEDS} seeds come within 5%");
        (median, ninth_decile)
    });
    assert!(guided.0 <= NEAR, "{guided:?}");
    assert!(
        guided.0 < random.0 && guided.1 < random.1,
        "{guided:?} {random:?}"
    );
}
