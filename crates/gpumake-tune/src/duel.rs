//! Judges whether a search's winner is really faster than the one on record.
//!
//! The fastest of many finalists owes part of its lead to luck. So the two are timed afresh, in
//! turns, and the challenger must be faster both clearly and consistently.

use crate::statistics::median;

pub(crate) const ROUNDS: usize = 9;

/// Of two equal kernels, one wins this many rounds by chance once in fifty duels.
const WINS_NEEDED: usize = 8;

/// A smaller gain can come from where the code or the data happens to lie.
const SPEED_UP_NEEDED: f64 = 1.02;

/// The challenger's speed relative to the incumbent's, in each round.
#[derive(Default)]
pub(crate) struct Duel(Vec<f64>);

impl Duel {
    pub(crate) fn add_round(&mut self, challenger: f64, incumbent: f64) {
        // A coarse clock can give both a time of zero.
        self.0.push(if challenger == incumbent {
            1.0
        } else {
            incumbent / challenger
        });
    }

    pub(crate) fn speed_up(&self) -> f64 {
        median(&self.0).unwrap_or(1.0)
    }

    pub(crate) fn wins(&self) -> usize {
        self.0.iter().filter(|speed| **speed > 1.0).count()
    }

    pub(crate) fn is_convincing(&self) -> bool {
        self.wins() >= WINS_NEEDED && self.speed_up() >= SPEED_UP_NEEDED
    }
}
