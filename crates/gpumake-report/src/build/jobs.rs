//! The jobs of one build, and their totals.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gpumake_engine::journal::{Entry, Outcome, Verdict};
use gpumake_toolchain::plain_path::without_dots;
use serde::{Serialize, Serializer};

/// The jobs of one build.
#[derive(Clone, Debug)]
pub struct Build {
    /// The folder that was searched for the build. Paths are shown relative to it.
    pub folder: PathBuf,
    /// Its jobs, in the order that they began. There is at least one.
    pub entries: Vec<Entry>,
}

/// A build's totals.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// When it began, in seconds since 1970.
    #[serde(rename = "started_unix_seconds", serialize_with = "unix_seconds")]
    pub started: SystemTime,
    /// From its first job's start to its last job's end.
    #[serde(rename = "seconds", serialize_with = "seconds")]
    pub elapsed: Duration,
    /// The time of all the programs that ran, added up.
    #[serde(rename = "work_seconds", serialize_with = "seconds")]
    pub work: Duration,
    /// The time of the programs that only served to skip others.
    #[serde(rename = "attempts_seconds", serialize_with = "seconds")]
    pub attempts: Duration,
    /// By how much the attempts took longer than all that was skipped.
    #[serde(rename = "lost_seconds", serialize_with = "seconds")]
    pub lost: Duration,
    /// The time of all the programs whose results were reused, less that of the attempts.
    #[serde(rename = "saved_seconds", serialize_with = "seconds")]
    pub saved: Duration,
    /// Jobs whose outputs came from the cache.
    pub hit: usize,
    /// Those hits that came from the remote cache.
    pub downloaded: usize,
    /// Jobs that ran a program.
    pub built: usize,
    /// Jobs that ran the real tool unchanged.
    pub passed_through: usize,
    /// Jobs that failed.
    pub failed: usize,
    /// Stages that ran on remote workers.
    pub remote_stages: usize,
}

impl Build {
    /// The build's totals.
    pub fn summary(&self) -> Summary {
        let count = |is: fn(&Verdict) -> bool| {
            let entries = self.entries.iter().filter(|entry| !entry.is_up_to_date());
            entries.filter(|entry| is(&entry.verdict)).count()
        };
        let steps = self.entries.iter().flat_map(|entry| &entry.stages);
        let end = self.entries.iter().map(end_of).max();
        let skipped: Duration = self.entries.iter().map(|entry| entry.saved).sum();
        let attempts = self.entries.iter().map(|entry| entry.attempts).sum();
        Summary {
            started: self.started(),
            elapsed: end.map_or(Duration::ZERO, |end| self.offset(end)),
            work: self.entries.iter().map(work_of).sum(),
            attempts,
            lost: attempts.saturating_sub(skipped),
            saved: skipped.saturating_sub(attempts),
            hit: count(|verdict| *verdict == Verdict::Hit),
            downloaded: self.entries.iter().filter(|it| is_download(it)).count(),
            built: count(|verdict| *verdict == Verdict::Built),
            passed_through: count(|verdict| matches!(verdict, Verdict::PassedThrough { .. })),
            failed: count(|verdict| *verdict == Verdict::Failed),
            remote_stages: steps.filter(|it| it.outcome == Outcome::Remote).count(),
        }
    }

    /// The files that its jobs made and that are still there.
    pub fn outputs(&self) -> Vec<PathBuf> {
        let outputs = self.entries.iter().flat_map(|entry| &entry.outputs);
        let mut outputs: Vec<_> = outputs.filter(|path| path.is_file()).cloned().collect();
        outputs.sort();
        outputs.dedup();
        outputs
    }

    /// `path` relative to the build's folder, if it lies below that.
    pub(crate) fn relative_path(&self, path: &Path) -> PathBuf {
        let path = without_dots(path);
        path.strip_prefix(&self.folder).unwrap_or(&path).to_owned()
    }

    fn started(&self) -> SystemTime {
        let first = self.entries.first();
        first.map_or(SystemTime::UNIX_EPOCH, |entry| entry.started)
    }

    /// How long after the build's start `moment` is.
    pub(crate) fn offset(&self, moment: SystemTime) -> Duration {
        moment.duration_since(self.started()).unwrap_or_default()
    }
}

fn is_download(entry: &Entry) -> bool {
    entry.verdict == Verdict::Hit && entry.downloaded
}

pub(super) fn end_of(entry: &Entry) -> SystemTime {
    entry.started + entry.elapsed
}

/// How long a job's programs ran, added up.
pub(crate) fn work_of(entry: &Entry) -> Duration {
    entry.stages.iter().map(|step| step.elapsed).sum()
}

pub(super) fn has_run(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Ran | Outcome::Failed | Outcome::Remote)
}

pub(crate) fn seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_micros() as f64 / 1e6)
}

fn unix_seconds<S: Serializer>(moment: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    let since = moment.duration_since(SystemTime::UNIX_EPOCH);
    seconds(&since.unwrap_or_default(), serializer)
}
