//! Carries out a plan: finds the steps that are out of date, and runs them in order.

pub(crate) mod database;
mod generate;
mod lingering;
pub(crate) mod linker;
mod perform;
mod progress;
mod schedule;
mod state;
mod tool;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use gpumake_engine::{Digest, Engine, Flow, Graph, KEY_VERSION, Lock, Stamp, Verdict};
use gpumake_toolchain::{Notice, Notify};

pub use progress::{Activity, Ending, Progress, Report, Summary};
use schedule::Pending;
use state::{News, State};

use crate::layout::Layout;
use crate::manifest::FILE_NAME;
use crate::plan::{BuildStepId, FieldHasher, Plan};
use crate::{Error, output_folder};

const LOCK_FILE: &str = ".gpumake-building";

/// Variables that steer the linker, besides those that steer a compile.
const LINK_VARIABLES: [&str; 4] = ["LIBRARY_PATH", "LD_RUN_PATH", "LDEMULATION", "GNUTARGET"];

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
    _lock: Lock,
}

impl<'a> Build<'a> {
    pub(crate) fn lock(self, notify: Notify<'_>) -> Result<FolderLock, Error> {
        output_folder::claim(&self.layout.output_folder())?;
        let folder = self.layout.folder();
        fs_err::create_dir_all(&folder)?;
        let waiting = format!("waiting for another build in {}", folder.display());
        let lock = Lock::exclusive(&folder.join(LOCK_FILE), || {
            notify(Notice::Progress(waiting))
        })?;
        Ok(FolderLock { _lock: lock })
    }

    /// Brings the `needed` steps up to date, and removes what no step makes any more.
    pub(crate) fn run(
        self,
        _: &FolderLock,
        needed: &[BuildStepId],
        keep_going: bool,
        progress: &dyn Progress,
    ) -> Result<Summary, Error> {
        let mut state = State::load(&self.layout.folder());
        lingering::remove(self.plan, self.layout, &mut state)?;
        let pending = self.pending(&state, needed);
        let (news, summary) = if pending.is_empty() {
            self.engine
                .job(FILE_NAME.as_ref(), self.layout.root(), &[])
                .finish_as(Verdict::Hit);
            (News::default(), Summary::default())
        } else {
            schedule::run(self, &state, &pending, keep_going, progress)
        };
        if !news.is_empty() {
            state.save(news)?;
        }
        Ok(summary)
    }

    /// The `needed` steps that a build would look at now.
    pub(crate) fn out_of_date(self, needed: &[BuildStepId]) -> Vec<BuildStepId> {
        let state = State::load(&self.layout.folder());
        self.pending(&state, needed)
            .iter()
            .map(|pending| pending.id)
            .collect()
    }

    fn pending<'s>(self, state: &'s State, needed: &[BuildStepId]) -> Vec<Pending<'s>> {
        let records: HashMap<_, _> = state
            .records
            .iter()
            .map(|record| (record.name(), record))
            .collect();
        let record = |&id: &BuildStepId| {
            records
                .get(self.plan.step(id).output().as_os_str())
                .copied()
        };
        let records: Vec<_> = needed.iter().map(record).collect();
        // Before the files are examined, since a wrapper may write some.
        let answers_differ = self.with_other_answers(needed, &records);
        let holding = state.examine(records.iter().flatten().copied());
        let context = self.context();

        let mut is_pending = vec![false; self.plan.steps.len()];
        let mut pending = Vec::new();
        for (&id, record) in needed.iter().zip(records) {
            let digest = self.plan.step(id).digest(context);
            let is_same =
                |record: &state::Record| record.digest == Some(digest) && holding.covers(record);
            let is_current = record.is_some_and(is_same)
                && !answers_differ.contains(&id)
                && !self.engine.config().verify;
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

    /// The steps for which a wrapper or this machine now answers otherwise than in their records.
    fn with_other_answers(
        self,
        needed: &[BuildStepId],
        records: &[Option<&state::Record>],
    ) -> HashSet<BuildStepId> {
        let recorded = |(id, record): (&BuildStepId, &Option<&state::Record>)| {
            Some((*id, record.as_ref()?.probed_key?))
        };
        let probed = Vec::from_iter(needed.iter().zip(records).filter_map(recorded));
        let (mut graph, differing) = (Graph::default(), Mutex::new(HashSet::new()));
        if probed.is_empty() {
            return HashSet::new();
        }
        for _ in &probed {
            graph.add(Duration::ZERO, []);
        }
        graph.run(self.engine.parallelism(), |node, _| {
            let (id, key) = probed[node.0];
            if perform::present_key(self, self.plan.step(id)) != Some(key) {
                differing
                    .lock()
                    .expect("no holder of this lock panics")
                    .insert(id);
            }
            Flow::Continue
        });
        differing
            .into_inner()
            .expect("no holder of this lock panics")
    }

    /// Names what every step depends on besides its command and its files.
    fn context(self) -> Digest {
        let mut fields = FieldHasher::default();
        fields.each([KEY_VERSION]).each([self.layout.root()]);
        for name in variables() {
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

    fn absolute(self, path: &Path) -> PathBuf {
        self.layout.root().join(path)
    }
}

/// The variables that can change what a compile or a link gives.
fn variables() -> impl Iterator<Item = &'static str> {
    let of_compiles = gpumake_compile::VARIABLES.into_iter().flatten();
    of_compiles.copied().chain(LINK_VARIABLES)
}
