//! One build, picked out of the journal: why it ran what it ran, and when.

mod caller;
mod explanation;
mod selection;
#[cfg(test)]
mod testing;
mod timeline;
mod trace;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gpumake_engine::journal::{Entry, Outcome, Verdict};
use serde::{Serialize, Serializer};

pub use caller::calling_build;
pub use explanation::{Explained, Explanation, Group, StageRun};
pub(crate) use timeline::Timeline;
pub use trace::chrome_trace;

/// The jobs of one build.
#[derive(Clone, Debug)]
pub struct Build {
    /// The folder that it was looked for under. Paths are shown from here.
    pub folder: PathBuf,
    /// Its jobs, in the order that they began. There is at least one.
    pub entries: Vec<Entry>,
}

/// The journal has no job that fits.
#[derive(Debug, thiserror::Error)]
#[error(
    "no build is recorded under {}{}\n\
     hint: run `gpumake build` there, or a build that has gpumake as its compiler launcher, with \
     the same GPUMAKE_CACHE_DIR",
    folder.display(), if *bounded { " in that time" } else { "" }
)]
pub struct NoBuild {
    folder: PathBuf,
    bounded: bool,
}

/// A build in a few figures.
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
    /// The time of all the programs that did not have to.
    #[serde(rename = "saved_seconds", serialize_with = "seconds")]
    pub saved: Duration,
    /// Jobs whose outputs came from the cache.
    pub hit: usize,
    /// Those of them that came from the remote cache.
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
            let entries = self.entries.iter().filter(|entry| !is_up_to_date(entry));
            entries.filter(|entry| is(&entry.verdict)).count()
        };
        let steps = self.entries.iter().flat_map(|entry| &entry.stages);
        let end = self.entries.iter().map(end_of).max();
        Summary {
            started: self.started(),
            elapsed: end.map_or(Duration::ZERO, |end| self.offset(end)),
            work: self.entries.iter().map(work_of).sum(),
            saved: self.entries.iter().map(|entry| entry.saved).sum(),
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

    /// `path` as the user knows it: from the folder, if it lies below.
    pub(crate) fn shown(&self, path: &Path) -> PathBuf {
        let path = selection::without_dots(path);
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

/// Whether this is all that a build records when it finds nothing to do: a hit with no output.
pub fn is_up_to_date(entry: &Entry) -> bool {
    entry.verdict == Verdict::Hit && entry.outputs.is_empty()
}

fn is_download(entry: &Entry) -> bool {
    entry.verdict == Verdict::Hit && entry.downloaded
}

fn end_of(entry: &Entry) -> SystemTime {
    entry.started + entry.elapsed
}

/// How long a job's programs ran, added up.
pub(crate) fn work_of(entry: &Entry) -> Duration {
    entry.stages.iter().map(|step| step.elapsed).sum()
}

fn has_run(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Ran | Outcome::Failed | Outcome::Remote)
}

pub(crate) fn seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_micros() as f64 / 1e6)
}

fn unix_seconds<S: Serializer>(moment: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    let since = moment.duration_since(SystemTime::UNIX_EPOCH);
    seconds(&since.unwrap_or_default(), serializer)
}
