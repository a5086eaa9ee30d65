//! Runs the steps that are out of date, the critical path first, and notes what each depended on.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use gpumake_engine::{ActionKey, Digest, Flow, Graph, NodeId};
use gpumake_toolchain::Language;

use super::perform::{self, Done};
use super::state::{Fact, News, Record, State};
use super::{Activity, Build, Ending, Progress, Report, Summary};
use crate::plan::{BuildStep, BuildStepId, Work};

/// A step that may have to run.
pub(super) struct Pending<'a> {
    pub(super) id: BuildStepId,
    pub(super) digest: Digest,
    pub(super) record: Option<&'a Record>,
    /// If so, it is here only because it waits for a step that may change its inputs.
    pub(super) was_current: bool,
}

struct Runner<'a> {
    build: Build<'a>,
    state: &'a State,
    progress: &'a dyn Progress,
    learned: Mutex<Learned>,
}

#[derive(Default)]
struct Learned {
    news: News,
    summary: Summary,
    warned: HashSet<String>,
}

pub(super) fn run(
    build: Build<'_>,
    state: &State,
    pending: &[Pending<'_>],
    keep_going: bool,
    progress: &dyn Progress,
) -> (News, Summary) {
    let mut graph = Graph::default();
    let mut nodes = HashMap::<BuildStepId, NodeId>::new();
    for pending in pending {
        let after = build
            .plan
            .step(pending.id)
            .after
            .iter()
            .filter_map(|earlier| nodes.get(earlier).copied());
        let node = graph.add(expected(build, pending), after);
        nodes.insert(pending.id, node);
    }
    let is_shown = |pending: &&Pending<'_>| Activity::of(0, build.plan.step(pending.id)).is_some();
    progress.begin(pending.iter().filter(is_shown).count());

    let runner = Runner {
        build,
        state,
        progress,
        learned: Mutex::default(),
    };
    graph.run(build.engine.parallelism(), |node, followed_by| match runner
        .take(&pending[node.0], followed_by)
    {
        Ending::Failed if keep_going => Flow::Prune,
        Ending::Failed => Flow::Stop,
        _ => Flow::Continue,
    });
    let Learned { news, summary, .. } = std::mem::take(&mut *runner.learned());
    (news, summary)
}

/// The step's last duration, here or in the cache's history, or else a guess.
fn expected(build: Build<'_>, pending: &Pending<'_>) -> Duration {
    let step = build.plan.step(pending.id);
    let recorded = pending
        .record
        .map(|record| record.elapsed)
        .filter(|elapsed| !elapsed.is_zero());
    match (&step.work, recorded) {
        // An editor needs it most when the build fails, so it goes first.
        (Work::Database(_), _) => Duration::from_secs(u32::MAX.into()),
        (_, Some(elapsed)) => elapsed,
        (Work::Compile { compiler, source }, None) => {
            let (source, output) = (build.absolute(source), build.absolute(step.output()));
            let known = build.engine.expected_work(&source, &[output]);
            known.unwrap_or_else(|| guess(compiler.language, &source))
        }
        (_, None) => Duration::from_millis(100),
    }
}

/// Puts large sources, and CUDA, first.
fn guess(language: Language, source: &Path) -> Duration {
    let bytes = source.metadata().map_or(0, |metadata| metadata.len());
    let weight = match language {
        Language::C | Language::OpenCl => 1,
        Language::Cxx => 4,
        Language::Cuda => 16,
    };
    Duration::from_micros(250_000 + 25 * bytes) * weight
}

impl Runner<'_> {
    fn take(&self, pending: &Pending<'_>, followed_by: Duration) -> Ending {
        let step = self.build.plan.step(pending.id);
        let activity = Activity::of(pending.id.0, step);
        if pending.was_current
            && pending
                .record
                .is_some_and(|record| self.state.still_holds(record))
        {
            activity.inspect(|activity| self.progress.end(activity, &Report::default()));
            return Ending::Current;
        }
        activity
            .as_ref()
            .inspect(|activity| self.progress.start(activity));
        let started = Instant::now();
        let Done {
            ending,
            messages,
            inputs,
            probed_key,
        } = perform::step(self.build, step, followed_by);
        let report = Report {
            ending,
            elapsed: started.elapsed(),
            command: step.command(self.build.layout.root()),
            messages,
            warnings: self.unheard(step),
        };
        if ending != Ending::Failed {
            let probed_key = probed_key.filter(|_| inputs.is_some());
            self.remember(pending, step, &report, inputs, probed_key);
        }
        let failed_write = || Activity {
            number: pending.id.0,
            verb: "write",
            subject: step.output().to_owned(),
        };
        if let Some(activity) = activity.or_else(|| (ending == Ending::Failed).then(failed_write)) {
            self.progress.end(&activity, &report);
            self.count(activity, step, ending);
        }
        ending
    }

    fn remember(
        &self,
        pending: &Pending<'_>,
        step: &BuildStep,
        report: &Report,
        inputs: Option<Vec<Fact>>,
        probed_key: Option<ActionKey>,
    ) {
        let digest = inputs.is_some().then_some(pending.digest);
        let mut facts = inputs.unwrap_or_default();
        let outputs: Vec<_> = step.leaves().collect();
        facts.extend(
            outputs
                .iter()
                .map(|output| Fact::of(self.build.absolute(output))),
        );
        let elapsed = match report.ending {
            Ending::Built => report.elapsed,
            _ => pending
                .record
                .map(|record| record.elapsed)
                .unwrap_or_default(),
        };
        self.learned()
            .news
            .add(self.state, &outputs, (digest, probed_key), elapsed, facts);
    }

    fn count(&self, activity: Activity, step: &BuildStep, ending: Ending) {
        let summary = &mut self.learned().summary;
        match ending {
            Ending::Failed => return summary.failed.push(activity),
            Ending::Cached => summary.cached += 1,
            Ending::Built | Ending::Current => summary.built += 1,
        }
        if step.holds_device_code() {
            summary.device_code.push(self.build.absolute(step.output()));
        }
    }

    /// The notes on a step's flags that no other step has given yet.
    fn unheard(&self, step: &BuildStep) -> Vec<String> {
        let Work::Compile { compiler, .. } = &step.work else {
            return Vec::new();
        };
        let notes = compiler.notes.iter().cloned();
        notes
            .filter(|note| self.learned().warned.insert(note.clone()))
            .collect()
    }

    fn learned(&self) -> MutexGuard<'_, Learned> {
        self.learned.lock().expect("no holder of this lock panics")
    }
}
