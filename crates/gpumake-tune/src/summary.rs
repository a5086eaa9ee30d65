//! The progress events and the final summaries that the tuner gives its caller.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use gpumake_project::tuning::{Size, Timing, Values};
use serde::Serialize;

use crate::{Device, Status, Trial};

/// Something that the user may want to see now.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// Another process is tuning on the device.
    Waiting(&'a Device),
    /// The search of a problem begins.
    Began {
        /// The kernel's name with the size.
        title: &'a str,
        /// Where it runs.
        device: &'a Device,
    },
    /// One more configuration has been evaluated.
    Evaluated(Progress<'a>),
    /// The fastest are being timed again.
    Retiming,
    /// A problem has been tuned, skipped or given up.
    Ended(&'a ProblemSummary),
}

/// How far a search has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The evaluations so far.
    pub done: usize,
    /// How many there will be, if that is known.
    pub planned: Option<usize>,
    /// The last of them.
    pub latest: &'a Trial,
    /// The fastest of them.
    pub best: Option<&'a Trial>,
}

/// The outcome of tuning one kernel at one size.
#[derive(Clone, Debug, Serialize)]
pub struct ProblemSummary {
    /// The kernel's name in the manifest.
    pub name: String,
    /// The problem's dimensions.
    pub size: Size,
    /// How it ended.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// How the tuning of a problem ended.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    /// It has a winner, and the results have that one or one as good.
    Tuned(Box<Tuned>),
    /// This machine has no device that can run it.
    Skipped {
        /// Why not.
        reason: String,
    },
    /// The reference failed, or no configuration matched it.
    Failed {
        /// What went wrong.
        reason: String,
    },
}

/// A finished search.
#[derive(Clone, Debug, Serialize)]
pub struct Tuned {
    /// The device's name.
    pub device: String,
    /// The fastest first; never empty.
    pub finalists: Vec<Timing>,
    /// What became of the results file.
    pub record: RecordChange,
    /// The default configuration's time, if it gave the right answer.
    pub default_microseconds: Option<f64>,
    /// How many trials are from an earlier run.
    pub resumed: usize,
    /// How long it all took.
    pub seconds: f64,
    /// The page that plots it.
    #[serde(serialize_with = "gpumake_engine::json_path::as_text")]
    pub page: PathBuf,
    /// The trials in the T4 format.
    #[serde(serialize_with = "gpumake_engine::json_path::as_text")]
    pub t4: PathBuf,
    /// Every evaluation, in order.
    pub trials: Vec<Trial>,
}

/// What a search did to the results file, and why.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RecordChange {
    /// What it did.
    pub action: RecordAction,
    /// Why, as a clause.
    pub reason: String,
    /// The winner that the file has now.
    pub parameters: Values,
    /// What else the user should know of the earlier record.
    pub warnings: Vec<String>,
}

/// What became of the record for one kernel, device and size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordAction {
    /// There was none, and now there is.
    #[default]
    Added,
    /// This search's took its place.
    Replaced,
    /// It still has its winner and its times.
    Kept,
}

impl ProblemSummary {
    /// The kernel's name with the size.
    pub fn title(&self) -> String {
        title(&self.name, &self.size)
    }
}

pub(crate) fn title(name: &str, size: &Size) -> String {
    if size.0.is_empty() {
        name.to_owned()
    } else {
        format!("{name} ({size})")
    }
}

impl Tuned {
    /// The number of trials with each status, as a phrase.
    pub fn tally(&self) -> String {
        let (ran, copies): (Vec<_>, Vec<_>) = self
            .trials
            .iter()
            .partition(|trial| trial.same_as.is_none());
        let mut counts = BTreeMap::<Status, usize>::new();
        for trial in ran {
            *counts.entry(trial.result.status).or_default() += 1;
        }
        let parts = counts
            .into_iter()
            .map(|(status, count)| format!("{count} {status}"));
        let copies =
            (!copies.is_empty()).then(|| format!("{} had the same code as another", copies.len()));
        parts.chain(copies).collect::<Vec<_>>().join(", ")
    }
}

/// A time, shown with about four digits in a unit that suits it.
#[derive(Clone, Copy, Debug)]
pub struct Microseconds(pub f64);

impl fmt::Display for Microseconds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, unit) = match self.0 {
            time if time >= 1e6 => (time / 1e6, "s"),
            time if time >= 1e3 => (time / 1e3, "ms"),
            time => (time, "µs"),
        };
        let places = 1 + usize::from(number < 100.0) + usize::from(number < 10.0);
        write!(formatter, "{number:.places$} {unit}")
    }
}
