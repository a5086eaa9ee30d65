//! Predicts a configuration's score with an ensemble of randomised regression trees.
//!
//! Trees suit tuning spaces: they need no scale for a parameter, follow cliffs such as a register
//! spill, and learn that parameters interact. The spread of their predictions measures the
//! uncertainty.

use fastrand::Rng;
use gpumake_project::tuning::Configuration;

use crate::statistics::{mean, variance};

const TREES: usize = 32;

/// How many random splits are compared at each branch.
const SPLITS: usize = 3;

type Example<'a> = (&'a Configuration, f64);

pub(super) struct Forest(Vec<Tree>);

enum Tree {
    Leaf(f64),
    /// The first subtree is for configurations that the split holds for.
    Branch(Split, Box<[Tree; 2]>),
}

/// Whether a parameter is at most some value.
#[derive(Clone, Copy)]
struct Split {
    parameter: usize,
    bound: i64,
}

impl Forest {
    /// Learns from `examples`, each a different configuration.
    pub(super) fn grow(examples: &[Example<'_>], random: &mut Rng) -> Self {
        Self((0..TREES).map(|_| Tree::grow(examples, random)).collect())
    }

    /// The predicted score, and its standard deviation across the trees.
    pub(super) fn predict(&self, configuration: &Configuration) -> (f64, f64) {
        let votes: Vec<_> = self
            .0
            .iter()
            .map(|tree| tree.predict(configuration))
            .collect();
        (mean(&votes), variance(&votes).sqrt())
    }
}

impl Tree {
    fn grow(examples: &[Example<'_>], random: &mut Rng) -> Self {
        let splits = (0..SPLITS).filter_map(|_| Split::random(examples, random));
        let scored = splits.map(|split| (split.gain(examples), split));
        let Some((_, split)) = scored.max_by(|left, right| left.0.total_cmp(&right.0)) else {
            return Self::Leaf(examples[0].1);
        };
        let (low, high): (Vec<_>, Vec<_>) =
            examples.iter().partition(|example| split.holds(example.0));
        Self::Branch(
            split,
            Box::new([Self::grow(&low, random), Self::grow(&high, random)]),
        )
    }

    fn predict(&self, configuration: &Configuration) -> f64 {
        match self {
            Self::Leaf(score) => *score,
            Self::Branch(split, sides) => {
                sides[usize::from(!split.holds(configuration))].predict(configuration)
            }
        }
    }
}

impl Split {
    /// A split that separates two random examples; `None` if there is only one example.
    fn random(examples: &[Example<'_>], random: &mut Rng) -> Option<Self> {
        let others = Some(examples.len() - 1).filter(|count| *count > 0)?;
        let first = random.usize(..=others);
        let second = (first + 1 + random.usize(..others)) % examples.len();
        let (first, second) = (&examples[first].0.0, &examples[second].0.0);
        let differing: Vec<_> = (0..first.len())
            .filter(|&index| first[index] != second[index])
            .collect();
        let parameter = random.choice(differing)?;
        let (first, second) = (first[parameter], second[parameter]);
        let bound = random.i64(first.min(second)..first.max(second));
        Some(Self { parameter, bound })
    }

    fn holds(self, configuration: &Configuration) -> bool {
        configuration.0[self.parameter] <= self.bound
    }

    /// The squared error that the split removes, plus a term that is the same for every split.
    fn gain(self, examples: &[Example<'_>]) -> f64 {
        let mut sides = [(0.0, 0.0); 2];
        for (configuration, score) in examples {
            let (sum, count) = &mut sides[usize::from(self.holds(configuration))];
            *sum += score;
            *count += 1.0;
        }
        sides.iter().map(|(sum, count)| sum * sum / count).sum()
    }
}
