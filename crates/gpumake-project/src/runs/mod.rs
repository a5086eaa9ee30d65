//! Runs tests, benchmarks and tasks. A failure of one does not stop the others.

mod case;
mod junit;
mod outcome;
mod queue;

use std::collections::HashSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::time::Duration;

use gpumake_engine::{Command, parallel};
use gpumake_toolchain::gpu::Driver;

use case::Case;
pub use junit::JunitFile;
pub use outcome::{Listener, Outcome, Status};
use queue::Queue;

use crate::manifest::Mistake;
use crate::target::{Role, Run};
use crate::{Configured, Error, Goals};

/// Which tests, benchmarks or tasks to run, and what to add to each.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Tests, benchmarks or tasks.
    pub role: Role,
    /// Whole names, parts of names, or globs. With none, all are chosen.
    pub filters: Vec<String>,
    /// Arguments after the manifest's.
    pub args: Vec<OsString>,
    /// A time limit in place of the manifest's.
    pub timeout: Option<Duration>,
}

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
        let runs = self.choose_runs(selection).map_err(locate)?;
        let case = |run: &&Run| {
            let mut invocation = run.invocation.clone().map_err(locate)?;
            let layout = &self.project.layout;
            let directory = layout.root().join(&invocation.directory);
            invocation.timeout = selection.timeout.or(invocation.timeout);
            let command = Command::new(self.file_of(run.program), directory);
            let command = command.args(&invocation.args).args(&selection.args);
            Ok(Case {
                name: run.name.value.clone(),
                program: layout.with_own_libraries(command),
                invocation,
            })
        };
        let cases = runs.iter().map(case).collect::<Result<Vec<_>, Error>>()?;
        let wants_gpus = cases.iter().any(|case| case.invocation.needs_gpu);
        let gpus = if wants_gpus { self.gpus() } else { Vec::new() };
        let goals = self.goals_of(runs.iter().map(|run| run.program))?;
        let role = selection.role;
        Ok((goals, Suite { role, cases, gpus }))
    }

    fn choose_runs(&self, selection: &Selection) -> Result<Vec<&Run>, Mistake> {
        let runs = self.targets.runs.iter();
        let mut all = Vec::from_iter(runs.filter(|run| run.role == selection.role));
        let mut chosen = HashSet::new();
        for filter in &selection.filters {
            let is_whole_name = all.iter().any(|run| *run.name == *filter);
            let glob = globset::Glob::new(filter)
                .map_err(Mistake::unlocated)?
                .compile_matcher();
            let matches = |run: &Run| {
                glob.is_match(&*run.name) || (!is_whole_name && run.name.contains(filter))
            };
            if !all.iter().any(|run| matches(run)) {
                return Err(self.no_match(filter, selection.role, &all));
            }
            chosen.extend(all.iter().filter(|run| matches(run)).map(|&run| &run.name));
        }
        all.retain(|run| selection.filters.is_empty() || chosen.contains(&run.name));
        Ok(all)
    }

    fn no_match(&self, filter: &str, role: Role, all: &[&Run]) -> Mistake {
        let mistake = Mistake::unlocated(format!("no {} matches `{filter}`", role.noun()));
        let mut absent = self
            .targets
            .left_out
            .iter()
            .filter(|absent| absent.role == Some(role));
        match absent.find(|absent| absent.name.contains(filter)) {
            Some(absent) => mistake.hint(format!(
                "`{}` is left out: {}",
                absent.name,
                absent.absence.reason()
            )),
            None => mistake
                .hint("`gpumake targets` lists them")
                .suggest(filter, all.iter().map(|run| run.name.as_str())),
        }
    }

    fn gpus(&self) -> Vec<String> {
        let environment = &self.tools.environment;
        let count = Driver::probe(environment).map_or(0, |driver| driver.gpus.len());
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
    /// The names of the runs, in the manifest's order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.cases.iter().map(|case| case.name.as_str())
    }

    /// Sets `HOME` for every run whose table does not.
    pub fn set_home(&mut self, home: &std::path::Path) {
        for case in &mut self.cases {
            case.program = case.program.clone().with_variable("HOME", home);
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
