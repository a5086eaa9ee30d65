//! Times the fastest configurations again, while nothing compiles.
//!
//! The lowest of many noisy times is probably too low. So the finalists run in turn for several
//! rounds, which spreads any drift in clock speed and temperature over all of them. Their outputs
//! are checked again in each round.

use gpumake_engine::parallel;
use gpumake_project::tuning::Timing;

use crate::Error;
use crate::benchmarker::Repeats;
use crate::compile::Candidate;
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

impl Session<'_> {
    /// The new times of the finalists and the default configuration, fastest first. If a finalist
    /// fails, the timing starts again without it.
    pub(crate) fn retime_finalists(&mut self) -> Result<Vec<Timing>, Error> {
        loop {
            let mut finalists = self.finalists()?;
            match self.run_rounds(&mut finalists)? {
                Some((index, result)) => self.disqualify(index, &result)?,
                None => return Ok(self.ranking(&finalists)),
            }
        }
    }

    fn finalists(&self) -> Result<Vec<Finalist>, Error> {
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

    /// Returns the trial index and the result of the first finalist that fails.
    fn run_rounds(
        &mut self,
        finalists: &mut [Finalist],
    ) -> Result<Option<(usize, TrialResult)>, Error> {
        for _ in 0..ROUNDS {
            for finalist in &mut *finalists {
                let result = match finalist.candidate.clone() {
                    Ok(program) => self
                        .benchmarker
                        .measure(program, Repeats::Fixed(finalist.runs))?,
                    Err(result) => result,
                };
                if !result.status.is_correct() {
                    return Ok(Some((finalist.index, result)));
                }
                finalist.times.extend(result.microseconds);
            }
        }
        Ok(None)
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

    fn ranking(&self, finalists: &[Finalist]) -> Vec<Timing> {
        let timing = |finalist: &Finalist| {
            let parameters = self.trials[finalist.index].1.parameters.clone();
            Some(Timing {
                microseconds: median(&finalist.times)?,
                parameters,
            })
        };
        let mut ranking: Vec<_> = finalists.iter().filter_map(timing).collect();
        ranking.sort_by(|left, right| left.microseconds.total_cmp(&right.microseconds));
        ranking
    }
}
