//! The budget of all processes that share a cache, kept without a daemon.
//!
//! Each program that runs or waits has a file in one folder, locked by its process, that holds its
//! [`Claim`]. A file that nobody locks belongs to a dead process. Whoever arrives or leaves takes
//! the folder's lock and admits the waiters that now fit, by adding one byte to their files.
//!
//! The programs of a suspended process keep their memory, but hold up nobody otherwise.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempPath};

use super::Request;
use crate::cache::encode;
use crate::lock::pulse::{self, Pulse};
use crate::lock::{Lock, Patience};

const CLAIM_PREFIX: &str = "claim-";

/// How often a waiter looks for the claims of killed and suspended processes, which tell nobody.
const SWEEP_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Limits {
    pub(super) jobs: usize,
    pub(super) memory: MemoryLimit,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum MemoryLimit {
    /// The user's figure.
    Stated(u64),
    /// What was free when the build began.
    Available(u64),
}

/// A request, with the limits that its process was given.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Claim {
    memory: u64,
    priority: Duration,
    alone: bool,
    arrived: SystemTime,
    limits: Limits,
}

impl Claim {
    pub(super) fn new(request: Request, limits: Limits) -> Self {
        Self {
            memory: request.memory,
            priority: request.priority,
            alone: request.alone,
            arrived: SystemTime::now(),
            limits,
        }
    }

    /// A program larger than the whole budget runs when nothing else does.
    fn fits_beside(&self, running: &[Self], suspended_memory: u64) -> bool {
        let (MemoryLimit::Stated(limit) | MemoryLimit::Available(limit)) = self.limits.memory;
        let all = || running.iter().chain([self]);
        running.is_empty()
            || (running.len() < self.limits.jobs
                && all().all(|claim| !claim.alone)
                && suspended_memory + all().map(|claim| claim.memory).sum::<u64>() <= limit)
    }

    /// What is free now already lacks what earlier claims use, which must not count twice.
    fn inherit_limit(&mut self, earlier: &Self) {
        if let (MemoryLimit::Available(own), MemoryLimit::Available(theirs)) =
            (&mut self.limits.memory, earlier.limits.memory)
        {
            *own = theirs.max(*own);
        }
    }
}

/// A claim that has been admitted, until this is dropped.
pub(super) struct Place {
    folder: PathBuf,
    file: Option<(TempPath, Pulse)>,
}

impl Place {
    pub(super) fn wait_for(folder: &Path, mut claim: Claim) -> io::Result<Self> {
        let mut ledger = Ledger::open(folder)?;
        for other in &ledger.lines {
            claim.inherit_limit(&other.claim);
        }
        let (mut file, path) = NamedTempFile::with_prefix_in(CLAIM_PREFIX, folder)?.into_parts();
        file.lock()?;
        let encoded = encode(&claim)?;
        file.write_all(&encoded)?;
        let pulse = Pulse::start(file)?;
        ledger.lines.extend(Line::read(&path));
        ledger.admit()?;

        let (mut patience, mut swept) = (Patience::default(), Instant::now());
        while pulse.file().metadata()?.len() == encoded.len() as u64 {
            patience.pause();
            if swept.elapsed() > SWEEP_EVERY {
                // If the cache was deleted, nobody will ever admit this claim.
                fs_err::metadata(&path)?;
                if !was_just_swept(folder) {
                    Ledger::open(folder)?.admit()?;
                }
                swept = Instant::now();
            }
        }
        Ok(Self {
            folder: folder.to_owned(),
            file: Some((path, pulse)),
        })
    }
}

/// Each use of the lock changes its folder's time. One sweep serves every waiter, and hundreds
/// of them would otherwise keep the lock from those that arrive and leave.
fn was_just_swept(folder: &Path) -> bool {
    let used = folder.metadata().and_then(|metadata| metadata.modified());
    used.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < SWEEP_EVERY))
}

