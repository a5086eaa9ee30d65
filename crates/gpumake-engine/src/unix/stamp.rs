//! Tells that a file is untouched without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;

/// A reading of the clock that file systems use. Any later write bears this time or a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(i64);

impl Moment {
    /// The present. A file written just before it may also bear this time.
    pub fn now() -> Self {
        Self::read(ClockId::RealtimeCoarse)
    }

    /// Waits, a few milliseconds at most, for a moment that is after every write made so far.
    pub fn after_all_writes() -> Self {
        let latest = Self::read(ClockId::Realtime);
        // Bounded, in case the clock is set back meanwhile.
        for _ in 0..40 {
            if Self::now() > latest {
                break;
            }
            std::thread::sleep(Duration::from_micros(500));
        }
        Self::now()
    }

    fn read(clock: ClockId) -> Self {
        let time = clock_gettime(clock);
        Self(nanoseconds(time.tv_sec, time.tv_nsec))
    }
}

/// A file's identity, size and times.
///
/// It includes the change time, which no program can set, so a file that was replaced or rewritten
/// has another stamp even if its modification time was put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    modified: i64,
    changed: i64,
}

impl Stamp {
    /// The stamp in `metadata`.
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.size(),
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether both stamps are of one file, whatever has been written to it between them.
    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        (self.device, self.inode) == (other.device, other.inode)
    }

    /// Whether the file may have been written at or after `moment`. If not, a write after that
    /// moment is sure to give it another stamp.
    pub fn changed_since(&self, moment: Moment) -> bool {
        // A whole second suggests a file system that rounds times down, by up to two seconds.
        let rounding = if self.changed % SECOND == 0 {
            2 * SECOND
        } else {
            0
        };
        self.changed.saturating_add(rounding) >= moment.0
    }
}

fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(SECOND).saturating_add(fraction)
}
