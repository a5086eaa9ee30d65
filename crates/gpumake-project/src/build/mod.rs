//! Carries out a plan: asks the engine which steps are out of date, and runs them in order.

mod coff;
mod context;
pub(crate) mod database;
mod generate;
pub(crate) mod linker;
mod links;
mod nvlink_note;
mod perform;
mod performer;
mod progress;
mod schedule;
mod stale_outputs;
mod tool;

use gpumake_engine::{BuildState, Command, Digest, Lock, Verdict};
use gpumake_toolchain::{Notice, Notify};

pub(crate) use context::Build;
pub use progress::{Activity, Ending, Progress, Report, Summary};
use schedule::Pending;

use crate::manifest::FILE_NAME;
use crate::plan::BuildStepId;
use crate::{Error, output_folder};

const LOCK_FILE: &str = ".gpumake-building";

impl Build<'_> {
    /// Keeps other builds out of the profile's folder for as long as the lock lives.
    pub(crate) fn lock(self, notify: Notify<'_>) -> Result<Lock, Error> {
        output_folder::claim(&self.layout.output_folder())?;
        let folder = self.layout.folder();
        fs_err::create_dir_all(&folder)?;
        let waiting = format!("waiting for another build in {}", folder.display());
        let on_wait = || notify(Notice::Progress(waiting));
        Ok(Lock::exclusive(&folder.join(LOCK_FILE), on_wait)?)
    }

    /// Brings the `needed` steps up to date, and removes what no step makes any more.
    pub(crate) fn run(
        self,
        _folder_lock: &Lock,
        needed: &[BuildStepId],
        keep_going: bool,
        progress: &dyn Progress,
    ) -> Result<Summary, Error> {
        self.update_links()?;
        let mut state = self.load_state();
        stale_outputs::remove(self.plan, self.layout, &mut state)?;
        let pending = self.pending(&state, needed);
        if pending.is_empty() {
            let job = self.engine.job(FILE_NAME.as_ref(), self.layout.root(), &[]);
            job.finish_as(Verdict::Hit);
            return Ok(Summary::default());
        }
        let summary = schedule::run(self, &state, &pending, keep_going, progress);
        state.save()?;
        Ok(summary)
    }

    /// The `needed` steps that a build would run now, if every step changed its outputs.
    pub(crate) fn out_of_date(self, needed: &[BuildStepId]) -> Vec<BuildStepId> {
        if !self.links_are_current() {
            return needed.to_owned();
        }
        let pending = self.pending(&self.load_state(), needed);
        pending.iter().map(|pending| pending.id).collect()
    }

    fn load_state(self) -> BuildState {
        BuildState::load(self.layout.state_file())
    }

    /// The `needed` steps that are out of date, or wait for one that is.
    fn pending(self, state: &BuildState, needed: &[BuildStepId]) -> Vec<Pending> {
        let any_command = self.in_root(Command::new("", self.layout.root()));
        let environment = tool::environment_key(self, &any_command).digest();
        let environment = Digest::of(environment.to_string());
        let steps = needed.iter().map(|&id| self.plan.step(id));
        let steps = Vec::from_iter(steps.map(|step| (step.output(), step.digest(environment))));
        let present_key = |index: usize| perform::present_key(self, self.plan.step(needed[index]));
        let statuses = state.check(self.engine, &steps, present_key);

        let mut is_pending = vec![false; self.plan.steps.len()];
        let mut pending = Vec::new();
        for ((&id, (_, digest)), status) in needed.iter().zip(steps).zip(statuses) {
            let mut after = self.plan.step(id).after.iter();
            if !status.is_up_to_date() || after.any(|earlier| is_pending[earlier.0]) {
                is_pending[id.0] = true;
                pending.push(Pending { id, digest, status });
            }
        }
        pending
    }
}
