//! The search of one problem: proposals compile on threads, and are measured in their order.
//!
//! A run resumes by proposing the configurations in its journal again. Their code comes from the
//! cache, and a candidate whose code is unchanged takes its recorded result without running.

use std::collections::{HashSet, VecDeque};
use std::thread;
use std::time::Instant;

use gpumake_project::tuning::{Configuration, Problem};

use crate::benchmarker::{Benchmarker, Repeats};
use crate::budget::RunningBudget;
use crate::compile::{Candidate, Compiler};
use crate::device::Program;
use crate::journal::Journal;
use crate::prelude::Prelude;
use crate::threads::join;
use crate::{Error, Event, Progress, Search, Trial};

pub(crate) struct Session<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) compiler: &'a Compiler<'a>,
    pub(crate) benchmarker: &'a mut Benchmarker,
    pub(crate) journal: Journal,
    notify: &'a dyn Fn(Event<'_>),
    /// In the order that they were proposed.
    pub(crate) trials: Vec<(Configuration, Trial)>,
    /// How many trials took their result from an earlier run.
    pub(crate) resumed: usize,
    /// The configurations of earlier runs.
    earlier: HashSet<Configuration>,
    /// The fastest trial's time and its index in `trials`.
    best: Option<(f64, usize)>,
}

/// A configuration that has been through the compiler.
struct Compiled {
    configuration: Configuration,
    candidate: Candidate,
    seconds: f64,
}

impl Compiled {
    /// A candidate that fails with a short `prelude` is compiled again with the full one.
    fn new(
        compiler: &Compiler<'_>,
        configuration: Configuration,
        prelude: Prelude,
    ) -> Result<Self, Error> {
        let began = Instant::now();
        let candidate = match compiler.compile(&configuration, prelude)? {
            Err(_) if prelude != Prelude::Full => {
                compiler.compile(&configuration, Prelude::Full)?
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

impl<'a> Session<'a> {
    pub(crate) fn new(
        compiler: &'a Compiler<'a>,
        benchmarker: &'a mut Benchmarker,
        journal: Journal,
        notify: &'a dyn Fn(Event<'_>),
    ) -> Self {
        let problem = compiler.problem;
        let earlier = journal
            .earlier
            .iter()
            .filter_map(|values| problem.space.find(values))
            .collect();
        Self {
            problem,
            compiler,
            benchmarker,
            journal,
            notify,
            trials: Vec::new(),
            resumed: 0,
            earlier,
            best: None,
        }
    }

    /// Evaluates proposals until the budget or the space is used up.
    pub(crate) fn search(
        &mut self,
        search: &mut Search<'_>,
        running_budget: RunningBudget,
        prelude: Prelude,
    ) -> Result<(), Error> {
        let compiler = self.compiler;
        let cores = compiler.engine.parallelism().get();
        let bounds = [
            running_budget.evaluations(),
            search.listed().map(<[_]>::len),
        ];
        let planned = bounds.into_iter().flatten().min();
        thread::scope(|scope| {
            let mut pending = VecDeque::new();
            loop {
                while search.has_room(cores, running_budget.budget)
                    && running_budget.allows_more(self.trials.len() + pending.len())
                    && let Some(proposal) = search.propose()?
                {
                    pending
                        .push_back(scope.spawn(move || Compiled::new(compiler, proposal, prelude)));
                }
                if pending.is_empty() {
                    return Ok(());
                }
                // The device starts while the first candidates compile, since both take about as
                // long.
                self.benchmarker.make_ready()?;
                let awaited = if compiler.disturbs_timing() {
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
        let (configuration, candidate) = (compiled.configuration, compiled.candidate);
        let parameters = self.problem.space.describe(&configuration);
        let fingerprint = candidate.as_ref().ok().map(Program::fingerprint);
        let known = fingerprint
            .as_ref()
            .and_then(|print| self.journal.measured(print))
            .cloned();
        let is_old =
            (known.is_some() || candidate.is_err()) && self.earlier.contains(&configuration);
        let (result, same_as) = match (known, candidate) {
            (Some(known), _) => (
                known.result,
                Some(known.parameters).filter(|other| *other != parameters),
            ),
            (None, Ok(program)) => {
                let best = self.best.map(|(time, _)| time);
                let result = self.benchmarker.measure(program, Repeats::Adaptive(best))?;
                (result, None)
            }
            (None, Err(result)) => (result, None),
        };
        let trial = Trial {
            parameters,
            fingerprint,
            same_as,
            compile_seconds: compiled.seconds,
            result,
        };
        if is_old {
            self.resumed += 1;
        } else {
            self.journal.append(&trial)?;
        }
        let time = trial.result.time();
        if let Some(time) = time.filter(|time| self.best.is_none_or(|(best, _)| *time < best)) {
            self.best = Some((time, self.trials.len()));
        }
        search.observe(configuration.clone(), time);
        self.trials.push((configuration, trial));
        Ok(())
    }

    fn report(&self, planned: Option<usize>) {
        if let Some((_, latest)) = self.trials.last() {
            (self.notify)(Event::Evaluated(Progress {
                done: self.trials.len(),
                planned,
                latest,
                best: self.best.map(|(_, index)| &self.trials[index].1),
            }));
        }
    }
}
