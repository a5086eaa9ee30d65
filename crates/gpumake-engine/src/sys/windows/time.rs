//! The clocks from which file systems take file times.

#![allow(
    unsafe_code,
    reason = "the standard library cannot tell a network drive"
)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use windows_sys::Win32::Storage::FileSystem::GetDriveTypeW;
use windows_sys::Win32::System::WindowsProgramming::DRIVE_REMOTE;

use super::paths::wide;

pub(crate) const SECOND: i64 = 1_000_000_000;

/// File times come from a clock that moves at most this many nanoseconds at a time.
const LONGEST_TICK: i64 = 16_000_000;

/// No write from now on gets an earlier time than this.
pub(crate) fn earliest_file_time() -> i64 {
    exact() - LONGEST_TICK
}

/// No write so far has got a later time than this.
pub(crate) fn exact() -> i64 {
    nanoseconds(SystemTime::now())
}

/// How many nanoseconds at most the clock of `device`, which holds `path`, is behind this machine's.
pub(crate) fn lag(device: u64, path: &Path) -> i64 {
    static MEASURED: Mutex<BTreeMap<u64, i64>> = Mutex::new(BTreeMap::new());
    let mut measured = MEASURED.lock().expect("no holder of this lock panics");
    let lag = measured.get(&device).copied().or_else(|| measure_lag(path));
    measured.extend(lag.map(|lag| (device, lag)));
    lag.unwrap_or(0)
}

/// Reads a file server's clock by creating a file in the nearest writable folder.
fn measure_lag(path: &Path) -> Option<i64> {
    let root = wide(&PathBuf::from_iter(path.components().take(2)));
    // SAFETY: the name ends with a zero, and outlives the call.
    if unsafe { GetDriveTypeW(root.as_ptr()) } != DRIVE_REMOTE {
        return Some(0);
    }
    let mut folders = path.ancestors().skip(1);
    let file = folders.find_map(|folder| tempfile::tempfile_in(folder).ok())?;
    let made = file.metadata().and_then(|made| made.modified()).ok()?;
    Some((exact() - nanoseconds(made)).max(0))
}

fn nanoseconds(time: SystemTime) -> i64 {
    let since = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    i64::try_from(since.as_nanos()).unwrap_or(i64::MAX)
}
