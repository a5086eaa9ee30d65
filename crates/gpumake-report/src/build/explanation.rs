//! A build's work, grouped by what caused it.
//!
//! The causes are the engine's: the facts in which a job's key differs from the last key for the
//! same output.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use gpumake_engine::Cause;
use gpumake_engine::journal::{Entry, Outcome, Remark, Verdict};
use gpumake_engine::json_path;
use serde::Serialize;
use serde_json::json;

use super::jobs::{Build, Summary, has_run, seconds, work_of};

/// Why a build ran what it ran.
#[derive(Debug, Serialize)]
pub struct Explanation {
    /// The build's totals.
    pub summary: Summary,
    /// The causes, the costliest first. A job with several causes is under each.
    pub causes: Vec<CauseGroup>,
}

/// The jobs that share a cause.
#[derive(Debug, Serialize)]
pub struct CauseGroup {
    /// The cause, in words.
    pub cause: String,
    /// The cause as data: its `kind`, and that kind's fields.
    #[serde(flatten)]
    pub data: serde_json::Value,
    /// How long the jobs' programs ran, added up.
    #[serde(rename = "work_seconds", serialize_with = "seconds")]
    pub work: Duration,
    /// The jobs, the costliest first.
    pub jobs: Vec<ExplainedJob>,
}

/// A job that was not a hit.
#[derive(Clone, Debug, Serialize)]
pub struct ExplainedJob {
    /// What it worked on.
    pub subject: PathBuf,
    /// Its main output.
    pub output: Option<PathBuf>,
    /// Whether it failed.
    pub failed: bool,
    /// How long its programs ran, added up.
    #[serde(rename = "work_seconds", serialize_with = "seconds")]
    pub work: Duration,
    /// The stages that ran, in order.
    pub ran: Vec<StageRun>,
    /// The stages that did not have to run.
    pub skipped: Vec<StageRun>,
    /// Why stages ran that might have been skipped.
    pub remarks: Vec<Remark>,
}

/// One stage of a job.
#[derive(Clone, Debug, Serialize)]
pub struct StageRun {
    /// The stage's name.
    pub stage: String,
    /// What distinguishes it from the job's other runs of this stage, such as an architecture.
    pub variant: String,
    /// Whether it ran, was reused or failed.
    pub outcome: Outcome,
    /// How long it ran, or would have.
    #[serde(rename = "seconds", serialize_with = "seconds")]
    pub time: Duration,
}

impl Explanation {
    /// Explains a build.
    pub fn of(build: &Build) -> Self {
        let mut groups = BTreeMap::new();
        for entry in &build.entries {
            for (cause, data) in build.causes_of(entry) {
                let group = groups.entry(cause.clone()).or_insert_with(|| CauseGroup {
                    cause,
                    data,
                    work: Duration::ZERO,
                    jobs: Vec::new(),
                });
                group.work += work_of(entry);
                group.jobs.push(ExplainedJob::new(build, entry));
            }
        }
        let mut causes: Vec<_> = groups.into_values().collect();
        causes.sort_by_key(|group| Reverse(group.work));
        for group in &mut causes {
            group.jobs.sort_by_key(|job| Reverse(job.work));
        }
        Self {
            summary: build.summary(),
            causes,
        }
    }
}

impl ExplainedJob {
    fn new(build: &Build, entry: &Entry) -> Self {
        let mut steps: Vec<_> = entry.stages.iter().collect();
        steps.sort_by_key(|step| step.started);
        let stages = steps.into_iter().map(|step| StageRun {
            stage: step.stage.clone(),
            variant: step.variant.clone(),
            outcome: step.outcome,
            time: step.elapsed + step.saved,
        });
        let (ran, skipped) = stages.partition(|stage| has_run(stage.outcome));
        Self {
            subject: build.relative_path(&entry.subject),
            output: entry.outputs.first().map(|path| build.relative_path(path)),
            failed: entry.verdict == Verdict::Failed,
            work: work_of(entry),
            ran,
            skipped,
            remarks: entry.remarks.clone(),
        }
    }
}

impl Build {
    /// Why a job was not a hit: each cause in words and as data.
    pub(crate) fn causes_of(&self, entry: &Entry) -> Vec<(String, serde_json::Value)> {
        match &entry.verdict {
            Verdict::Hit => Vec::new(),
            Verdict::PassedThrough { reason, detail } => {
                let words = match detail.as_str() {
                    "" => format!("passed through: {reason}"),
                    _ => format!("passed through: {reason} ({detail})"),
                };
                vec![(words, json!(entry.verdict))]
            }
            _ if entry.causes.is_empty() => {
                let words = "not cached: it runs whenever its inputs or its command change";
                vec![(words.to_owned(), json!({ "kind": "not_cached" }))]
            }
            _ => (entry.causes.iter())
                .map(|cause| self.with_short_path(cause, entry))
                .map(|cause| (cause.to_string(), json!(cause)))
                .collect(),
        }
    }

    /// Fails if the reports on this build would have a file name that JSON cannot hold.
    pub fn check_names_for_json(&self) -> Result<(), json_path::NotText> {
        for entry in &self.entries {
            let changed = entry.causes.iter().filter_map(Cause::path);
            let own = entry.outputs.iter().chain([&entry.subject]);
            for path in own.map(PathBuf::as_path).chain(changed) {
                json_path::text(&self.relative_path(&entry.directory.join(path)))?;
            }
        }
        Ok(())
    }

    /// Normalises the path in a cause, so that jobs that spell one header differently share a
    /// group.
    fn with_short_path(&self, cause: &Cause, entry: &Entry) -> Cause {
        let mut cause = cause.clone();
        if let Cause::FileChanged { path }
        | Cause::FileAppeared { path }
        | Cause::FileRemoved { path } = &mut cause
        {
            *path = self.relative_path(&entry.directory.join(&path));
        }
        cause
    }
}
