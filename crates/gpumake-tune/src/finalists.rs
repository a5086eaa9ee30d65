//! Times the fastest configurations again, while nothing compiles.
//!
//! The lowest of many noisy times is probably too low. So the finalists run in turn for several
//! rounds, which spreads any drift in clock speed and temperature over all of them. Their outputs
//! are checked again in each round. The winner on record is always among them, and a finalist that
//! beats it then meets it in a [`Duel`].

use gpumake_engine::parallel;
use gpumake_project::tuning::{Configuration, Timing};

use crate::Error;
use crate::benchmarker::Repeats;
use crate::compile::Candidate;
use crate::device::Program;
use crate::duel::{self, Duel};
use crate::prelude::Prelude;
use crate::session::Session;
use crate::statistics::median;
use crate::trial::TrialResult;

const FINALISTS: usize = 8;
const ROUNDS: usize = 3;

/// A finalist is at most this many times slower than the fastest trial.
const MAX_SLOWDOWN: f64 = 1.5;

/// In each round a finalist runs for about this long, within these bounds on the number of runs.
const TURN_MICROSECONDS: f64 = 20_000.0;
const TURN_RUNS: [f64; 2] = [3.0, 30.0];

struct Finalist {
    /// An index into the session's trials.
    index: usize,
    candidate: Candidate,
    runs: u32,
    times: Vec<f64>,
}

impl Finalist {
    fn time(&self) -> f64 {
        median(&self.times).unwrap_or(f64::INFINITY)
    }

    fn fingerprint(&self) -> Option<String> {
        self.candidate.as_ref().ok().map(Program::fingerprint)
    }
}

/// What timing the finalists gave.
pub(crate) struct Ranking {
    /// The fastest first.
    pub(crate) finalists: Vec<Timing>,
    /// Set if the fastest has other code than the incumbent, and both work.
    pub(crate) duel: Option<Duel>,
}

/// Why timing stopped early.
enum Interruption {
    /// The finalist of the trial with this index has failed.
    Failure(usize, TrialResult),
    Error(Error),
}

impl Session<'_> {
    /// The new times of the finalists, the default configuration and the `incumbent`. If a finalist
    /// fails, the timing starts again without it.
    pub(crate) fn retime_finalists(
        &mut self,
        incumbent: Option<&Configuration>,
    ) -> Result<Ranking, Error> {
        loop {
            let finalists = self.finalists(incumbent)?;
            match self.rank(finalists, incumbent) {
                Ok(ranking) => return Ok(ranking),
                Err(Interruption::Failure(index, result)) => self.disqualify(index, &result)?,
                Err(Interruption::Error(error)) => return Err(error),
            }
        }
    }

    fn finalists(&self, incumbent: Option<&Configuration>) -> Result<Vec<Finalist>, Error> {
        let trials = self.trials.iter().enumerate();
        let mut timed: Vec<_> = trials
            .filter_map(|(index, (_, trial))| Some((trial.result.time()?, index)))
            .collect();
        timed.sort_by(|left, right| left.0.total_cmp(&right.0));
        let leader = timed.first().map_or(0.0, |(time, _)| *time);
        let mut fingerprints = std::collections::HashSet::new();
        timed.retain(|&(time, index)| {
            let (configuration, trial) = &self.trials[index];
            let qualifies = time <= MAX_SLOWDOWN * leader && fingerprints.len() < FINALISTS;
            (qualifies && fingerprints.insert(&trial.fingerprint))
                || *configuration == self.problem.default
                || Some(configuration) == incumbent
        });
        let (compiler, trials) = (self.compiler, &self.trials);
        let enter = |&(time, index): &(f64, usize)| {
            Ok(Finalist {
                index,
                candidate: compiler.compile(&trials[index].0, Prelude::Full)?,
                runs: (TURN_MICROSECONDS / time).clamp(TURN_RUNS[0], TURN_RUNS[1]) as u32,
                times: Vec::new(),
            })
        };
        let entered = parallel::map(timed.iter(), timed.len(), enter);
        entered.into_iter().collect()
    }

    fn rank(
        &mut self,
        mut finalists: Vec<Finalist>,
        incumbent: Option<&Configuration>,
    ) -> Result<Ranking, Interruption> {
        for _ in 0..ROUNDS {
            for finalist in &mut finalists {
                let result = self.take_turn(finalist)?;
                finalist.times.extend(result.microseconds);
            }
        }
        finalists.sort_by(|left, right| left.time().total_cmp(&right.time()));
        let incumbent =
            (finalists.iter()).find(|each| Some(&self.trials[each.index].0) == incumbent);
        let rivals = finalists.first().zip(incumbent);
        let rivals = rivals.filter(|(one, other)| one.fingerprint() != other.fingerprint());
        let duel = rivals
            .map(|(challenger, incumbent)| self.duel(challenger, incumbent))
            .transpose()?;
        let timing = |finalist: &Finalist| Timing {
            microseconds: finalist.time(),
            parameters: self.trials[finalist.index].1.parameters.clone(),
        };
        let finalists = finalists.iter().map(timing).collect();
        Ok(Ranking { finalists, duel })
    }

    /// Each goes first in every other round, so that a drift favours neither.
    fn duel(&mut self, challenger: &Finalist, incumbent: &Finalist) -> Result<Duel, Interruption> {
        let mut duel = Duel::default();
        for round in 0..duel::ROUNDS {
            let mut times = [0.0; 2];
            for side in [round % 2, 1 - round % 2] {
                let result = self.take_turn([challenger, incumbent][side])?;
                times[side] = result.time().unwrap_or_default();
            }
            duel.add_round(times[0], times[1]);
        }
        Ok(duel)
    }

    fn take_turn(&mut self, finalist: &Finalist) -> Result<TrialResult, Interruption> {
        let result = match finalist.candidate.clone() {
            Ok(program) => (self
                .benchmarker
                .measure(program, Repeats::Fixed(finalist.runs)))
            .map_err(Interruption::Error)?,
            Err(result) => result,
        };
        if result.status.is_correct() {
            Ok(result)
        } else {
            Err(Interruption::Failure(finalist.index, result))
        }
    }

    /// Records a failure for a trial, and for every other trial with the same fingerprint.
    fn disqualify(&mut self, index: usize, result: &TrialResult) -> Result<(), Error> {
        let fingerprint = self.trials[index].1.fingerprint.clone();
        for (_, trial) in &mut self.trials {
            if trial.fingerprint == fingerprint {
                trial.result = result.clone();
                self.journal.append(trial)?;
            }
        }
        Ok(())
    }
}
