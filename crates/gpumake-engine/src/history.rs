//! What is remembered of the last job that made the same outputs. It guides scheduling and
//! explains misses; it never decides a result.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::temporary::name_in_series;
use crate::{Cache, Cause, Cost, Digest, Key, Observations, cause};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct History {
    pub(crate) last: Option<LastResult>,
    /// The last real run of each stage and variant.
    pub(crate) costs: BTreeMap<(String, String), Cost>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LastResult {
    pub(crate) key: Key,
    /// The blob of its observations, or the reason that it was not stored.
    pub(crate) observed: Result<Option<Digest>, String>,
}

impl History {
    pub(crate) fn key(subject: &Path, outputs: &[PathBuf]) -> Key {
        Key::new("history")
            .setting("subject", subject)
            .arguments(outputs.iter().map(|it| name_in_series(it).unwrap_or(it)))
    }

    /// How long the job's programs take when all of them run.
    pub(crate) fn work(&self) -> Option<Duration> {
        let durations = self.costs.values().map(|cost| cost.duration);
        durations.reduce(|sum, duration| sum + duration)
    }

    /// Why `key` finds no result, given that the last job did or made one.
    pub(crate) fn explain(&self, key: &Key, cache: &Cache) -> Vec<Cause> {
        let Some(last) = &self.last else {
            return vec![Cause::FirstBuild];
        };
        let mut causes = cause::between(&last.key, key);
        match &last.observed {
            Ok(blob) => {
                let observations = blob.and_then(|blob| Observations::load(cache, blob));
                causes.extend(observations.unwrap_or_default().changes(cache));
            }
            Err(reason) if causes.is_empty() => causes.push(Cause::NotStored {
                reason: reason.clone(),
            }),
            Err(_) => {}
        }
        if causes.is_empty() {
            causes.push(Cause::Evicted);
        }
        causes.sort();
        causes.dedup();
        causes
    }
}
