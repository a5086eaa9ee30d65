//! One thing that a user asked for, such as an object file, and the record of how it was made.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use crate::exact_match::ExactMatch;
use crate::history::{History, LastResult};
use crate::journal::{self, Entry, Outcome, Remark, StageRecord, Verdict};
use crate::pool::Turn;
use crate::reuse::{Finished, Validator};
use crate::{
    Action, Cost, Engine, Error, Flow, Graph, Key, Lock, Output, Product, Reach, Result, Stage,
    Staged,
};

/// A job in progress. Each task that works for it has a `Job` of its own, with that task's priority.
pub struct Job<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) turn: Turn<'a>,
    shared: Arc<Shared>,
    held_in: Option<Staged>,
}

struct Shared {
    subject: PathBuf,
    began: Instant,
    history_key: Key,
    /// The history as it was before this job.
    remembered: History,
    progress: Mutex<Progress>,
}

#[derive(Clone)]
struct Progress {
    entry: Entry,
    history: History,
    /// Set once a result is reused that spares the job all of its compiling.
    hit: Option<(Outcome, Duration)>,
}

impl Engine {
    /// How long the programs of the job with this absolute subject and these absolute outputs took
    /// when they last ran.
    pub fn expected_work(&self, subject: &Path, outputs: &[PathBuf]) -> Option<Duration> {
        let key = History::key(subject, outputs);
        self.cache().get::<History>(&key, Reach::Local)?.work()
    }

    /// Begins a job that makes `outputs` from `subject`, usually a source file. Relative paths
    /// are taken from `directory`.
    pub fn job(&self, subject: &Path, directory: &Path, outputs: &[PathBuf]) -> Job<'_> {
        let subject = directory.join(subject);
        let outputs: Vec<_> = outputs.iter().map(|path| directory.join(path)).collect();
        let history_key = History::key(&subject, &outputs);
        let remembered: History =
            (self.cache().get(&history_key, Reach::Local)).unwrap_or_default();
        let progress = Mutex::new(Progress {
            entry: Entry::begin(subject.clone(), directory.to_owned(), outputs),
            history: remembered.clone(),
            hit: None,
        });
        let shared = Shared {
            subject,
            began: Instant::now(),
            history_key,
            remembered,
            progress,
        };
        Job {
            engine: self,
            turn: Turn::default(),
            shared: Arc::new(shared),
            held_in: None,
        }
    }
}

impl<'a> Job<'a> {
    /// Sets the longest chain of work that waits for the job. Longer chains go first.
    #[must_use]
    pub fn followed_by(mut self, chain: Duration) -> Self {
        self.turn.followed_by = chain;
        self
    }

    /// Has [`Self::build`] leave the outputs' own paths alone. Its product is then staged, in
    /// `staging` if it was stored, for the caller to deliver.
    #[must_use]
    pub fn holding_outputs(mut self, staging: Staged) -> Self {
        self.held_in = Some(staging);
        self
    }

