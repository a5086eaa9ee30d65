//! Detects that a file is unchanged from its metadata, without reading it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::clock::Moment;
use super::platform::time::{self, SECOND};
use crate::Digest;

/// The bits of a mode that tell the kind of file, and their values for two kinds.
const KIND: u32 = 0o170_000;
pub(super) const FOLDER: u32 = 0o040_000;
pub(super) const FILE: u32 = 0o100_000;

/// No server's clock is further behind than this, even if it is set to the wrong time zone.
const MAX_CLOCK_LAG: i64 = 24 * 3600 * SECOND;

/// A file's identity, size and times.
///
/// It includes the change time, which no program can set, so a file that was replaced or rewritten
/// has another stamp even if its modification time was put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub(super) device: u64,
    pub(super) inode: u64,
    /// The kind of file and its permissions, as POSIX writes them.
    pub(super) mode: u32,
    pub(super) size: u64,
    pub(super) modified: i64,
    pub(super) changed: i64,
    /// Set if the times may have been chosen by the tool that made an image of a file system.
    pub(super) contents: Option<Digest>,
}

impl Stamp {
    /// Whether the file is a folder.
    pub fn is_folder(&self) -> bool {
        self.mode & KIND == FOLDER
    }

    /// Whether the file is a regular one, and not a folder, a device or a pipe.
    pub fn is_file(&self) -> bool {
        self.mode & KIND == FILE
    }

    /// The file's size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The modification time, in nanoseconds.
    pub(crate) fn modified(self) -> i64 {
        self.modified
    }

    /// The modification time, in whole seconds.
    pub(crate) fn second(self) -> i64 {
        self.modified.div_euclid(SECOND)
    }

    /// The device and inode, which stay the same whatever is written to the file.
    pub(crate) fn identity(&self) -> (u64, u64) {
        (self.device, self.inode)
    }

    /// Whether the file may have been written at or after `moment`, by this machine's clock. If
    /// not, a write after that moment is sure to give it another stamp.
    pub fn changed_since(&self, moment: Moment) -> bool {
        // A whole second suggests a file system that rounds times down, by up to two seconds.
        let rounding = if self.changed % SECOND == 0 {
            2 * SECOND
        } else {
            0
        };
        self.changed.saturating_add(rounding) >= moment.0
    }

    /// [`Self::changed_since`] for the file at `path`, by the clock of the server that holds it.
    pub fn changed_at_since(&self, path: &Path, moment: Moment) -> bool {
        self.changed_since(Moment(moment.0 - MAX_CLOCK_LAG))
            && self.changed_since(Moment(moment.0 - time::lag(self.device, path)))
    }
}
