//! The command-line choices that shape a tuning run.

use crate::{Budget, Selector, Strategy};

/// The budget where the user gives none, unless the search is exhaustive.
const DEFAULT_BUDGET: Budget = Budget::Evaluations(100);

/// The user's choices for a run.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The device. With `None`, each kernel runs on the first device of its language.
    pub device: Option<Selector>,
    /// The budget for each problem. With `None`, an exhaustive search covers the whole space.
    pub budget: Option<Budget>,
    /// How to search.
    pub strategy: Strategy,
    /// Decides the search's random choices.
    pub seed: u64,
    /// Whether to forget the trials of earlier runs.
    pub afresh: bool,
    /// Whether a result replaces the one on record even if it is not convincingly faster.
    pub force: bool,
}

impl Settings {
    pub(crate) fn budget(&self) -> Option<Budget> {
        self.budget
            .or((self.strategy != Strategy::Exhaustive).then_some(DEFAULT_BUDGET))
    }
}
