//! What a build tells its caller while it runs, and when it ends.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gpumake_engine::Command;

use crate::plan::{BuildStep, Tool, Work};

/// Is notified of each step, from many threads.
pub trait Progress: Sync {
    /// The build will report the end of up to `total` steps.
    fn begin(&self, _total: usize) {}
    /// A step starts.
    fn start(&self, _activity: &Activity) {}
    /// A step has ended, or has turned out to be up to date without starting.
    fn end(&self, _activity: &Activity, _report: &Report) {}
}

/// What a step does, in a few words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Activity {
    /// Tells the steps of one build apart.
    pub number: usize,
    /// Such as `compile`.
    pub verb: &'static str,
    /// A source, or the name of the file that is made.
    pub subject: PathBuf,
}

impl Activity {
    /// `None` for steps that only write a small file, which are not worth a line.
    pub(super) fn of<'a>(number: usize, step: &'a BuildStep) -> Option<Self> {
        let name =
            |path: Option<&'a Path>| Path::new(path.and_then(Path::file_name).unwrap_or_default());
        let (made, owner) = (name(Some(step.output())), name(step.output().parent()));
        let (verb, subject) = match &step.work {
            Work::Compile { source, .. } => ("compile", source.as_path()),
            Work::Inline { source, .. } => ("read", source.as_path()),
            Work::Link(_) => ("link", made),
            Work::Tool(Tool::Archive, _) => ("archive", made),
            Work::Tool(Tool::Assemble, _) | Work::Coff(_) => ("embed", owner),
            Work::Tool(Tool::DeviceLink | Tool::PathlessDeviceLink | Tool::HipDeviceLink, _) => {
                ("device-link", owner)
            }
            Work::Generate { .. } => ("generate", made),
            Work::Write(_)
            | Work::Copy(_)
            | Work::ExportList(_)
            | Work::Database(_)
            | Work::Unbuildable(_) => {
                return None;
            }
        };
        let subject = subject.to_owned();
        Some(Self {
            number,
            verb,
            subject,
        })
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.verb, self.subject.display())
    }
}

/// How a step ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// It did not run, since the steps before it left its inputs unchanged.
    #[default]
    Current,
    /// Its outputs came from the cache.
    Cached,
    /// It ran.
    Built,
    /// It failed.
    Failed,
}

/// The details of a step that has ended.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// How it ended.
    pub ending: Ending,
    /// How long it took.
    pub elapsed: Duration,
    /// Its command, if it has one.
    pub command: Option<Command>,
    /// What the command printed.
    pub messages: Vec<u8>,
    /// Warnings of gpumake's own. Each is given once in a build.
    pub warnings: Vec<String>,
}

/// What a build did.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// How many steps ran.
    pub built: usize,
    /// How many steps came from the cache.
    pub cached: usize,
    /// How many of the targets' files gpumake copied or wrote by itself. These are not shown as steps.
    pub written: usize,
    /// The steps that failed.
    pub failed: Vec<Activity>,
    /// The files with GPU code that were compiled or restored, by absolute path.
    pub device_code: Vec<PathBuf>,
}
