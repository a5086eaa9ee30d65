//! Counters of what the cache did.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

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
    /// How long the programs that did not have to run would have taken, less the time of the
    /// attempts to skip them.
    pub saved_seconds: f64,
    /// The disk space that the cache's files take.
    pub size_bytes: u64,
}

/// How many jobs had each [`Verdict`](crate::Verdict).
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

/// How many of a stage's actions had each [`Outcome`](crate::journal::Outcome).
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
