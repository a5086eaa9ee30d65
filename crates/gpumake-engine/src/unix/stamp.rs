//! Tells that a file is untouched without reading it.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use rustix::fs::{AtFlags, Mode, OFlags, StatxFlags, makedev, open, statx};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use super::paths;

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

/// Takes the stamps of sorted paths. It walks to a folder once for all the files in it, which
/// matters where a toolkit is reached through links.
#[derive(Default)]
pub(crate) struct Stamper<'a>(Option<(&'a OsStr, OwnedFd)>);

impl<'a> Stamper<'a> {
    /// The stamp at `path`, with links followed.
    pub(crate) fn stamp(&mut self, path: &'a OsStr) -> Option<Stamp> {
        let (folder, name) = paths::split(path)?;
        if self.0.as_ref().is_none_or(|(last, _)| *last != folder) {
            let opened = open(folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
            self.0 = Some((folder, opened.ok()?));
        }
        let (_, folder) = self.0.as_ref()?;
        let found = statx(folder, name, AtFlags::empty(), StatxFlags::BASIC_STATS).ok()?;
        Some(Stamp {
            device: makedev(found.stx_dev_major, found.stx_dev_minor),
            inode: found.stx_ino,
            size: found.stx_size,
            modified: nanoseconds(found.stx_mtime.tv_sec, found.stx_mtime.tv_nsec.into()),
            changed: nanoseconds(found.stx_ctime.tv_sec, found.stx_ctime.tv_nsec.into()),
        })
    }
}

fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(SECOND).saturating_add(fraction)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_the_same_by_the_path_and_by_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        let paths = [
            "a.h", "link.h", "gone.h", "gone/a.h", "up/a.h", "a.h/", "a.h/a.h",
        ];
        let paths = paths.map(|name| folder.path().join(name));
        fs_err::write(&paths[0], "a").unwrap();
        std::os::unix::fs::symlink("a.h", &paths[1]).unwrap();
        std::os::unix::fs::symlink(".", folder.path().join("up")).unwrap();
        let mut stamper = Stamper::default();
        for path in &paths {
            let expected = path.metadata().ok().map(|found| Stamp::of(&found));
            assert_eq!(stamper.stamp(path.as_os_str()), expected, "{path:?}");
        }
    }
}
