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
use crate::lock::held::{HeldFile, Snapshot};
use crate::lock::owner::Liveness;
use crate::lock::{Backoff, Lock};

const LOCK: &str = "lock";
const WAITING: &str = "waiting";
const RUNNING: &str = "running";

/// How often a waiter looks for the claims of killed and suspended processes, which tell nobody.
const SWEEP_EVERY: Duration = Duration::from_millis(250);

/// The longest that a core stays idle before an admitted waiter notices.
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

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

    let (mut backoff, mut swept) = (Backoff::up_to(LONGEST_PAUSE), Instant::now());
    while fs_err::exists(&waiting)? {
        backoff.pause();
        if swept.elapsed() > SWEEP_EVERY {
            // A sweep never waits for the lock: its holder sweeps, and a queue of sweeps would
            // keep those that have been admitted meanwhile from starting.
            if !was_just_swept(folder)
                && let Some(lock) = Lock::unless_busy(folder.join(LOCK))?
            {
                Ledger::read(folder, lock)?.admit()?;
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
        let state = match (is_admitted, seen.is_silent()) {
            // Waiters are many, so each is asked after only when its turn comes.
            (false, false) => State::Waiting,
            _ if remove_if_dead(&path, &seen) => return None,
            (true, false) => State::Running,
            (true, true) if seen.liveness() == Liveness::Alive => State::Suspended,
            // A suspended waiter needs nothing. A silent process in another container may be dead,
            // and would then keep its memory for good. Either counts again if it resumes.
            (_, true) => return None,
        };
        let claim = postcard::from_bytes(&seen.payload).ok()?;
        Some(Self { claim, state, path })
    }
}

fn remove_if_dead(path: &Path, seen: &Snapshot) -> bool {
    let is_dead = seen.liveness() == Liveness::Dead;
    if is_dead {
        let _ = std::fs::remove_file(path);
    }
    is_dead
}

impl Ledger {
    fn open(folder: &Path) -> io::Result<Self> {
        Self::read(folder, Lock::wait_for(folder.join(LOCK))?)
    }

    fn read(folder: &Path, lock: Lock) -> io::Result<Self> {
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
            let look = || Snapshot::of(&line.path).ok().flatten();
            if load.may_start(&line.claim)
                && look().is_some_and(|seen| !remove_if_dead(&line.path, &seen))
            {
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
    fn an_admitted_waiter_starts_while_the_lock_is_busy() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, everything) = (folder.path(), claim(100, true));
        let _first = queue(folder, everything.clone()).unwrap();
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| queue(folder, everything).unwrap());
            let mut looks = std::iter::repeat_with(|| {
                std::thread::sleep(LONGEST_PAUSE);
                Ledger::open(folder).unwrap()
            });
            let ledger = looks.find(|ledger| ledger.lines.len() == 2).unwrap();
            // By now the waiter wants to sweep.
            std::thread::sleep(SWEEP_EVERY * 3);
            let line = ledger.lines.iter().find(|it| it.state == State::Waiting);
            let path = &line.unwrap().path;
            std::fs::rename(path, path.with_extension(RUNNING)).unwrap();
            assert!(waiter.join().unwrap().is_some());
        });
    }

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
