//! Carries out a plan: finds the steps that are out of date, and runs them in order.

mod database;
mod linker;
mod perform;
mod progress;
mod schedule;
mod state;

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, Engine, Stamp, Verdict};
use gpumake_toolchain::{Notice, Notify};

pub use progress::{Activity, Ending, Progress, Report, Summary};
use schedule::Pending;
use state::{News, State};

use crate::Error;
use crate::layout::Layout;
use crate::manifest::FILE_NAME;
use crate::plan::{Fields, Plan, StepId, Tool, Work};

const LOCK_FILE: &str = ".gpumake-lock";

/// Variables that steer the linker, besides those that steer a compile.
const LINK_VARIABLES: [&str; 2] = ["LIBRARY_PATH", "LD_RUN_PATH"];

/// Programs that compilers find on `PATH`.
const HELPERS: [&str; 2] = ["as", "ld"];

/// One plan, and the means to carry it out.
#[derive(Clone, Copy)]
pub(crate) struct Build<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) layout: &'a Layout,
    pub(crate) engine: &'a Engine,
}

/// Keeps other builds out of a profile's folder for as long as it lives.
pub(crate) struct FolderLock {
    _file: fs_err::File,
}

impl<'a> Build<'a> {
    pub(crate) fn lock(self, notify: Notify<'_>) -> Result<FolderLock, Error> {
        self.layout.claim()?;
        let folder = self.layout.folder();
        let file = fs_err::File::create(folder.join(LOCK_FILE))?;
        if let Err(TryLockError::WouldBlock) = file.file().try_lock() {
            notify(Notice::Progress(format!(
                "waiting for another build in {}",
                folder.display()
            )));
            file.file().lock()?;
        }
        Ok(FolderLock { _file: file })
    }

    /// Brings the `needed` steps up to date, and removes what no step makes any more.
    pub(crate) fn run(
        self,
        _: &FolderLock,
        needed: &[StepId],
        keep_going: bool,
        progress: &dyn Progress,
    ) -> Result<Summary, Error> {
        let mut state = State::load(&self.layout.folder());
        let forgot = self.remove_lingering(&mut state)?;
        let pending = self.pending(&state, needed);
        let (news, summary) = if pending.is_empty() {
            self.engine
                .job(FILE_NAME.as_ref(), self.layout.root(), &[])
                .finish_as(Verdict::Hit);
            (News::default(), Summary::default())
        } else {
            schedule::run(self, &state, &pending, keep_going, progress)
        };
        if forgot || !news.is_empty() {
            state.save(news)?;
        }
        Ok(summary)
    }

    /// The `needed` steps that a build would look at now.
    pub(crate) fn out_of_date(self, needed: &[StepId]) -> Vec<StepId> {
        let state = State::load(&self.layout.folder());
        self.pending(&state, needed)
            .iter()
            .map(|pending| pending.id)
            .collect()
    }

    fn pending<'s>(self, state: &'s State, needed: &[StepId]) -> Vec<Pending<'s>> {
        let records: HashMap<_, _> = state
            .records
            .iter()
            .map(|record| (record.name(), record))
            .collect();
        let record = |&id: &StepId| {
            records
                .get(self.plan.step(id).output().as_os_str())
                .copied()
        };
        let records: Vec<_> = needed.iter().map(record).collect();
        let holding = state.examine(records.iter().flatten().copied());
        let context = self.context();

        let mut is_pending = vec![false; self.plan.steps.len()];
        let mut pending = Vec::new();
        for (&id, record) in needed.iter().zip(records) {
            let digest = self.digest(id, context);
            let is_same =
                |record: &state::Record| record.digest == Some(digest) && holding.covers(record);
            let is_current = record.is_some_and(is_same) && !self.engine.config().verify;
            if !is_current
                || self
                    .plan
                    .step(id)
                    .after
                    .iter()
                    .any(|earlier| is_pending[earlier.0])
            {
                is_pending[id.0] = true;
                pending.push(Pending {
                    id,
                    digest,
                    record,
                    was_current: is_current,
                });
            }
        }
        pending
    }

    fn digest(self, id: StepId, context: Digest) -> Digest {
        let step = self.plan.step(id);
        match &step.work {
            Work::Tool(Tool::Generate, call) => {
                let program = perform::locate(&call.program, self.layout.root()).ok();
                let context = Fields::default()
                    .bytes(context.as_bytes())
                    .each(program.filter(|_| !is_path(&call.program)))
                    .digest();
                step.digest(context)
            }
            _ => step.digest(context),
        }
    }

    /// Names what every step depends on besides its command and its files.
    fn context(self) -> Digest {
        let mut fields = Fields::default();
        fields
            .each([env!("CARGO_PKG_VERSION")])
            .each([self.layout.root()]);
        for name in gpumake_toolchain::compile::VARIABLES
            .concat()
            .iter()
            .chain(&LINK_VARIABLES)
        {
            fields.each(std::env::var_os(name));
        }
        for helper in HELPERS {
            let metadata = which::which(helper)
                .ok()
                .and_then(|path| path.metadata().ok());
            fields.each(metadata.map(|metadata| format!("{:?}", Stamp::of(&metadata))));
        }
        fields.digest()
    }

    /// Removes the files of earlier builds that this plan does not make; says if records went too.
    fn remove_lingering(self, state: &mut State) -> Result<bool, Error> {
        let outputs = self.plan.steps.iter().flat_map(|step| step.leaves());
        let planned: HashSet<&OsStr> = outputs.map(|output| output.as_os_str()).collect();
        let folder = self.layout.folder();
        for output in state.records.iter().flat_map(|record| record.outputs()) {
            if !planned.contains(output) {
                remove_output(&self.layout.root().join(output), &folder)?;
            }
        }
        let count = state.records.len();
        state
            .records
            .retain(|record| planned.contains(record.name()));
        Ok(state.records.len() < count)
    }

    fn absolute(self, path: &Path) -> PathBuf {
        self.layout.root().join(path)
    }
}

fn is_path(program: &OsStr) -> bool {
    program.as_encoded_bytes().contains(&b'/')
}

/// Removes a file or a folder below `folder`, and then the folders that this leaves empty.
fn remove_output(path: &Path, folder: &Path) -> std::io::Result<()> {
    if !path.starts_with(folder) {
        return Ok(());
    }
    perform::remove(path)?;
    let parents = path
        .ancestors()
        .skip(1)
        .take_while(|parent| *parent != folder);
    // The first folder that still holds something ends this.
    let _ = parents.into_iter().try_for_each(std::fs::remove_dir);
    Ok(())
}
