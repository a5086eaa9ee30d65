//! The clock from which file systems take file times.

use std::time::Duration;

use super::platform::time;

/// A reading of the clock that file systems use, in nanoseconds since 1970. Any later write gets
/// this time or a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub(super) i64);

impl Moment {
    /// The present. A file written just before it may also have this time.
    pub fn now() -> Self {
        Self(time::earliest_file_time())
    }

    /// Waits, some milliseconds at most, for a moment that is after every write made so far.
    pub fn after_all_writes() -> Self {
        let latest = Self(time::exact());
        // Bounded, in case the clock is set back meanwhile.
        for _ in 0..40 {
            if Self::now() > latest {
                break;
            }
            std::thread::sleep(Duration::from_micros(500));
        }
        Self::now()
    }
}
