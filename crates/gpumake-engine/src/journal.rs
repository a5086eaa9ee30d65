//! The record of what each job did, for `explain` and `report`.
//!
//! The journal is one file of JSON lines for each hour. A job appends its line with one write when
//! it ends, so processes need no lock, and a kill costs at most that line.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::json_path::{exact, exact_list};
use crate::store::{JOURNAL, Store, journal_hour};
use crate::sys::files::size_on_disk;
use crate::{Action, Cause, Engine};

const VERSION: u32 = 1;

/// One finished job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The version of this format.
    pub version: u32,
    /// The build that the job belongs to, if that is known.
    pub build: Option<String>,
    /// What it worked on, usually a source file.
    #[serde(with = "exact")]
    pub subject: PathBuf,
    /// The folder that it was called in.
    #[serde(with = "exact")]
    pub directory: PathBuf,
    /// What it made, the main output first.
    #[serde(with = "exact_list")]
    pub outputs: Vec<PathBuf>,
    /// When it began.
    pub started: SystemTime,
    /// How long it took, waiting included.
    pub elapsed: Duration,
    /// How long the programs that it did not have to run would have taken.
    pub saved: Duration,
    /// How long the programs ran that only served to skip others.
    #[serde(default)]
    pub attempts: Duration,
    /// How it ended.
    pub verdict: Verdict,
    /// Whether a hit came from the remote cache.
    pub downloaded: bool,
    /// Why it was not a hit.
    pub causes: Vec<Cause>,
    /// Its stages, in the order that they ended. A hit has none.
    pub stages: Vec<StageRecord>,
    /// Why stages ran that might have been skipped.
    #[serde(default)]
    pub remarks: Vec<Remark>,
}

/// Why a stage had to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    /// The name of the stage.
    pub stage: String,
    /// What tells it from others of that stage.
    pub variant: String,
    /// The reason, in words.
    pub reason: String,
}

impl Entry {
    /// Whether a build with nothing to do has recorded it: a hit that had no output and saved no work.
    pub fn is_up_to_date(&self) -> bool {
        self.verdict == Verdict::Hit && self.outputs.is_empty() && self.saved.is_zero()
    }

    pub(crate) fn begin(subject: PathBuf, directory: PathBuf, outputs: Vec<PathBuf>) -> Self {
        Self {
            version: VERSION,
            build: None,
            subject,
            directory,
            outputs,
            started: SystemTime::now(),
            elapsed: Duration::ZERO,
            saved: Duration::ZERO,
            attempts: Duration::ZERO,
            verdict: Verdict::Failed,
            downloaded: false,
            causes: Vec::new(),
            stages: Vec::new(),
            remarks: Vec::new(),
        }
    }
}

/// How a job ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Verdict {
    /// Its outputs came from the cache, and no program started.
    Hit,
    /// At least one program ran.
    Built,
    /// A program failed.
    Failed,
    /// The real tool ran unchanged, without the cache.
    PassedThrough {
        /// The kind of reason, as the statistics count it.
        reason: String,
        /// The option, line or file at fault.
        detail: String,
    },
}

/// One action of a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StageRecord {
    /// The name of its stage.
    pub stage: String,
    /// What tells it from others of that stage, such as an architecture.
    pub variant: String,
    /// What became of it.
    pub outcome: Outcome,
    /// When its program started, or when it was skipped.
    pub started: SystemTime,
    /// How long its program ran.
    pub elapsed: Duration,
    /// The processor time that it used here.
    pub cpu: Duration,
    /// The most memory that it used here, in bytes.
    pub peak_memory: u64,
    /// How long it would have run, if it was skipped.
    pub saved: Duration,
}

impl StageRecord {
    pub(crate) fn new(action: &Action, outcome: Outcome, started: SystemTime) -> Self {
        Self {
            stage: action.stage.name.to_owned(),
            variant: action.variant.clone(),
            outcome,
            started,
            elapsed: Duration::ZERO,
            cpu: Duration::ZERO,
            peak_memory: 0,
            saved: Duration::ZERO,
        }
    }
}

/// What became of an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It ran here.
    Ran,
    /// It ran here, and failed.
    Failed,
    /// It ran on a remote worker.
    Remote,
    /// The cache had its result.
    Reused,
    /// The remote cache had its result.
    Downloaded,
    /// Its inputs changed, but in no way that its result depends on.
    CutOff,
}

impl Engine {
    /// The journal's entries from the last to end backwards, read as they are asked for.
    pub fn journal(&self) -> impl Iterator<Item = Entry> + use<> {
        let files = std::fs::read_dir(self.cache().store.root().join(JOURNAL));
        let mut hours: Vec<_> = (files.into_iter().flatten().flatten())
            .filter_map(|file| Some((journal_hour(file.file_name().to_str()?)?, file.path())))
            .collect();
        hours.sort();
        hours.into_iter().rev().flat_map(|(_, path)| {
            let text = std::fs::read(path).unwrap_or_default();
            let lines: Vec<_> = BufRead::split(text.as_slice(), b'\n').flatten().collect();
            (lines.into_iter().rev())
                .filter_map(|line| serde_json::from_slice::<Entry>(&line).ok())
                .filter(|entry| entry.version == VERSION)
        })
    }
}

pub(crate) fn append(store: &Store, entry: &Entry) -> io::Result<()> {
    // The line break comes first, so that a line cut short by a full disk spoils no other.
    let mut line = vec![b'\n'];
    serde_json::to_writer(&mut line, entry)?;
    let hour = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
        / 3600;
    let path = store.folder(JOURNAL)?.join(format!("{hour}.jsonl"));
    let mut file = (store.cache_folder).open(&path, fs_err::OpenOptions::new().append(true))?;
    let before = size_on_disk(&file.metadata()?);
    file.write_all(&line)?;
    store.note_growth(size_on_disk(&file.metadata()?).saturating_sub(before));
    Ok(())
}