    /// The engine that the job runs on.
    pub fn engine(&self) -> &'a Engine {
        self.engine
    }

    /// What it works on, by absolute path.
    pub fn subject(&self) -> &Path {
        &self.shared.subject
    }

    /// What an action cost when it last ran for this job.
    pub fn recorded_cost(&self, action: &Action) -> Option<Cost> {
        let name = (action.stage.name.to_owned(), action.variant.clone());
        self.shared.remembered.costs.get(&name).copied()
    }

    /// How long an action took when it last ran for this job, or else a guess.
    pub fn expected_duration(&self, action: &Action) -> Duration {
        (self.recorded_cost(action).unwrap_or(action.stage.guess)).duration
    }

    /// How long a stage has taken in this job, or would have if it had not been reused.
    pub fn work_of(&self, stage: Stage, variant: &str) -> Duration {
        self.work(|record| record.stage == stage.name && record.variant == variant)
    }

    /// Runs a graph of tasks for this job, on a [pool](crate::pool) that is paced unless there is
    /// a remote: requests to it overlap, and need no budget.
    pub fn run_graph<T: Send>(
        &self,
        graph: Graph<T>,
        work: impl Fn(&Job<'_>, T) -> Flow<T> + Sync,
    ) {
        let (engine, shared) = (self.engine, &self.shared);
        let work = |task, turn: Turn<'_>| {
            let shared = Arc::clone(shared);
            work(
                &Job {
                    engine,
                    turn,
                    shared,
                    held_in: None,
                },
                task,
            )
        };
        graph.run_within(self.turn, engine.parallelism(), !engine.has_remote(), &work);
    }

    /// Does the whole job at most once for `key`: restores its outputs if a result is stored, and
    /// otherwise notes why not and has `produce` write them.
    pub fn build<E: From<Error>>(
        &self,
        key: &Key,
        produce: impl FnOnce() -> Result<Product, E>,
    ) -> Result<Product, E> {
        let outputs = self.progress().entry.outputs.clone();
        let mut exact = ExactMatch::new(self.engine, key, &outputs);
        let produce = || {
            let causes = self.shared.remembered.explain(key, self.engine.cache());
            log::info!("{}: {causes:?}", self.subject().display());
            self.progress().entry.causes = causes;
            Ok::<_, E>((produce()?, self.whole_work()))
        };
        let Finished { mut product, found } = match &self.held_in {
            Some(held) => {
                (self.engine).reuse_staged(&mut exact, (&held.files, &outputs), produce)?
            }
            None => self.engine.reuse(&mut exact, &outputs, produce)?,
        };
        product.staged = product.staged.or_else(|| self.held_in.clone());

        let mut progress = self.progress();
        let found = found.or(progress.hit.filter(|_| product.output.status.success()));
        if let Some((outcome, saved)) = found.filter(|_| !self.engine.config().verify) {
            progress.entry.verdict = Verdict::Hit;
            progress.entry.saved = saved;
            progress.entry.downloaded = outcome == Outcome::Downloaded;
        } else if product.output.status.success() {
            progress.entry.verdict = Verdict::Built;
        } else {
            return Ok(product);
        }
        let observed = product.observations.as_ref();
        progress.history.last = Some(LastResult {
            key: key.clone(),
            observed: observed.map(|_| exact.observed).map_err(String::clone),
        });
        Ok(product)
    }

    /// Within [`Self::build`], a second way to a hit: restores the job's outputs into `staging` from
    /// a result that `validator` accepts, or else has `produce` stage them.
    pub fn build_from<E: From<Error>>(
        &self,
        validator: &mut impl Validator,
        staging: Staged,
        produce: impl FnOnce() -> Result<Product, E>,
    ) -> Result<Product, E> {
        let outputs = self.progress().entry.outputs.clone();
        let produce = || Ok::<_, E>((produce()?, self.whole_work()));
        let Finished { mut product, found } =
            (self.engine).reuse_staged(validator, (&staging.files, &outputs), produce)?;
        product.staged.get_or_insert(staging);
        found.inspect(|found| self.progress().hit = Some(*found));
        Ok(product)
    }

    /// Counts the job as a hit if `action`, which does all of its compiling, has been reused.
    pub fn count_as_hit_if_reused(&self, action: &Action) {
        let mut progress = self.progress();
        let mut stages = progress.entry.stages.iter();
        let reused = stages.find(|it| {
            it.stage == action.stage.name
                && matches!(it.outcome, Outcome::Reused | Outcome::Downloaded)
        });
        progress.hit = reused.map(|it| (it.outcome, it.saved));
    }

    /// Keeps other jobs from writing `path` in place until the lock is dropped.
    pub fn lock_output(&self, path: &Path) -> Option<Lock> {
        let key = Key::new("output").setting("path", path);
        self.engine.cache().lock(key.digest())
    }

    /// Runs an action, unless its result is stored.
    pub fn run(&self, action: &Action) -> Result<Output> {
        let product = self.run_with(action, || self.execute(action).map(Product::from))?;
        Ok(product.output)
    }

    /// As [`Self::run`], with `produce` to make the outputs and to say what else was read.
    pub fn run_with(
        &self,
        action: &Action,
        produce: impl FnOnce() -> Result<Product>,
    ) -> Result<Product> {
        let key = action.key()?;
        let mut exact = ExactMatch::new(self.engine, &key, &action.outputs);
        exact.stores_messages = action.stores_messages;
        let Finished { product, found } = self.reuse_outputs(action, &mut exact, produce)?;
        if let Some((outcome, saved)) = found.filter(|_| !self.engine.config().verify) {
            self.note_skipped(action, outcome, saved);
        }
        Ok(product)
    }

    /// Takes an action's outputs from a result that `validator` accepts, which the journal calls
    /// `outcome`, or else has `produce` make them.
    pub fn reuse(
        &self,
        action: &Action,
        validator: &mut impl Validator,
        outcome: Outcome,
        produce: impl FnOnce() -> Result<Product>,
    ) -> Result<Product> {
        let Finished { product, found } = self.reuse_outputs(action, validator, produce)?;
        found.inspect(|(_, saved)| self.note_skipped(action, outcome, *saved));
        Ok(product)
    }

    /// Ends the job with the verdict that [`Self::build`] reached.
    pub fn finish(self) -> Entry {
        let verdict = self.progress().entry.verdict.clone();
        self.finish_as(verdict)
    }

    /// Ends the job, and writes it to the journal and the statistics.
    pub fn finish_as(self, verdict: Verdict) -> Entry {
        let Progress {
            mut entry, history, ..
        } = self.progress().clone();
        entry.verdict = verdict;
        entry.build.clone_from(&self.engine.build);
        entry.elapsed = self.shared.began.elapsed();
        let cache = self.engine.cache();
        if !self.engine.config().disabled {
            if history != self.shared.remembered {
                cache.set(&self.shared.history_key, &history);
            }
            cache.tolerate(journal::append(&cache.store, &entry));
            cache.tolerate(self.engine.count(&entry));
        }
        entry
    }

    /// Tells users why `action` has to run.
    pub fn remark(&self, action: &Action, reason: impl ToString) {
        self.progress().entry.remarks.push(Remark {
            stage: action.stage.name.to_owned(),
            variant: action.variant.clone(),
            reason: reason.to_string(),
        });
    }

    pub(crate) fn note(&self, stage: Stage, mut record: StageRecord) {
        let mut progress = self.progress();
        if stage.is_attempt {
            progress.entry.attempts += record.elapsed;
            record.saved = Duration::ZERO;
        }
        if record.outcome == Outcome::Ran {
            let cost = Cost {
                duration: record.elapsed,
                memory: record.peak_memory,
            };
            let name = (record.stage.clone(), record.variant.clone());
            progress.history.costs.insert(name, cost);
        }
        progress.entry.saved += record.saved;
        progress.entry.stages.push(record);
    }

    fn reuse_outputs(
        &self,
        action: &Action,
        validator: &mut impl Validator,
        produce: impl FnOnce() -> Result<Product>,
    ) -> Result<Finished> {
        self.engine.reuse(validator, &action.outputs, || {
            Ok((produce()?, self.work_of(action.stage, &action.variant)))
        })
    }

    /// Notes that an action, which takes `saved` to run, did not have to.
    pub fn note_skipped(&self, action: &Action, outcome: Outcome, saved: Duration) {
        log::debug!("{} {}: {outcome:?}", action.stage.name, action.variant);
        let record = StageRecord::new(action, outcome, SystemTime::now());
        self.note(action.stage, StageRecord { saved, ..record });
    }

    fn whole_work(&self) -> Duration {
        let (work, progress) = (self.work(|_| true), self.progress());
        let spared = progress.hit.map_or(Duration::ZERO, |(_, saved)| saved);
        (work - progress.entry.attempts).max(spared)
    }

    /// How long the chosen stages take when none is reused.
    fn work(&self, chosen: impl Fn(&StageRecord) -> bool) -> Duration {
        let progress = self.progress();
        let records = progress.entry.stages.iter().filter(|record| chosen(record));
        records.map(|record| record.elapsed + record.saved).sum()
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        (self.shared.progress.lock()).expect("no holder of this lock panics")
    }
}
