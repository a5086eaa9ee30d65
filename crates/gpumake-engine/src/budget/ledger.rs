//! The budget of all processes that share a cache, kept without a daemon.
//!
//! Each program that runs or waits has a file in one folder, locked by its process, that holds its
//! [`Claim`]. A file that nobody locks belongs to a dead process. Whoever arrives or leaves takes
//! the folder's lock and admits the waiters that now fit, by adding one byte to their files.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::Request;
use crate::cache::encode;

const CLAIM_PREFIX: &str = "claim-";
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// How often a waiter looks for the claims of killed processes, which tell nobody that they left.
const SWEEP_EVERY: Duration = Duration::from_millis(400);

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
    fn fits_beside(&self, running: &[Self]) -> bool {
        let (MemoryLimit::Stated(limit) | MemoryLimit::Available(limit)) = self.limits.memory;
        let all = || running.iter().chain([self]);
        running.is_empty()
            || (running.len() < self.limits.jobs
                && all().all(|claim| !claim.alone)
                && all().map(|claim| claim.memory).sum::<u64>() <= limit)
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
    file: Option<NamedTempFile>,
}

impl Place {
    pub(super) fn wait_for(folder: &Path, mut claim: Claim) -> io::Result<Self> {
        let mut ledger = Ledger::open(folder)?;
        for other in &ledger.lines {
            claim.inherit_limit(&other.claim);
        }
        let mut file = NamedTempFile::with_prefix_in(CLAIM_PREFIX, folder)?;
        file.as_file().lock()?;
        let encoded = encode(&claim)?;
        file.write_all(&encoded)?;
        ledger.lines.extend(Line::read(file.path()));
        ledger.admit()?;

        let (mut pause, mut swept) = (Duration::from_micros(500), Instant::now());
        while file.as_file().metadata()?.len() == encoded.len() as u64 {
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
            if swept.elapsed() > SWEEP_EVERY {
                // If the cache was deleted, nobody will ever admit this claim.
                fs_err::metadata(file.path())?;
                Ledger::open(folder)?.admit()?;
                swept = Instant::now();
            }
        }
        Ok(Self {
            folder: folder.to_owned(),
            file: Some(file),
        })
    }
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
    _lock: File,
}

struct Line {
    claim: Claim,
    admitted: bool,
    file: File,
}

impl Line {
    /// Reads a live claim, and removes a dead one.
    fn read(path: &Path) -> Option<Self> {
        let mut file = File::options().read(true).append(true).open(path).ok()?;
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
            file,
        })
    }
}

impl Ledger {
    fn open(folder: &Path) -> io::Result<Self> {
        let lock = fs_err::File::create(folder.join("lock"))?.into_file();
        lock.lock()?;
        let lines = (std::fs::read_dir(folder)?.flatten())
            .filter(|file| file.file_name().to_string_lossy().starts_with(CLAIM_PREFIX))
            .filter_map(|file| Line::read(&file.path()))
            .collect();
        Ok(Self { lines, _lock: lock })
    }

    /// Admits waiters by priority, up to the first that does not fit: letting smaller ones pass
    /// it could keep it waiting until the end of the build.
    fn admit(self) -> io::Result<()> {
        let (running, mut waiting): (Vec<_>, Vec<_>) =
            self.lines.into_iter().partition(|line| line.admitted);
        let mut running: Vec<_> = running.iter().map(|line| line.claim).collect();
        waiting.sort_by_key(|line| (Reverse(line.claim.priority), line.claim.arrived));
        for mut line in waiting {
            if !line.claim.fits_beside(&running) {
                break;
            }
            line.file.write_all(b"+")?;
            running.push(line.claim);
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
        assert!(small.fits_beside(&[small, claim(80, false)]));
        assert!(!small.fits_beside(&[small, claim(81, false)]));
        assert!(!small.fits_beside(&[small; 3]));
        assert!(!small.fits_beside(&[claim(10, true)]));
        assert!(!claim(10, true).fits_beside(&[small]));
        assert!(claim(500, true).fits_beside(&[]));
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
