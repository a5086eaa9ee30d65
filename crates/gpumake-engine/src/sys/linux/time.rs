//! The clocks from which file systems take file times.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;

use rustix::time::{ClockId, clock_gettime};

pub(crate) const SECOND: i64 = 1_000_000_000;

/// The magic numbers of the file systems that take their times from a server.
pub(super) const NETWORKED: [u32; 10] = [
    0x0000_6969, // NFS
    0x00c3_6400, // Ceph
    0x0102_1997, // 9P
    0x0bd0_0bd0, // Lustre
    0x1983_0326, // BeeGFS
    0x4750_4653, // GPFS
    0x5346_414f, // AFS
    0x6573_5546, // FUSE, as under sshfs and virtiofs
    0xfe53_4d42, // SMB 2 and 3
    0xff53_4d42, // CIFS
];

/// No write from now on gets an earlier time than this.
pub(crate) fn earliest_file_time() -> i64 {
    read(ClockId::RealtimeCoarse)
}

/// No write so far has got a later time than this.
pub(crate) fn exact() -> i64 {
    read(ClockId::Realtime)
}

fn read(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    nanoseconds(time.tv_sec, time.tv_nsec)
}

/// How many nanoseconds at most the clock of `device`, which holds `path`, is behind this machine's.
pub(crate) fn lag(device: u64, path: &Path) -> i64 {
    static MEASURED: Mutex<BTreeMap<u64, i64>> = Mutex::new(BTreeMap::new());
    let mut measured = MEASURED.lock().expect("no holder of this lock panics");
    if let Some(lag) = measured.get(&device) {
        return *lag;
    }
    let lag = match file_system(path) {
        Some(kind) if NETWORKED.contains(&kind) => measure_lag(device, path),
        _ => Some(0),
    };
    measured.extend(lag.map(|lag| (device, lag)));
    lag.unwrap_or(0)
}

/// Reads a file server's clock by creating a file in the nearest writable folder.
fn measure_lag(device: u64, path: &Path) -> Option<i64> {
    let is_there = |folder: &&Path| folder.metadata().is_ok_and(|found| found.dev() == device);
    let mut folders = path.ancestors().skip(1).take_while(is_there);
    let file = folders.find_map(|folder| tempfile::tempfile_in(folder).ok())?;
    let made = file.metadata().ok()?;
    let lag = exact() - nanoseconds(made.ctime(), made.ctime_nsec());
    Some(lag.max(0))
}

/// The magic number of the file system that holds `path`.
pub(super) fn file_system(path: &Path) -> Option<u32> {
    Some(rustix::fs::statfs(path).ok()?.f_type as u32)
}

pub(super) fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(SECOND).saturating_add(fraction)
}
