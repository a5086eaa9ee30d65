//! Chooses which configuration to try next.
//!
//! A search knows nothing of devices: it proposes configurations and is told their times. Several
//! proposals may be pending at once, so that compiling runs ahead of measuring.

mod forest;
mod guided;
mod sampler;

use std::collections::{HashSet, VecDeque};
use std::fmt;
use std::str::FromStr;

use gpumake_project::manifest::Mistake;
use gpumake_project::tuning::{Configuration, Space, Walk};

use guided::Sample;
use sampler::Sampler;

use crate::Budget;

/// A way to search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Learns from the times so far which configurations are promising.
    #[default]
    Guided,
    /// Draws configurations at random.
    Random,
    /// Takes every configuration in turn.
    Exhaustive,
}

impl FromStr for Strategy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::Guided, Self::Random, Self::Exhaustive].into_iter();
        all.find(|strategy| strategy.to_string().eq_ignore_ascii_case(text))
            .ok_or("expected guided, random or exhaustive")
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Guided => "guided",
            Self::Random => "random",
            Self::Exhaustive => "exhaustive",
        })
    }
}

/// One search of a space. It never proposes a configuration twice.
pub struct Search<'a> {
    strategy: Strategy,
    sampler: Sampler<'a>,
    walk: Walk<'a>,
    first: VecDeque<Configuration>,
    proposed: HashSet<Configuration>,
    samples: Vec<Sample>,
}

impl<'a> Search<'a> {
    /// A search whose random choices `seed` decides.
    pub fn new(space: &'a Space, strategy: Strategy, seed: u64) -> Result<Self, Mistake> {
        Ok(Self {
            strategy,
            sampler: Sampler::new(space, seed)?,
            walk: space.walk(),
            first: VecDeque::new(),
            proposed: HashSet::new(),
            samples: Vec::new(),
        })
    }

    /// Queues configurations ahead of the strategy's own choices, and returns the queue's length.
    pub fn begin_with(&mut self, mut configurations: Vec<Configuration>) -> usize {
        let mut waiting: HashSet<_> = self.first.iter().cloned().collect();
        configurations.retain(|each| waiting.insert(each.clone()));
        self.first.extend(configurations);
        self.first.len()
    }

    /// Every configuration of the space, if it is small enough to list.
    pub fn listed(&self) -> Option<&[Configuration]> {
        self.sampler.listed.as_deref()
    }

    /// Whether another proposal may be pending, given `cores` to compile them.
    ///
    /// A proposal cannot learn from those that are still pending, so a guided search with a budget
    /// of evaluations keeps few pending. With a time budget, an idle core is the greater waste.
    pub fn has_room(&self, cores: usize, budget: Option<Budget>) -> bool {
        let known = self.samples.len();
        let lookahead = match (self.strategy, budget) {
            (Strategy::Guided, Some(Budget::Time(_))) => cores + 1,
            (Strategy::Guided, _) if self.first.is_empty() => {
                guided::lookahead(known).min(cores + 1)
            }
            _ => 2 * cores,
        };
        self.proposed.len() < known + lookahead
    }

    /// The next configuration to try, unless all have been proposed.
    pub fn propose(&mut self) -> Result<Option<Configuration>, Mistake> {
        while let Some(configuration) = self.choose()? {
            if self.proposed.insert(configuration.clone()) {
                return Ok(Some(configuration));
            }
        }
        Ok(None)
    }

    /// Tells the search a proposal's time; `None` if it failed.
    pub fn observe(&mut self, configuration: Configuration, microseconds: Option<f64>) {
        self.samples.push((configuration, microseconds));
    }

    fn choose(&mut self) -> Result<Option<Configuration>, Mistake> {
        let chosen = match (self.first.pop_front(), self.strategy) {
            (Some(first), _) => Some(first),
            (None, Strategy::Guided) => {
                guided::choose(&self.samples, &mut self.sampler, &self.proposed)?
            }
            (None, Strategy::Random) => self.sampler.draw(&self.proposed)?,
            (None, Strategy::Exhaustive) => None,
        };
        // Once random draws find nothing new, enumeration finds the remaining configurations.
        chosen.map(Ok).or_else(|| self.walk.next()).transpose()
    }
}
