//! One thing that a user asked for, such as an object file, and the record of how it was made.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use crate::history::{History, LastResult};
use crate::journal::{self, Entry, Outcome, Step, Verdict};
use crate::{Action, Cost, Engine, Error, Finished, Key, Output, Product, Reach, Result, Stage};

/// A job in progress. Its actions may run on many threads.
pub struct Job<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) subject: PathBuf,
    began: Instant,
    history_key: Key,
    /// The history as it was before this job.
    remembered: History,
    progress: Mutex<Progress>,
}

struct Progress {
    entry: Entry,
    history: History,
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
        let progress = Progress {
            entry: Entry::begin(subject.clone(), directory.to_owned(), outputs),
            history: remembered.clone(),
        };
        Job {
            engine: self,
            subject,
            began: Instant::now(),
            history_key,
            remembered,
            progress: Mutex::new(progress),
        }
    }
}

impl<'a> Job<'a> {
    /// The engine that the job runs on.
    pub fn engine(&self) -> &'a Engine {
        self.engine
    }

    /// What it works on, by absolute path.
    pub fn subject(&self) -> &Path {
        &self.subject
    }

    /// What a stage cost when it last ran for this job.
    pub fn recorded_cost(&self, stage: Stage, variant: &str) -> Option<Cost> {
        let name = (stage.name.to_owned(), variant.to_owned());
        self.remembered.costs.get(&name).copied()
    }

    /// How long a stage has taken in this job, or would have if it had not been reused.
    pub fn work_of(&self, stage: Stage, variant: &str) -> Duration {
        self.work(|step| step.stage == stage.name && step.variant == variant)
    }

    /// Does the whole job at most once for `key`: restores its outputs if a result is stored, and
    /// otherwise notes why not and has `produce` write them.
    pub fn build<E: From<Error>>(
        &self,
        key: &Key,
        produce: impl FnOnce() -> Result<Product, E>,
    ) -> Result<Finished, E> {
        let outputs = self.progress().entry.outputs.clone();
        let finished = self.engine.memoize::<E>(key, &outputs, || {
            let causes = self.remembered.explain(key, self.engine.cache());
            log::info!("{}: {causes:?}", self.subject.display());
            self.progress().entry.causes = causes;
            Ok((produce()?, self.work(|_| true)))
        })?;

        let mut progress = self.progress();
        if finished.outcome != Outcome::Ran {
            progress.entry.verdict = Verdict::Hit;
            progress.entry.saved = finished.work;
            progress.entry.downloaded = finished.outcome == Outcome::Downloaded;
        } else if finished.product.output.status.success() {
            progress.entry.verdict = Verdict::Built;
        } else {
            return Ok(finished);
        }
        let observed = finished.product.observations.as_ref();
        progress.history.last = Some(LastResult {
            key: key.clone(),
            observed: observed.map(|_| finished.observed).map_err(String::clone),
        });
        Ok(finished)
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
        let finished = self
            .engine
            .memoize::<Error>(&action.key()?, &action.outputs, || {
                Ok((produce()?, self.work_of(action.stage, &action.variant)))
            })?;
        if finished.outcome != Outcome::Ran {
            self.note_skipped(action, finished.outcome, finished.work);
        }
        Ok(finished.product)
    }

    /// Notes that an action, which takes `saved` to run, did not have to.
    pub fn note_skipped(&self, action: &Action, outcome: Outcome, saved: Duration) {
        log::debug!("{} {}: {outcome:?}", action.stage.name, action.variant);
        let step = Step::new(action, outcome, SystemTime::now());
        self.note(Step { saved, ..step });
    }

    /// Ends the job with the verdict that [`Self::build`] reached.
    pub fn finish(self) -> Entry {
        let verdict = self.progress().entry.verdict.clone();
        self.finish_as(verdict)
    }

    /// Ends the job, and writes it to the journal and the statistics.
    pub fn finish_as(self, verdict: Verdict) -> Entry {
        let progress = self.progress.into_inner();
        let Progress { mut entry, history } = progress.expect("no holder of this lock panics");
        entry.verdict = verdict;
        entry.build.clone_from(&self.engine.build);
        entry.elapsed = self.began.elapsed();
        let cache = self.engine.cache();
        if !self.engine.config().disabled {
            if history != self.remembered {
                cache.set(&self.history_key, &history);
            }
            cache.tolerate(journal::append(&cache.store, &entry));
            cache.tolerate(self.engine.count(&entry));
        }
        entry
    }

    pub(crate) fn note(&self, step: Step) {
        let mut progress = self.progress();
        if step.outcome == Outcome::Ran {
            let cost = Cost {
                duration: step.elapsed,
                memory: step.peak_memory,
            };
            let name = (step.stage.clone(), step.variant.clone());
            progress.history.costs.insert(name, cost);
        }
        progress.entry.saved += step.saved;
        progress.entry.stages.push(step);
    }

    /// How long the chosen steps take when none is reused.
    fn work(&self, chosen: impl Fn(&Step) -> bool) -> Duration {
        let progress = self.progress();
        let steps = progress.entry.stages.iter().filter(|step| chosen(step));
        steps.map(|step| step.elapsed + step.saved).sum()
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().expect("no holder of this lock panics")
    }
}
