//! Keeps `stats.json`, whose running total of the store's size decides when to trim.
//!
//! A process reserves space in the total before it stores a file, and releases what it has not used
//! whenever it updates the counters. So the total covers the files of a process that is killed, or
//! that never finishes a job. A total that is too high only brings the next trim forward, and each
//! trim measures the store afresh.

use std::io::{self, Read, Seek, Write};
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::layout::{STATS, Store};
use super::maintenance::Removed;
use crate::stats::{Stats, VERSION};

/// A process reserves this fraction of the bound ahead, so that a compile takes the lock once for
/// its dozens of files. A trim forgets what is reserved, so the fraction is small.
const RESERVATIONS_IN_BOUND: u64 = 4096;

#[derive(Serialize, Deserialize)]
struct Saved {
    #[serde(flatten)]
    stats: Stats,
    /// Whether the total counts disk space. If not, as in a file of release 0.1.0, it is measured again.
    #[serde(default)]
    is_size_on_disk: bool,
}

impl Store {
    /// Makes sure that the total includes `bytes` that are about to be stored, and that they fit.
    pub(super) fn reserve(&self, bytes: u64) -> io::Result<()> {
        let spend = |left: i64| left.checked_sub_unsigned(bytes).filter(|left| *left >= 0);
        if bytes == 0 || self.reserved.fetch_update(Relaxed, Relaxed, spend).is_ok() {
            return Ok(());
        }
        self.sweep_temporary_files();
        let ahead = self.bound / RESERVATIONS_IN_BOUND;
        self.update_stats(|stats| {
            self.make_room(stats, bytes)?;
            stats.size_bytes += bytes + ahead;
            Ok(())
        })?;
        self.reserved.fetch_add(ahead.cast_signed(), Relaxed);
        Ok(())
    }

    /// Counts `bytes` at the next update of the counters, for a caller that is about to make one.
    pub(crate) fn note_growth(&self, bytes: u64) {
        self.reserved.fetch_sub(bytes.cast_signed(), Relaxed);
    }

    /// Trims the store if `bytes` more would take it past its bound.
    pub(crate) fn make_room(&self, stats: &mut Stats, bytes: u64) -> io::Result<()> {
        if stats.size_bytes.saturating_add(bytes) > self.bound {
            // Trimming lists every file, so it makes room for many jobs at once.
            self.trim_counted(stats, self.bound / 10 * 9)?;
        }
        Ok(())
    }

    pub(crate) fn trim_counted(&self, stats: &mut Stats, size: u64) -> io::Result<Removed> {
        let removed = self.trim(size)?;
        stats.size_bytes = removed.remaining_bytes;
        Ok(removed)
    }

    pub(crate) fn read_stats(&self) -> Option<Stats> {
        let path = Some(self.root.join(STATS)).filter(|path| path.exists())?;
        // A cache that cannot be locked, such as a read-only one, has no writer either.
        let _no_writer = self.lock(STATS);
        Some(parse(&mut std::fs::File::open(path).ok()?)?.stats)
    }

    pub(crate) fn update_stats<T>(
        &self,
        change: impl FnOnce(&mut Stats) -> io::Result<T>,
    ) -> io::Result<T> {
        let _only_writer = self.lock(STATS)?;
        let mut options = fs_err::OpenOptions::new();
        let path = self.root.join(STATS);
        let mut file = (self.cache_folder).open(&path, options.read(true).write(true))?;
        let unused = self.reserved.swap(0, Relaxed);
        let (mut stats, has_total) = parse(&mut file)
            .map(|saved| (saved.stats, saved.is_size_on_disk))
            .unwrap_or_default();
        stats.size_bytes = if has_total {
            stats.size_bytes.saturating_add_signed(-unused)
        } else {
            self.measure()
        };
        let changed = change(&mut stats)?;
        stats.version = VERSION;
        let text = serde_json::to_vec(&Saved {
            stats,
            is_size_on_disk: true,
        })?;
        file.rewind()?;
        file.write_all(&text)?;
        file.set_len(text.len() as u64)?;
        Ok(changed)
    }
}

/// Releases what was reserved and not used since the last job ended.
impl Drop for Store {
    fn drop(&mut self) {
        if *self.reserved.get_mut() != 0 && self.root.exists() {
            let _ = self.update_stats(|_| Ok(()));
        }
    }
}

fn parse(file: &mut impl Read) -> Option<Saved> {
    let mut text = Vec::new();
    file.read_to_end(&mut text).ok()?;
    serde_json::from_slice(&text).ok()
}
