//! Times the fastest configurations again, while nothing compiles.
//!
//! The best of many noisy times is likely a lucky one. So the finalists take turns over several
//! rounds, which spreads any drift of clocks and heat over them all, and each turn checks the
//! answer anew.

use std::thread;

use gpumake_project::tuning::{Configuration, Timing};

use crate::Error;
use crate::compile::Candidate;
use crate::meter::Effort;
use crate::prelude::Prelude;
use crate::session::Session;
use crate::statistics::median;
use crate::threads::join;
use crate::trial::Finding;

const FINALISTS: usize = 8;
const ROUNDS: usize = 3;

/// A finalist is at most this many times slower than the leader.
const WITHIN_REACH: f64 = 1.5;

/// A turn takes about this long, in no more and no fewer runs than these.
const TURN_MICROSECONDS: f64 = 20_000.0;
const TURN_RUNS: [f64; 2] = [3.0, 30.0];

struct Finalist {
    /// Its place among the session's trials.
    index: usize,
    candidate: Candidate,
    runs: u32,
    times: Vec<f64>,
}

impl Session<'_, '_> {
    /// The finalists and the default with their new times, the fastest first. If one fails, the
    /// finals are held again without it.
    pub(crate) fn finals(&mut self) -> Result<Vec<Timing>, Error> {
        loop {
            let mut finalists = self.finalists()?;
            match self.hold_rounds(&mut finalists)? {
                Some((index, finding)) => self.disqualify(index, &finding)?,
                None => return Ok(self.standings(&finalists)),
            }
        }
    }

    fn finalists(&self) -> Result<Vec<Finalist>, Error> {
        let trials = self.trials.iter().enumerate();
        let mut timed: Vec<_> = trials
            .filter_map(|(index, (_, trial))| Some((trial.finding.time()?, index)))
            .collect();
        timed.sort_by(|left, right| left.0.total_cmp(&right.0));
        let leader = timed.first().map_or(0.0, |(time, _)| *time);
        let mut fingerprints = std::collections::HashSet::new();
        timed.retain(|&(time, index)| {
            let (configuration, trial) = &self.trials[index];
            let qualifies = time <= WITHIN_REACH * leader && fingerprints.len() < FINALISTS;
            (qualifies && fingerprints.insert(&trial.fingerprint))
                || *configuration == self.problem.default
        });
        let compiler = self.compiler;
        let enter = |time: f64, index: usize, configuration: &Configuration| {
            Ok(Finalist {
                index,
                candidate: compiler.compile(configuration, Prelude::Whole)?,
                runs: (TURN_MICROSECONDS / time).clamp(TURN_RUNS[0], TURN_RUNS[1]) as u32,
                times: Vec::new(),
            })
        };
        let trials = &self.trials;
        thread::scope(|scope| {
            let spawn = |&(time, index)| scope.spawn(move || enter(time, index, &trials[index].0));
            timed
                .iter()
                .map(spawn)
                .collect::<Vec<_>>()
                .into_iter()
                .map(join)
                .collect()
        })
    }

    /// Gives the first finalist to fail, if one does.
    fn hold_rounds(
        &mut self,
        finalists: &mut [Finalist],
    ) -> Result<Option<(usize, Finding)>, Error> {
        for _ in 0..ROUNDS {
            for finalist in &mut *finalists {
                let finding = match finalist.candidate.clone() {
                    Ok(program) => self.meter.measure(program, Effort::Runs(finalist.runs))?,
                    Err(finding) => finding,
                };
                if !finding.status.is_right() {
                    return Ok(Some((finalist.index, finding)));
                }
                finalist.times.extend(finding.microseconds);
            }
        }
        Ok(None)
    }

    /// Gives `finding` to a trial, and to every other with the same code.
    fn disqualify(&mut self, index: usize, finding: &Finding) -> Result<(), Error> {
        let fingerprint = self.trials[index].1.fingerprint.clone();
        for (_, trial) in self
            .trials
            .iter_mut()
            .filter(|(_, trial)| trial.fingerprint == fingerprint)
        {
            trial.finding = finding.clone();
            self.journal.append(trial)?;
        }
        Ok(())
    }

    fn standings(&self, finalists: &[Finalist]) -> Vec<Timing> {
        let timing = |finalist: &Finalist| {
            let parameters = self.trials[finalist.index].1.parameters.clone();
            Some(Timing {
                microseconds: median(&finalist.times)?,
                parameters,
            })
        };
        let mut standings: Vec<_> = finalists.iter().filter_map(timing).collect();
        standings.sort_by(|left, right| left.microseconds.total_cmp(&right.microseconds));
        standings
    }
}
