//! The search of one problem: proposals compile on threads, and are measured in their order.
//!
//! A run resumes by proposing again what its journal holds. Those candidates come from the cache,
//! and any whose code is still the same takes its old finding without running.

use std::collections::{HashSet, VecDeque};
use std::thread::{self, ScopedJoinHandle};
use std::time::Instant;

use gpumake_project::tuning::{Configuration, Problem};

use crate::compile::{Candidate, Compiler, fingerprint};
use crate::journal::Journal;
use crate::meter::{Effort, Meter};
use crate::{Budget, Error, Event, Progress, Search, Trial};

pub(crate) struct Session<'a, 'meter> {
    pub(crate) problem: &'a Problem,
    pub(crate) compiler: &'a Compiler<'a>,
    pub(crate) meter: &'a mut Meter<'meter>,
    pub(crate) journal: Journal,
    notify: &'a dyn Fn(Event<'_>),
    /// In the order that they were proposed.
    pub(crate) trials: Vec<(Configuration, Trial)>,
    /// How many trials took their finding from an earlier run.
    pub(crate) resumed: usize,
    /// The configurations of earlier runs.
    earlier: HashSet<Configuration>,
    /// The fastest trial's time and place.
    best: Option<(f64, usize)>,
}

/// A configuration that has been through the compiler.
pub(crate) struct Compiled {
    configuration: Configuration,
    pub(crate) candidate: Candidate,
    seconds: f64,
}

pub(crate) fn compile(
    compiler: &Compiler<'_>,
    problem: &Problem,
    configuration: Configuration,
) -> Result<Compiled, Error> {
    let began = Instant::now();
    let launch = compiler.kernel.launch(&problem.space, &configuration)?;
    let candidate = compiler.compile(&problem.space.describe(&configuration), launch)?;
    Ok(Compiled {
        configuration,
        candidate,
        seconds: began.elapsed().as_secs_f64(),
    })
}

pub(crate) fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl<'a, 'meter> Session<'a, 'meter> {
    pub(crate) fn new(
        problem: &'a Problem,
        compiler: &'a Compiler<'a>,
        meter: &'a mut Meter<'meter>,
        journal: Journal,
        notify: &'a dyn Fn(Event<'_>),
    ) -> Self {
        let earlier = journal
            .earlier()
            .iter()
            .filter_map(|values| problem.space.find(values))
            .collect();
        Self {
            problem,
            compiler,
            meter,
            journal,
            notify,
            trials: Vec::new(),
            resumed: 0,
            earlier,
            best: None,
        }
    }

    /// Evaluates proposals until the budget or the space is used up. The first `owed` are made
    /// whatever the budget.
    pub(crate) fn search(
        &mut self,
        search: &mut Search<'_>,
        budget: Budget,
        owed: usize,
    ) -> Result<(), Error> {
        let (compiler, problem, began) = (self.compiler, self.problem, Instant::now());
        let cores = compiler.engine.parallelism().get();
        let (count, time) = match budget {
            Budget::Evaluations(count) => (
                Some(count.max(owed)).filter(|count| *count < usize::MAX),
                None,
            ),
            Budget::Time(time) => (None, Some(time)),
        };
        let planned = count
            .into_iter()
            .chain(search.listed().map(<[_]>::len))
            .min();
        let may_propose = |proposed: usize| {
            let is_within = count.is_none_or(|count| proposed < count)
                && time.is_none_or(|time| began.elapsed() < time);
            proposed < owed || is_within
        };
        thread::scope(|scope| {
            let mut pending = VecDeque::new();
            loop {
                while pending.len() < search.lookahead(cores, budget)
                    && may_propose(self.trials.len() + pending.len())
                {
                    let Some(configuration) = search.propose()? else {
                        break;
                    };
                    pending
                        .push_back(scope.spawn(move || compile(compiler, problem, configuration)));
                }
                if pending.is_empty() {
                    return Ok(());
                }
                // A processor is timed only while no compiler runs on it.
                let awaited = if compiler.device.is_processor() {
                    pending.len()
                } else {
                    1
                };
                for compiled in pending.drain(..awaited).map(join).collect::<Vec<_>>() {
                    self.evaluate(compiled?, search)?;
                    self.report(planned);
                }
            }
        })
    }

    fn evaluate(&mut self, compiled: Compiled, search: &mut Search<'_>) -> Result<(), Error> {
        let Compiled {
            configuration,
            candidate,
            seconds,
        } = compiled;
        let parameters = self.problem.space.describe(&configuration);
        let fingerprint = candidate.as_ref().ok().map(fingerprint);
        let known = fingerprint
            .as_ref()
            .and_then(|print| self.journal.measured(print))
            .cloned();
        let is_old =
            (known.is_some() || candidate.is_err()) && self.earlier.contains(&configuration);
        let (finding, same_as) = match (known, candidate) {
            (Some(known), _) => (
                known.finding,
                Some(known.parameters).filter(|other| *other != parameters),
            ),
            (None, Ok(program)) => {
                let best = self.best.map(|(time, _)| time);
                (self.meter.measure(program, Effort::Screen(best))?, None)
            }
            (None, Err(finding)) => (finding, None),
        };
        let trial = Trial {
            parameters,
            fingerprint,
            same_as,
            compile_seconds: seconds,
            finding,
        };
        if is_old {
            self.resumed += 1;
        } else {
            self.journal.append(&trial)?;
        }
        let time = trial.finding.time();
        if let Some(time) = time.filter(|time| self.best.is_none_or(|(best, _)| *time < best)) {
            self.best = Some((time, self.trials.len()));
        }
        search.observe(configuration.clone(), time);
        self.trials.push((configuration, trial));
        Ok(())
    }

    fn report(&self, planned: Option<usize>) {
        if let Some((_, latest)) = self.trials.last() {
            let (done, best) = (
                self.trials.len(),
                self.best.map(|(_, index)| &self.trials[index].1),
            );
            (self.notify)(Event::Evaluated(Progress {
                done,
                planned,
                latest,
                best,
            }));
        }
    }
}
