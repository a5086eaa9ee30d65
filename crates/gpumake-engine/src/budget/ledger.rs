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

use super::admission::{Admitted, Claim};
use crate::cache::encode;
use crate::lock::held_file::{self, HeldFile, HeldState};
use crate::lock::owner::Liveness;
use crate::lock::{Lock, back_off};

/// The version of a [`Claim`]'s encoding. It is part of the folder's name.
pub(super) const VERSION: u32 = 2;

const LOCK: &str = "lock";
const WAITING: &str = "waiting";
const RUNNING: &str = "running";

/// How often a waiter sweeps: it reads the ledger again to drop the claims of killed and suspended
/// processes, which cannot announce that they have left.
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);

/// The longest that a core stays idle before an admitted waiter notices.
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// A claim that has been admitted, until this is dropped.
pub(super) struct Reservation {
    folder: PathBuf,
    file: Option<HeldFile>,
}

impl Reservation {
    pub(super) fn wait_for(folder: &Path, claim: &Claim) -> io::Result<Self> {
        loop {
            if let Some(file) = wait_in_queue(folder, claim.clone())? {
                let (folder, file) = (folder.to_owned(), Some(file));
                return Ok(Self { folder, file });
            }
        }
    }

    /// A reservation, if `claim` is admitted at once.
    pub(super) fn if_free(folder: &Path, claim: Claim) -> io::Result<Option<Self>> {
        let (file, [_, running]) = enqueue(folder, claim)?;
        let (folder, file) = (folder.to_owned(), Some(file));
        Ok(running.exists().then_some(Self { folder, file }))
    }
}

/// Adds `claim` to the ledger, and admits what fits. Gives the paths of its file while it waits and
/// once it runs.
fn enqueue(folder: &Path, mut claim: Claim) -> io::Result<(HeldFile, [PathBuf; 2])> {
    let mut ledger = Ledger::open(folder)?;
    for other in &ledger.claims {
        claim.limits.inherit_memory(&other.claim.limits);
    }
    // Process ids repeat between containers, so the name is random.
    let name = RandomState::new().hash_one(claim.arrived);
    let paths = [WAITING, RUNNING].map(|end| folder.join(format!("{name:x}.{end}")));
    let file = HeldFile::create(paths.to_vec(), &encode(&claim)?)?;
    ledger.claims.push(ClaimFile {
        claim,
        state: State::Waiting,
        path: paths[0].clone(),
    });
    ledger.admit()?;
    Ok((file, paths))
}

/// Waits until `claim` is admitted. Returns `None` if its file is removed instead, as a trim of the
/// cache does once a process has long been suspended.
fn wait_in_queue(folder: &Path, claim: Claim) -> io::Result<Option<HeldFile>> {
    let (file, [waiting, running]) = enqueue(folder, claim)?;
    let (began, mut swept) = (Instant::now(), Instant::now());
    while fs_err::exists(&waiting)? {
        back_off(began, LONGEST_PAUSE);
        if swept.elapsed() > SWEEP_INTERVAL {
            // A waiter without a heartbeat would count as suspended, and never be admitted.
            held_file::ensure_heartbeat();
            // A sweep never waits for the lock. The holder sweeps anyway, and a waiter that is
            // blocked on the lock would not notice that it has been admitted.
            if !was_just_swept(folder)
                && let Some(lock) = Lock::try_acquire(folder.join(LOCK))?
            {
                Ledger::read(folder, lock)?.admit()?;
            }
            swept = Instant::now();
        }
    }
    Ok(running.exists().then_some(file))
}

/// Whether the lock was used recently, as its folder's modification time shows. One sweep serves
/// every waiter, and hundreds of sweeps would keep the lock from programs that start and finish.
fn was_just_swept(folder: &Path) -> bool {
    let used = folder.metadata().and_then(|metadata| metadata.modified());
    used.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < SWEEP_INTERVAL))
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.file = None;
        let _ = Ledger::open(&self.folder).and_then(Ledger::admit);
    }
}

/// The live claims, read and changed under the folder's lock.
struct Ledger {
    claims: Vec<ClaimFile>,
    _lock: Lock,
}

struct ClaimFile {
    claim: Claim,
    state: State,
    /// The file is not kept open, since `make -j` can start more waiters than `ulimit -n` allows.
    path: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Running,
    /// Admitted, and then suspended.
    Suspended,
}

impl ClaimFile {
    /// Reads a live claim. The file of a dead process's claim is removed.
    fn read(path: PathBuf) -> Option<Self> {
        let is_admitted = match path.extension()?.to_str()? {
            WAITING => false,
            RUNNING => true,
            _ => return None,
        };
        let seen = HeldState::read(&path).ok()??;
        let state = match (is_admitted, seen.is_silent()) {
            // There are many waiters, so each one's process is checked only when its turn comes.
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

fn remove_if_dead(path: &Path, seen: &HeldState) -> bool {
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
        let entries = fs_err::read_dir(folder)?.flatten();
        let claims = entries
            .filter_map(|entry| ClaimFile::read(entry.path()))
            .collect();
        Ok(Self {
            claims,
            _lock: lock,
        })
    }

    /// Admits the waiters that fit, by priority.
    fn admit(mut self) -> io::Result<()> {
        (self.claims).sort_by_key(|file| (Reverse(file.claim.priority), file.claim.arrived));
        let claims = |state| self.claims.iter().filter(move |file| file.state == state);
        let mut admitted = Admitted::default();
        admitted.running = claims(State::Running).map(|file| &file.claim).collect();
        admitted.suspended = claims(State::Suspended).map(|file| &file.claim).collect();
        for file in claims(State::Waiting) {
            let look = || HeldState::read(&file.path).ok().flatten();
            if admitted.may_start(&file.claim)
                && look().is_some_and(|seen| !remove_if_dead(&file.path, &seen))
            {
                match fs_err::rename(&file.path, file.path.with_extension(RUNNING)) {
                    Ok(()) => admitted.running.push(&file.claim),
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
    use crate::lock::held_file::contents;
    use crate::lock::owner::Owner;

    #[test]
    fn an_admitted_waiter_starts_while_the_lock_is_busy() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, everything) = (folder.path(), claim(100, true));
        let _first = wait_in_queue(folder, everything.clone()).unwrap();
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| wait_in_queue(folder, everything).unwrap());
            let mut looks = std::iter::repeat_with(|| {
                std::thread::sleep(LONGEST_PAUSE);
                Ledger::open(folder).unwrap()
            });
            let ledger = looks.find(|ledger| ledger.claims.len() == 2).unwrap();
            // By now the waiter wants to sweep.
            std::thread::sleep(SWEEP_INTERVAL * 3);
            let file = ledger.claims.iter().find(|it| it.state == State::Waiting);
            let path = &file.unwrap().path;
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
        let _reservations =
            [0; 2].map(|_| Reservation::wait_for(folder.path(), &claim(50, false)).unwrap());
        assert_eq!([dead.exists(), silent.exists()], [false, true]);
    }
}
