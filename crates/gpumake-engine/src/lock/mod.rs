//! A lock between threads and processes that works on any file system.
//!
//! A lock is a file that exists while it is held. That needs only `O_EXCL`, which every file system
//! has. `flock` fails on many NFS and Lustre mounts, and on others excludes only the processes of
//! one host.
//!
//! The file names its [`owner`], so a waiter on the same machine takes over as soon as the owner
//! dies. Any other waiter watches the file's heartbeat, and measures by its own clock how long that
//! has stopped, so the clocks of two hosts are never compared.

pub(crate) mod held_file;
pub(crate) mod owner;

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use held_file::{HeldFile, HeldState, SUSPENDED_AFTER};
use owner::Liveness;

/// How long a holder on another host, or in another container, keeps an exclusive lock without a
/// heartbeat.
const LOST_AFTER: Duration = Duration::from_secs(30);

const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// How often a waiter checks whether the holder has died.
const LIVENESS_INTERVAL: Duration = Duration::from_millis(200);

/// A lock between processes, on any file system. It is held until it is dropped or its process dies.
#[derive(Debug)]
pub struct Lock {
    _file: HeldFile,
}

impl Lock {
    /// Waits until no running thread holds the lock at `path`.
    ///
    /// The lock is taken from a suspended process, such as a build after Ctrl-Z. Whatever it guards
    /// must therefore survive two holders at once, at the cost of some work or a count.
    pub fn wait_for(path: PathBuf) -> io::Result<Self> {
        Self::acquire(&path, || (), |_, silence| silence > SUSPENDED_AFTER)
    }

    /// Waits until no process holds the lock at `path`, and calls `on_wait` first if one does.
    ///
    /// A suspended process keeps the lock, unless it is on another host or in another container,
    /// where it cannot be told from a dead one. The file must serve no other purpose.
    pub fn exclusive(path: &Path, on_wait: impl FnOnce()) -> io::Result<Self> {
        Self::acquire(path, on_wait, |liveness, silence| {
            liveness == Liveness::Unknown && silence > LOST_AFTER
        })
    }

    /// Takes the lock at `path`, unless a running process has it. All who use the lock must be on
    /// this machine, since the holder's heartbeat is compared with its clock.
    pub(crate) fn try_acquire(path: PathBuf) -> io::Result<Option<Self>> {
        match HeldState::read(&path)? {
            None => Self::create(&path),
            Some(seen) if seen.is_silent() || seen.liveness() == Liveness::Dead => {
                break_lock(&path, &seen)?;
                Self::create(&path)
            }
            Some(_) => Ok(None),
        }
    }

    fn create(path: &Path) -> io::Result<Option<Self>> {
        match HeldFile::create(vec![path.to_owned()], &[]) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
            created => created.map(|_file| Some(Self { _file })),
        }
    }

    /// Hundreds of processes may wait at once, and must not slow the holder down. So while the file
    /// exists they only read it, and seldom check its owner. `may_take_over` gets the holder's
    /// liveness and the time since its last heartbeat.
    fn acquire(
        path: &Path,
        on_wait: impl FnOnce(),
        may_take_over: fn(Liveness, Duration) -> bool,
    ) -> io::Result<Self> {
        let mut on_wait = Some(on_wait);
        let began = Instant::now();
        let (mut last_seen, mut last_change) = (None, Instant::now());
        let mut last_checked = None;
        loop {
            if last_seen.is_none()
                && let Some(lock) = Self::create(path)?
            {
                return Ok(lock);
            }
            let seen = HeldState::read(path)?;
            let was_held = last_seen.is_some();
            if seen != last_seen {
                (last_seen, last_change) = (seen, Instant::now());
            }
            if let Some(seen) = &last_seen
                && last_checked.is_none_or(|checked: Instant| checked.elapsed() > LIVENESS_INTERVAL)
            {
                last_checked = Some(Instant::now());
                held_file::ensure_heartbeat();
                let liveness = seen.liveness();
                if liveness == Liveness::Dead || may_take_over(liveness, last_change.elapsed()) {
                    break_lock(path, seen)?;
                    last_seen = None;
                    continue;
                }
                on_wait.take().into_iter().for_each(|notify| notify());
            }
            let was_just_freed = was_held && last_seen.is_none();
            if !was_just_freed {
                back_off(began, LONGEST_PAUSE);
            }
        }
    }
}

/// Removes the lock at `path` if it is still as `seen`. A second lock guards this, or a slow waiter
/// would remove the lock that a quick one has taken since.
fn break_lock(path: &Path, seen: &HeldState) -> io::Result<()> {
    let _turn = Lock::wait_for(path.with_added_extension("takeover"))?;
    if HeldState::read(path)?.as_ref() == Some(seen) {
        crate::sys::files::remove(path)?;
    }
    Ok(())
}

/// Sleeps between two polls for a quarter of the wait so far, so that a short wait ends promptly
/// and a long one costs little.
pub(crate) fn back_off(waiting_since: Instant, longest: Duration) {
    let pause = waiting_since.elapsed() / 4;
    std::thread::sleep(pause.clamp(Duration::from_micros(50), longest));
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::time::SystemTime;

    use super::owner::Owner;
    use super::*;

    #[test]
    fn has_one_holder_at_a_time_even_when_many_find_a_dead_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let is_held = AtomicBool::new(false);
        let hold = || {
            let _lock = Lock::exclusive(&path, || ()).unwrap();
            assert!(!is_held.swap(true, SeqCst));
            std::thread::yield_now();
            is_held.store(false, SeqCst);
        };
        for _ in 0..50 {
            std::fs::write(&path, held_file::contents(Some(&Owner::dead()), &[])).unwrap();
            std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(hold))));
        }
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn is_taken_from_a_silent_holder_whose_clock_is_ahead() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let elsewhere = std::fs::File::create(&path).unwrap();
        let tomorrow = SystemTime::now() + Duration::from_secs(86_400);
        elsewhere.set_modified(tomorrow).unwrap();
        let _lock = Lock::wait_for(path.clone()).unwrap();
        let seen = HeldState::read(&path).unwrap().unwrap();
        assert_eq!(seen.liveness(), Liveness::Alive);
    }

    #[test]
    fn waits_for_a_holder_whose_clock_is_behind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let elsewhere = std::fs::File::create(&path).unwrap();
        elsewhere.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let mut has_waited = false;
        let release = || has_waited = crate::sys::files::remove(&path).is_ok();
        Lock::exclusive(&path, release).unwrap();
        assert!(has_waited);
    }

    #[test]
    fn a_busy_lock_can_be_declined_and_an_abandoned_one_taken() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        std::fs::write(&path, held_file::contents(Some(&Owner::dead()), &[])).unwrap();
        let _lock = Lock::try_acquire(path.clone()).unwrap().unwrap();
        assert!(Lock::try_acquire(path).unwrap().is_none());
    }

    #[test]
    fn a_holder_that_lost_the_lock_leaves_its_successor_s() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let suspended = Lock::wait_for(path.clone()).unwrap();
        crate::sys::files::remove(&path).unwrap();
        let _successor = Lock::wait_for(path.clone()).unwrap();
        drop(suspended);
        assert!(path.exists());
    }
}