impl Drop for Place {
    fn drop(&mut self) {
        self.file = None;
        let _ = Ledger::open(&self.folder).and_then(Ledger::admit);
    }
}

/// The live claims, read and changed under the folder's lock.
struct Ledger {
    lines: Vec<Line>,
    _lock: Lock,
}

struct Line {
    claim: Claim,
    admitted: bool,
    suspended: bool,
    /// Not an open file: `make -j` can bring more waiters than a process may have of those.
    path: PathBuf,
}

impl Line {
    /// Reads a live claim, and removes a dead one.
    fn read(path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        if file.try_lock_shared().is_ok() {
            let _ = std::fs::remove_file(path);
            return None;
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (claim, rest) = postcard::take_from_bytes(&bytes).ok()?;
        let admitted = !rest.is_empty();
        Some(Self {
            claim,
            admitted,
            suspended: pulse::has_stopped(&file),
            path: path.to_owned(),
        })
    }
}

impl Ledger {
    fn open(folder: &Path) -> io::Result<Self> {
        let lock = Lock::wait_for(folder.join("lock"))?;
        let lines = (std::fs::read_dir(folder)?.flatten())
            .filter(|file| file.file_name().to_string_lossy().starts_with(CLAIM_PREFIX))
            .filter_map(|file| Line::read(&file.path()))
            .collect();
        Ok(Self { lines, _lock: lock })
    }

    /// Admits waiters by priority, up to the first that does not fit: letting smaller ones pass
    /// it could keep it waiting until the end of the build.
    fn admit(self) -> io::Result<()> {
        let (suspended, active): (Vec<_>, Vec<_>) =
            self.lines.into_iter().partition(|line| line.suspended);
        let held = suspended.iter().filter(|line| line.admitted);
        let suspended_memory = held.map(|line| line.claim.memory).sum();
        let (running, mut waiting): (Vec<_>, Vec<_>) =
            active.into_iter().partition(|line| line.admitted);
        let mut running: Vec<_> = running.iter().map(|line| line.claim).collect();
        waiting.sort_by_key(|line| (Reverse(line.claim.priority), line.claim.arrived));
        for line in waiting {
            if !line.claim.fits_beside(&running, suspended_memory) {
                break;
            }
            // A claim that has gone meanwhile needs no room.
            if let Ok(mut file) = File::options().append(true).open(&line.path) {
                file.write_all(b"+")?;
                running.push(line.claim);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(memory: u64, alone: bool) -> Claim {
        let request = Request {
            memory,
            priority: Duration::ZERO,
            alone,
        };
        let limits = Limits {
            jobs: 3,
            memory: MemoryLimit::Stated(100),
        };
        Claim::new(request, limits)
    }

    #[test]
    fn a_claim_fits_by_jobs_memory_and_solitude() {
        let small = claim(10, false);
        assert!(small.fits_beside(&[small, claim(80, false)], 0));
        assert!(!small.fits_beside(&[small, claim(81, false)], 0));
        assert!(!small.fits_beside(&[small; 3], 0));
        assert!(!small.fits_beside(&[claim(10, true)], 0));
        assert!(!claim(10, true).fits_beside(&[small], 0));
        assert!(claim(500, true).fits_beside(&[], 0));
    }

    #[test]
    fn suspended_programs_keep_their_memory_but_never_stop_a_build() {
        let small = claim(10, false);
        assert!(small.fits_beside(&[small], 80));
        assert!(!small.fits_beside(&[small], 81));
        assert!(small.fits_beside(&[], 100));
    }

    #[test]
    fn a_dead_claim_holds_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let dead = folder.path().join("claim-dead");
        let admitted = [encode(&claim(100, true)).unwrap(), b"+".to_vec()].concat();
        std::fs::write(&dead, admitted).unwrap();
        let _place = Place::wait_for(folder.path(), claim(100, false)).unwrap();
        assert!(!dead.exists());
    }
}
