//! The budget of all processes that share a cache, kept without a daemon.
//!
//! Each program that runs or waits has a [`HeldFile`] in one folder, with its [`Claim`]. Whoever
//! arrives or leaves takes the folder's lock, and admits the waiters that now fit by renaming their
//! files from `NAME.waiting` to `NAME.running`.
//!
//! Each machine has its own folder, so every heartbeat in it is by this machine's clock.

use std::cmp::Reverse;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::admission::{Claim, Load};
use crate::cache::encode;
use crate::lock::held::{HeldFile, SUSPENDED_AFTER, Snapshot};
use crate::lock::owner::Liveness;
use crate::lock::{Backoff, Lock};

const WAITING: &str = "waiting";
const RUNNING: &str = "running";

/// How often a waiter looks for the claims of killed and suspended processes, which tell nobody.
const SWEEP_EVERY: Duration = Duration::from_millis(250);

/// A claim that has been admitted, until this is dropped.
pub(super) struct Place {
    folder: PathBuf,
    file: Option<HeldFile>,
}

impl Place {
    pub(super) fn wait_for(folder: &Path, claim: &Claim) -> io::Result<Self> {
        loop {
            if let Some(file) = queue(folder, claim.clone())? {
                let (folder, file) = (folder.to_owned(), Some(file));
                return Ok(Self { folder, file });
            }
        }
    }
}

/// Waits until `claim` is admitted, or until its file is removed, as a trim does to that of a
/// process that has long been suspended.
fn queue(folder: &Path, mut claim: Claim) -> io::Result<Option<HeldFile>> {
    let mut ledger = Ledger::open(folder)?;
    for other in &ledger.lines {
        claim.limits.inherit_memory(&other.claim.limits);
    }
    // Process ids repeat between containers, so the name is random.
    let name = RandomState::new().hash_one(claim.arrived);
    let [waiting, running] = [WAITING, RUNNING].map(|end| folder.join(format!("{name:x}.{end}")));
    let file = HeldFile::create(vec![waiting.clone(), running.clone()], &encode(&claim)?)?;
    ledger.lines.push(Line {
        claim,
        state: State::Waiting,
        path: waiting.clone(),
    });
    ledger.admit()?;

    let (mut backoff, mut swept) = (Backoff::default(), Instant::now());
    while fs_err::exists(&waiting)? {
        backoff.pause();
        if swept.elapsed() > SWEEP_EVERY {
            if !was_just_swept(folder) {
                Ledger::open(folder)?.admit()?;
            }
            swept = Instant::now();
        }
    }
    Ok(running.exists().then_some(file))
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

/// The claims that count, read and changed under the folder's lock.
struct Ledger {
    lines: Vec<Line>,
    _lock: Lock,
}

struct Line {
    claim: Claim,
    state: State,
    /// Not an open file: `make -j` can bring more waiters than a process may have of those.
    path: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Running,
    /// Admitted, and then suspended.
    Suspended,
}

impl Line {
    /// Reads a claim that counts, and removes a dead one.
    fn read(path: PathBuf) -> Option<Self> {
        let is_admitted = match path.extension()?.to_str()? {
            WAITING => false,
            RUNNING => true,
            _ => return None,
        };
        let seen = Snapshot::of(&path).ok()??;
        let is_silent = (seen.renewed.elapsed()).is_ok_and(|age| age > SUSPENDED_AFTER);
        let state = match (seen.liveness(), is_silent, is_admitted) {
            (Liveness::Dead, ..) => {
                let _ = std::fs::remove_file(path);
                return None;
            }
            (_, false, false) => State::Waiting,
            (_, false, true) => State::Running,
            (Liveness::Alive, true, true) => State::Suspended,
            // A suspended waiter needs nothing. A silent process in another container may be dead,
            // and would then keep its memory for good. Either counts again if it resumes.
            (_, true, _) => return None,
        };
        let claim = postcard::from_bytes(&seen.payload).ok()?;
        Some(Self { claim, state, path })
    }
}

impl Ledger {
    fn open(folder: &Path) -> io::Result<Self> {
        let lock = Lock::wait_for(folder.join("lock"))?;
        let files = fs_err::read_dir(folder)?.flatten();
        let lines = files.filter_map(|file| Line::read(file.path())).collect();
        Ok(Self { lines, _lock: lock })
    }

    /// Admits the waiters that fit, by priority.
    fn admit(mut self) -> io::Result<()> {
        (self.lines).sort_by_key(|line| (Reverse(line.claim.priority), line.claim.arrived));
        let lines = |state| self.lines.iter().filter(move |line| line.state == state);
        let mut load = Load::default();
        load.running = lines(State::Running).map(|line| &line.claim).collect();
        load.suspended = lines(State::Suspended).map(|line| &line.claim).collect();
        for line in lines(State::Waiting) {
            if load.may_start(&line.claim) {
                match fs_err::rename(&line.path, line.path.with_extension(RUNNING)) {
                    Ok(()) => load.running.push(&line.claim),
                    // A claim that has gone meanwhile needs no room.
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::admission::tests::claim;
    use crate::lock::held::contents;
    use crate::lock::owner::Owner;

    #[test]
    fn a_dead_claim_holds_nothing_and_nor_does_a_silent_one_from_another_container() {
        let folder = tempfile::tempdir().unwrap();
        let [dead, silent] = ["dead.running", "silent.running"].map(|it| folder.path().join(it));
        let everything = encode(&claim(100, true)).unwrap();
        std::fs::write(&dead, contents(Some(&Owner::dead()), &everything)).unwrap();
        std::fs::write(&silent, contents(None, &everything)).unwrap();
        let file = std::fs::File::open(&silent).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        let _places = [0; 2].map(|_| Place::wait_for(folder.path(), &claim(50, false)).unwrap());
        assert_eq!([dead.exists(), silent.exists()], [false, true]);
    }
}
