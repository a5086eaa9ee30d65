//! Counters of what the cache did.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

use crate::journal::{Entry, Outcome, Verdict};
use crate::{Checked, Engine, Removed};

pub(crate) const VERSION: u32 = 1;

/// Totals over all jobs since the counters were last zeroed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stats {
    /// The version of this format.
    pub version: u32,
    /// Jobs, by how they ended.
    pub calls: Calls,
    /// Actions, by stage.
    pub stages: BTreeMap<String, StageCounts>,
    /// Jobs that bypassed the cache, by reason.
    pub passed_through: BTreeMap<String, u64>,
    /// Times that the cache could not be read or written.
    pub faults: u64,
    /// How long the programs that did not have to run would have taken.
    pub saved_seconds: f64,
    /// The disk space that the cache's files take.
    pub size_bytes: u64,
}

/// How many jobs had each [`Verdict`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "one counter for each verdict")]
pub struct Calls {
    pub hit: u64,
    pub built: u64,
    pub failed: u64,
    pub passed_through: u64,
    /// The hits that came from the remote cache.
    pub downloaded: u64,
}

/// How many of a stage's actions had each [`Outcome`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "one counter for each outcome")]
pub struct StageCounts {
    pub ran: u64,
    pub failed: u64,
    pub reused: u64,
    pub cut_off: u64,
    pub remote: u64,
    pub downloaded: u64,
}

impl Stats {
    fn add(&mut self, entry: &Entry) {
        *match &entry.verdict {
            Verdict::Hit => &mut self.calls.hit,
            Verdict::Built => &mut self.calls.built,
            Verdict::Failed => &mut self.calls.failed,
            Verdict::PassedThrough { reason, .. } => {
                *self.passed_through.entry(reason.clone()).or_default() += 1;
                &mut self.calls.passed_through
            }
        } += 1;
        self.calls.downloaded += u64::from(entry.downloaded);
        self.saved_seconds += entry.saved.as_secs_f64();
        for step in &entry.stages {
            let counts = self.stages.entry(step.stage.clone()).or_default();
            *match step.outcome {
                Outcome::Ran => &mut counts.ran,
                Outcome::Failed => &mut counts.failed,
                Outcome::Reused => &mut counts.reused,
                Outcome::CutOff => &mut counts.cut_off,
                Outcome::Remote => &mut counts.remote,
                Outcome::Downloaded => &mut counts.downloaded,
            } += 1;
        }
    }
}

impl Engine {
    /// The counters, with the cache's size measured afresh.
    pub fn stats(&self) -> Stats {
        let store = &self.cache().store;
        Stats {
            version: VERSION,
            size_bytes: store.measure(),
            ..store.read_stats().unwrap_or_default()
        }
    }

    /// Sets the counters to zero.
    pub fn zero_stats(&self) -> io::Result<()> {
        self.cache().store.update_stats(|stats| {
            *stats = Stats {
                size_bytes: stats.size_bytes,
                ..Stats::default()
            };
            Ok(())
        })
    }

    /// Removes the least recently used files until the cache takes at most `size` bytes.
    pub fn trim_cache(&self, size: u64) -> io::Result<Removed> {
        let store = &self.cache().store;
        store.update_stats(|stats| store.trim_counted(stats, size))
    }

    /// Checks every stored file, and removes those that are damaged.
    pub fn verify_cache(&self) -> io::Result<Checked> {
        self.cache().store.verify()
    }

    /// Counts a finished job, and keeps the cache within its bound.
    pub(crate) fn count(&self, entry: &Entry) -> io::Result<()> {
        let store = &self.cache().store;
        store.update_stats(|stats| {
            stats.add(entry);
            stats.faults += self.cache().take_faults();
            store.make_room(stats, 0)
        })
    }
}
