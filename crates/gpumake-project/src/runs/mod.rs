//! Runs tests, benchmarks and tasks. A failure of one does not stop the others.

mod case;
mod command;
mod junit;
mod outcome;
mod queue;
mod runner;
mod selection;
mod under;

use std::num::NonZeroUsize;

use gpumake_engine::parallel;
use gpumake_toolchain::gpu::{Driver, amd};

use case::Case;
pub use junit::JunitFile;
pub use outcome::{Listener, Outcome, Status};
use queue::Queue;
pub use selection::Selection;
pub use under::Under;

use crate::target::{Role, Run};
use crate::{Configured, Error, Goals};

/// Tests, benchmarks or tasks that can run once their programs are built.
pub struct Suite {
    role: Role,
    cases: Vec<Case>,
    /// For each GPU, the value of `CUDA_VISIBLE_DEVICES` that selects it.
    gpus: Vec<String>,
}

impl Configured<'_> {
    /// The chosen runs, and the goals that build their programs.
    pub fn suite(&self, selection: &Selection) -> Result<(Goals, Suite), Error> {
        let locate = |mistake| self.project.locate(mistake);
        let runs = selection.choose(&self.targets).map_err(locate)?;
        let case = |run: &&Run| {
            let mut invocation = run.invocation.clone().map_err(locate)?;
            invocation.timeout = selection.timeout.or(invocation.timeout);
            let command = self.command_of(run, &invocation).args(&selection.args);
            Ok(Case {
                name: run.name.value.clone(),
                program: self.run_under(selection.under.as_ref(), command)?,
                invocation,
            })
        };
        let cases = runs.iter().map(case).collect::<Result<Vec<_>, Error>>()?;
        let wants_gpus = cases.iter().any(|case| case.invocation.needs_gpu);
        let gpus = if wants_gpus { self.gpus() } else { Vec::new() };
        let goals = self.goals_of(runs.iter().flat_map(|run| run.needs()))?;
        let role = selection.role;
        Ok((goals, Suite { role, cases, gpus }))
    }

    fn gpus(&self) -> Vec<String> {
        let environment = &self.tools.environment;
        // HIP's runtime reads CUDA's variable too.
        let count = match (&self.toolset.cuda, &self.toolset.hip) {
            (None, Some(_)) => amd::gpus().len(),
            _ => Driver::probe(environment).map_or(0, |driver| driver.gpus.len()),
        };
        match environment.text("CUDA_VISIBLE_DEVICES") {
            Some(visible) => visible
                .split(',')
                .take(count)
                .map(|entry| entry.trim().to_owned())
                .collect(),
            None => (0..count).map(|index| index.to_string()).collect(),
        }
    }
}

impl Suite {
    /// Sets `HOME` for every run whose table does not.
    pub fn set_home(&mut self, home: &std::path::Path) {
        for case in &mut self.cases {
            (case.program.variables).insert(0, ("HOME".into(), home.into()));
        }
    }

    /// Runs them all: up to `jobs` tests at once, but benchmarks and tasks one at a time. Without
    /// `capture`, what they print goes straight to this process's output.
    pub fn run(&self, jobs: NonZeroUsize, capture: bool, listener: &dyn Listener) -> Vec<Outcome> {
        let workers = if self.role == Role::Test {
            jobs.get()
        } else {
            1
        };
        let queue = Queue::new(
            self.cases.iter().map(|case| case.invocation.needs_gpu),
            &self.gpus,
        );
        let mut outcomes = parallel::map(
            std::iter::from_fn(|| queue.take()),
            workers.min(self.cases.len()),
            |ticket| {
                let outcome = self.cases[ticket.index].run(ticket.gpu, capture, listener);
                listener.end(&outcome);
                (ticket.index, outcome)
            },
        );
        outcomes.sort_by_key(|(index, _)| *index);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
