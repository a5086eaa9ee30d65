//! The search of one problem: proposals compile on threads, and are measured in their order.
//!
//! A run resumes by proposing again what its journal holds. Those candidates come from the cache,
//! and any whose code is still the same takes its old finding without running.

use std::collections::{HashSet, VecDeque};
use std::thread;
use std::time::Instant;

use gpumake_project::tuning::{Configuration, Problem};

use crate::budget::Allowance;
use crate::compile::{Candidate, Compiler};
use crate::device::Program;
use crate::journal::Journal;
use crate::meter::{Effort, Meter};
use crate::prelude::Prelude;
use crate::threads::join;
use crate::{Error, Event, Progress, Search, Trial};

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
struct Compiled {
    configuration: Configuration,
    candidate: Candidate,
    seconds: f64,
}

impl Compiled {
    /// What fails with a short `prelude` is given the whole one.
    fn new(
        compiler: &Compiler<'_>,
        configuration: Configuration,
        prelude: Prelude,
    ) -> Result<Self, Error> {
        let began = Instant::now();
        let candidate = match compiler.compile(&configuration, prelude)? {
            Err(_) if prelude != Prelude::Whole => {
                compiler.compile(&configuration, Prelude::Whole)?
            }
            candidate => candidate,
        };
        Ok(Self {
            configuration,
            candidate,
            seconds: began.elapsed().as_secs_f64(),
        })
    }
}

impl<'a, 'meter> Session<'a, 'meter> {
    pub(crate) fn new(
        compiler: &'a Compiler<'a>,
        meter: &'a mut Meter<'meter>,
        journal: Journal,
        notify: &'a dyn Fn(Event<'_>),
    ) -> Self {
        let problem = compiler.problem;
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

    /// Evaluates proposals until the allowance or the space is used up.
    pub(crate) fn search(
        &mut self,
        search: &mut Search<'_>,
        allowance: Allowance,
        prelude: Prelude,
    ) -> Result<(), Error> {
        let compiler = self.compiler;
        let cores = compiler.engine.parallelism().get();
        let bounds = [allowance.evaluations(), search.listed().map(<[_]>::len)];
        let planned = bounds.into_iter().flatten().min();
        thread::scope(|scope| {
            let mut pending = VecDeque::new();
            loop {
                while search.has_room(cores, allowance.budget)
                    && allowance.allows_more(self.trials.len() + pending.len())
                    && let Some(proposal) = search.propose()?
                {
                    pending
                        .push_back(scope.spawn(move || Compiled::new(compiler, proposal, prelude)));
                }
                if pending.is_empty() {
                    return Ok(());
                }
                // A device takes about as long to start as the first candidates take to compile.
                self.meter.make_ready()?;
                // A processor is timed only while no compiler runs on it.
                let awaited = if compiler.device.is_cpu() {
                    pending.len()
                } else {
                    1
                };
                for compiled in Vec::from_iter(pending.drain(..awaited).map(join)) {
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
        let fingerprint = candidate.as_ref().ok().map(Program::fingerprint);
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
