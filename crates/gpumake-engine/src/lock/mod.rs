//! Lets one thread of one process at a time do something.
//!
//! A lock is a locked file, which the kernel frees when its process dies. A suspended process would
//! keep it, so a lock whose [`pulse`] has stopped is taken over. Whatever a lock guards must
//! therefore survive two holders at once, at the cost of some work or a count.

pub(crate) mod pulse;

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pulse::Pulse;

use crate::Stamp;

/// Held until it is dropped, or its process dies or is suspended.
#[derive(Debug)]
pub(crate) struct Lock {
    path: PathBuf,
    pulse: Pulse,
}

impl Lock {
    /// Waits until no running thread holds the lock at `path`.
    pub(crate) fn wait_for(path: PathBuf) -> io::Result<Self> {
        let mut patience = Patience::default();
        loop {
            let mut options = fs_err::File::options();
            let file = options.append(true).create(true).open(&path)?.into_file();
            match file.try_lock() {
                // The last holder removes the file, and a lock on a removed file excludes nobody.
                Ok(()) if is_named(&file, &path) => {
                    let pulse = Pulse::start(file)?;
                    return Ok(Self { path, pulse });
                }
                Ok(()) => {}
                Err(TryLockError::WouldBlock) if pulse::has_stopped(&file) => {
                    remove(&file, &path)?;
                }
                Err(TryLockError::WouldBlock) => patience.pause(),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = remove(self.pulse.file(), &self.path);
    }
}

/// Removes `file`, unless another has taken its place at `path`.
fn remove(file: &File, path: &Path) -> io::Result<()> {
    match is_named(file, path).then(|| fs_err::remove_file(path)) {
        Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

fn is_named(file: &File, path: &Path) -> bool {
    let both = file.metadata().ok().zip(path.metadata().ok());
    both.is_some_and(|(open, named)| Stamp::of(&open).is_same_file(&Stamp::of(&named)))
}

/// The pauses between looks at a file: short at first, since most waits are.
#[derive(Default)]
pub(crate) struct Patience {
    last: Duration,
}

impl Patience {
    pub(crate) fn pause(&mut self) {
        self.last = (self.last * 2).clamp(Duration::from_micros(50), Duration::from_millis(10));
        std::thread::sleep(self.last);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn has_one_holder_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let is_held = AtomicBool::new(false);
        let hold = || {
            let _lock = Lock::wait_for(folder.path().join("lock")).unwrap();
            assert!(!is_held.swap(true, SeqCst));
            std::thread::yield_now();
            is_held.store(false, SeqCst);
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| (0..50).for_each(|_| hold()));
            }
        });
    }

    #[test]
    fn is_taken_from_a_holder_without_a_pulse() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let suspended = File::create(&path).unwrap();
        suspended.lock().unwrap();
        suspended.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let _lock = Lock::wait_for(path.clone()).unwrap();
        remove(&suspended, &path).unwrap();
        assert!(path.exists());
    }
}
