//! Decides which of the journal's jobs make up the last build under a folder.
//!
//! Jobs carry a build id if they come from `gpumake build`, or from a launcher under Make or Ninja.
//! For calls without an id, the build is the latest burst of calls.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gpumake_engine::journal::Entry;
use gpumake_toolchain::plain_path::without_dots;

use super::jobs::{Build, end_of};

/// A burst ends where no call was running for this long.
const PAUSE: Duration = Duration::from_secs(30);

/// No build with an id is idle for this long, so the journal is read no further back.
const HORIZON: Duration = Duration::from_secs(3600);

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

impl Build {
    /// The last build under the absolute `folder`, or all jobs that ended there `since` a time.
    /// `journal` gives entries in reverse order of their ends.
    pub fn find(
        journal: impl Iterator<Item = Entry>,
        folder: &Path,
        since: Option<SystemTime>,
    ) -> Result<Self, NoBuild> {
        let mut local = journal
            .take_while(|entry| since.is_none_or(|since| end_of(entry) + PAUSE >= since))
            .filter(|entry| is_under(entry, folder))
            .peekable();
        let mut entries = match (since, local.peek().and_then(|last| last.build.clone())) {
            (Some(since), _) => local.filter(|entry| end_of(entry) >= since).collect(),
            (None, Some(build_id)) => with_build_id(local, &build_id),
            (None, None) => burst(local),
        };
        entries.sort_by_key(|entry| entry.started);
        let folder = folder.to_owned();
        if entries.is_empty() {
            let bounded = since.is_some();
            return Err(NoBuild { folder, bounded });
        }
        Ok(Self { folder, entries })
    }
}

fn is_under(entry: &Entry, folder: &Path) -> bool {
    let mut paths = [&entry.directory, &entry.subject]
        .into_iter()
        .chain(&entry.outputs);
    paths.any(|path| without_dots(path).starts_with(folder))
}

fn with_build_id(journal: impl Iterator<Item = Entry>, build_id: &str) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    for entry in journal {
        if entry.build.as_deref() == Some(build_id) {
            entries.push(entry);
        } else if (entries.last()).is_some_and(|first| end_of(&entry) + HORIZON < first.started) {
            break;
        }
    }
    entries
}

/// The calls since the last pause. A build makes each output once, so an output that appears twice
/// means two builds, which are split at the longest gap between those two jobs.
fn burst(journal: impl Iterator<Item = Entry>) -> Vec<Entry> {
    let mut entries = Vec::new();
    // For each entry, how long nothing ran after it.
    let mut gaps = Vec::new();
    let mut producers = HashMap::new();
    let mut earliest = None::<SystemTime>;
    for entry in journal.take_while(|entry| entry.build.is_none()) {
        let gap = earliest.and_then(|start| start.duration_since(end_of(&entry)).ok());
        if gap.is_some_and(|gap| gap > PAUSE) {
            break;
        }
        gaps.push(gap);
        if let Some(output) = entry.outputs.first()
            && let Some(later) = producers.insert(output.clone(), entries.len())
        {
            let longest = (later + 1..gaps.len()).max_by_key(|&index| gaps[index]);
            entries.truncate(longest.unwrap_or(entries.len()));
            break;
        }
        earliest = Some(earliest.map_or(entry.started, |start| start.min(entry.started)));
        entries.push(entry);
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::super::testing::{at, entry};
    use super::*;

    /// The start of each job that is found, of entries given in the order that they ended.
    fn starts(entries: &[Entry], since: Option<u64>) -> Vec<SystemTime> {
        let journal = entries.iter().rev().cloned();
        let build = Build::find(journal, Path::new("/project"), since.map(at)).unwrap();
        build.entries.iter().map(|entry| entry.started).collect()
    }

    #[test]
    fn a_pause_ends_a_burst_but_a_long_job_does_not() {
        let entries = [entry("a", 0, 5), entry("b", 100, 101), entry("c", 102, 900)];
        assert_eq!(starts(&entries, None), [at(100), at(102)]);
        assert_eq!(starts(&entries, Some(3)), [at(0), at(100), at(102)]);
    }

    #[test]
    fn a_quick_rebuild_is_a_build_of_its_own() {
        let first = [entry("a", 0, 2), entry("b", 2, 4), entry("c", 4, 6)];
        let second = [entry("d", 9, 10), entry("a", 10, 12)];
        assert_eq!(
            starts(&[&first[..], &second].concat(), None),
            [at(9), at(10)]
        );
    }

    #[test]
    fn a_marked_build_leaves_out_whatever_ran_beside_it() {
        let with_build_id = |name, start, build_id: &str| Entry {
            build: Some(build_id.into()),
            ..entry(name, start, start + 1)
        };
        let entries = [
            with_build_id("a", 0, "one"),
            with_build_id("b", 1, "two"),
            with_build_id("c", 90, "one"),
        ];
        assert_eq!(starts(&entries, None), [at(0), at(90)]);
    }

    #[test]
    fn a_folder_with_a_longer_name_is_another_folder() {
        assert!(Build::find([entry("a", 0, 1)].into_iter(), Path::new("/pro"), None).is_err());
    }
}
