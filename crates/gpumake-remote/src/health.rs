//! What the processes of a build tell each other about a remote, so that a dead server costs one
//! time-out and one warning, however many files there are.
//!
//! ```text
//! remote-v1/<remote>.<mark>    the time of the trouble in seconds, a space, and its description
//! ```
//!
//! A launcher cannot know where its build ends. So a mark holds while it keeps being asked about,
//! which its modification time records, and lapses once builds have rested.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use gpumake_engine::{CacheFolder, Lock};

use crate::protocol::Digest;

/// A rest of this length ends a build.
const REST: Duration = Duration::from_secs(120);
/// A machine that never rests tries the remote again after this time.
const LONGEST: Duration = Duration::from_secs(30 * 60);

/// What a build asks of a remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Service {
    /// Without lookups, nothing else is tried either.
    Lookups,
    Uploads,
    Execution,
}

/// The marks of one remote.
pub(crate) struct Health {
    stem: PathBuf,
    warned: Mark,
    paused: [Mark; 3],
    slow: Mark,
}

impl Health {
    pub(crate) fn new(cache_directory: &Path, remote: &str) -> Self {
        let stem = CacheFolder::new(cache_directory)
            .personal("remote-v1")
            .join(&Digest::of(remote.as_bytes()).hash()[..16]);
        let mark = |name| Mark {
            path: stem.with_extension(name),
            known: AtomicBool::new(false),
        };
        Self {
            warned: mark("warned"),
            paused: ["lookups", "uploads", "execution"].map(mark),
            slow: mark("slow"),
            stem,
        }
    }

    /// Whether no process of this build has warned yet. Only one caller is told so.
    pub(crate) fn is_first_warning(&self, reason: &str) -> bool {
        self.warned.set(reason)
    }

    /// Whether `service` is to be left alone. Asking prolongs the pause.
    pub(crate) fn is_paused(&self, service: Service) -> bool {
        self.warned.prolong();
        self.mark(Service::Lookups).prolong() || self.mark(service).prolong()
    }

    /// Pauses `service` for all of this user's processes that share the cache.
    pub(crate) fn pause(&self, service: Service, reason: &str) {
        self.mark(service).set(reason);
    }

    /// Pauses `service` for this process alone.
    pub(crate) fn give_up(&self, service: Service) {
        self.mark(service).known.store(true, Ordering::Relaxed);
    }

    /// Whether the last lookup of any process was slow.
    pub(crate) fn was_slow(&self) -> bool {
        self.slow.prolong()
    }

    pub(crate) fn note_slow(&self, is_slow: bool) {
        if is_slow {
            self.slow.set("a slow lookup");
        } else {
            self.slow.clear();
        }
    }

    /// The trouble that the current build has met.
    pub(crate) fn trouble(&self) -> Option<String> {
        self.troubles()
            .find_map(|mark| read_reason(&mut File::open(&mark.path).ok()?))
    }

    /// Lets the next build start afresh.
    pub(crate) fn forget(&self) {
        self.troubles().chain([&self.slow]).for_each(Mark::clear);
    }

    /// Waits until no other process is uploading tools, and keeps them out while the lock is held.
    pub(crate) fn lock_tools(&self) -> io::Result<Lock> {
        lock(&self.stem.with_extension("tools"))
    }

    fn mark(&self, service: Service) -> &Mark {
        &self.paused[service as usize]
    }

    fn troubles(&self) -> impl Iterator<Item = &Mark> {
        self.paused.iter().chain([&self.warned])
    }
}

struct Mark {
    path: PathBuf,
    /// Set once this process has set the mark, which then holds even if the cache is read-only.
    known: AtomicBool,
}

impl Mark {
    /// Whether the mark holds; if so, it holds for another [`REST`].
    fn prolong(&self) -> bool {
        let on_disk = File::open(&self.path).is_ok_and(|mut file| {
            let holds = read_reason(&mut file).is_some();
            if holds {
                let _ = file.set_modified(SystemTime::now());
            }
            holds
        });
        on_disk || self.known.load(Ordering::Relaxed)
    }

    /// Sets the mark, and says whether it did not hold before.
    fn set(&self, reason: &str) -> bool {
        let write = || -> io::Result<bool> {
            let _only_writer = lock(&self.path)?;
            let mut options = File::options();
            options.read(true).write(true).create(true).truncate(false);
            let mut file = options.open(&self.path)?;
            if read_reason(&mut file).is_some() {
                file.set_modified(SystemTime::now())?;
                return Ok(false);
            }
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            file.set_len(0)?;
            file.rewind()?;
            // Readers take no lock, so the mark arrives in one write.
            file.write_all(format!("{} {reason}", now.as_secs()).as_bytes())?;
            Ok(true)
        };
        !self.known.swap(true, Ordering::Relaxed) && write().unwrap_or(true)
    }

    fn clear(&self) {
        self.known.store(false, Ordering::Relaxed);
        let _ = std::fs::remove_file(&self.path);
    }
}

/// The description in a mark's file, if the mark still holds.
fn read_reason(file: &mut File) -> Option<String> {
    let mut text = String::new();
    file.read_to_string(&mut text).ok()?;
    let (seconds, reason) = text.split_once(' ')?;
    let made = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds.parse().ok()?))?;
    let asked = file.metadata().ok()?.modified().ok()?;
    let age = |time: SystemTime| time.elapsed().unwrap_or_else(|ahead| ahead.duration());
    (age(asked) < REST && age(made) < LONGEST).then(|| reason.to_owned())
}

fn lock(path: &Path) -> io::Result<Lock> {
    fs_err::create_dir_all(path.with_file_name(""))?;
    Lock::wait_for(path.with_added_extension("lock"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn process(cache: &tempfile::TempDir) -> Health {
        Health::new(cache.path(), "grpc://a.test:1")
    }

    #[test]
    fn processes_share_one_warning_and_one_pause() {
        let cache = tempfile::tempdir().unwrap();
        assert!(process(&cache).is_first_warning("down"));
        assert!(!process(&cache).is_first_warning("still down"));

        process(&cache).pause(Service::Execution, "no workers");
        assert!(process(&cache).is_paused(Service::Execution));
        assert!(!process(&cache).is_paused(Service::Uploads));
        assert!(!Health::new(cache.path(), "grpc://b.test:1").is_paused(Service::Execution));

        process(&cache).pause(Service::Lookups, "down");
        assert!(process(&cache).is_paused(Service::Uploads));
    }

    #[test]
    fn a_pause_lapses_after_a_rest_or_when_it_is_old() {
        let cache = tempfile::tempdir().unwrap();
        let path = process(&cache).mark(Service::Lookups).path.clone();
        let asked_ago = |time| {
            File::open(&path)
                .unwrap()
                .set_modified(SystemTime::now() - time)
                .unwrap()
        };

        process(&cache).pause(Service::Lookups, "down");
        asked_ago(REST / 2);
        assert!(process(&cache).is_paused(Service::Lookups));
        assert!(path.metadata().unwrap().modified().unwrap() > SystemTime::now() - REST / 2);
        asked_ago(REST);
        assert!(!process(&cache).is_paused(Service::Lookups));

        let long_ago = SystemTime::UNIX_EPOCH.elapsed().unwrap() - LONGEST;
        std::fs::write(&path, format!("{} down", long_ago.as_secs())).unwrap();
        assert!(!process(&cache).is_paused(Service::Lookups));
    }
}
