//! Counts finished jobs, and carries out the commands of `gpumake cache`.

use std::io;

use crate::journal::{Entry, Outcome, Verdict};
use crate::stats::{Stats, VERSION};
use crate::{Checked, Engine, Removed};

impl Stats {
    fn add(&mut self, entry: &Entry) {
        if entry.is_up_to_date() {
            return;
        }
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
        self.saved_seconds += entry.saved.as_secs_f64() - entry.attempts.as_secs_f64();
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
