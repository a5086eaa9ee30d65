//! A circuit breaker that the processes of a build share through marker files, so that a dead
//! server costs one time-out and one warning, however many files are compiled.
//!
//! ```text
//! remote-v1/<remote>.<marker>    the time of the error in seconds, a space, and its description
//! ```
//!
//! A launcher cannot know when its build ends. So each check of a marker renews the file's
//! modification time, and the marker expires once no process has checked it for a while.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use gpumake_engine::{CacheFolder, Lock};

use crate::error::Service;
use crate::protocol::Digest;

/// A marker expires when no process has checked it for this long.
const IDLE_EXPIRY: Duration = Duration::from_secs(120);
/// A marker expires at this age in any case, so that a busy machine tries the remote again.
const MAX_AGE: Duration = Duration::from_secs(30 * 60);

/// The markers of one remote.
pub(crate) struct Health {
    stem: PathBuf,
    warned: Marker,
    paused: [Marker; 3],
    slow: Marker,
}

impl Health {
    pub(crate) fn new(cache_directory: &Path, remote: &str) -> Self {
        let stem = CacheFolder::new(cache_directory)
            .personal("remote-v1")
            .join(&Digest::of(remote.as_bytes()).hash[..16]);
        let marker = |name| Marker {
            path: stem.with_extension(name),
            is_set_locally: AtomicBool::new(false),
        };
        Self {
            warned: marker("warned"),
            paused: ["lookups", "uploads", "execution"].map(marker),
            slow: marker("slow"),
            stem,
        }
    }

    /// Whether no process of this build has warned yet. Only one caller gets `true`.
    pub(crate) fn is_first_warning(&self, reason: &str) -> bool {
        self.warned.set(reason)
    }

    /// Whether `service` is paused. Each check renews the pause.
    pub(crate) fn is_paused(&self, service: Service) -> bool {
        self.warned.renew();
        self.marker(Service::Lookups).renew() || self.marker(service).renew()
    }

    /// Pauses `service` for all of this user's processes that share the cache.
    pub(crate) fn pause(&self, service: Service, reason: &str) {
        self.marker(service).set(reason);
    }

    /// Pauses `service` for this process alone.
    pub(crate) fn pause_locally(&self, service: Service) {
        self.marker(service)
            .is_set_locally
            .store(true, Ordering::Relaxed);
    }

    /// Whether the last lookup of any process was slow.
    pub(crate) fn was_slow(&self) -> bool {
        self.slow.renew()
    }

    pub(crate) fn note_slow(&self, is_slow: bool) {
        if is_slow {
            self.slow.set("a slow lookup");
        } else {
            self.slow.clear();
        }
    }

    /// The description of the error that the current build has met.
    pub(crate) fn trouble(&self) -> Option<String> {
        self.troubles()
            .find_map(|marker| read_reason(&mut File::open(&marker.path).ok()?))
    }

    /// Removes every marker, so that builds use the remote again.
    pub(crate) fn reset(&self) {
        self.troubles().chain([&self.slow]).for_each(Marker::clear);
    }

    /// Waits until no other process is uploading tools, and keeps them out while the lock is held.
    pub(crate) fn lock_tools(&self) -> io::Result<Lock> {
        lock(&self.stem.with_extension("tools"))
    }

    fn marker(&self, service: Service) -> &Marker {
        &self.paused[service as usize]
    }

    fn troubles(&self) -> impl Iterator<Item = &Marker> {
        self.paused.iter().chain([&self.warned])
    }
}

struct Marker {
    path: PathBuf,
    /// Whether this process set the marker. It then counts even if the cache is read-only.
    is_set_locally: AtomicBool,
}

impl Marker {
    /// Whether the marker is set. If so, it lasts for another [`IDLE_EXPIRY`].
    fn renew(&self) -> bool {
        let on_disk = File::open(&self.path).is_ok_and(|mut file| {
            let holds = read_reason(&mut file).is_some();
            if holds {
                let _ = file.set_modified(SystemTime::now());
            }
            holds
        });
        on_disk || self.is_set_locally.load(Ordering::Relaxed)
    }

    /// Sets the marker, and returns whether it was unset before.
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
            // Readers take no lock, so the contents are written in one call.
            file.write_all(format!("{} {reason}", now.as_secs()).as_bytes())?;
            Ok(true)
        };
        !self.is_set_locally.swap(true, Ordering::Relaxed) && write().unwrap_or(true)
    }

    fn clear(&self) {
        self.is_set_locally.store(false, Ordering::Relaxed);
        let _ = std::fs::remove_file(&self.path);
    }
}

/// The description in a marker file, unless the marker has expired.
fn read_reason(file: &mut File) -> Option<String> {
    let mut text = String::new();
    file.read_to_string(&mut text).ok()?;
    let (seconds, reason) = text.split_once(' ')?;
    let made = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds.parse().ok()?))?;
    let asked = file.metadata().ok()?.modified().ok()?;
    let age = |time: SystemTime| time.elapsed().unwrap_or_else(|ahead| ahead.duration());
    (age(asked) < IDLE_EXPIRY && age(made) < MAX_AGE).then(|| reason.to_owned())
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
        let path = process(&cache).marker(Service::Lookups).path.clone();
        let asked_ago = |time| {
            File::open(&path)
                .unwrap()
                .set_modified(SystemTime::now() - time)
                .unwrap()
        };

        process(&cache).pause(Service::Lookups, "down");
        asked_ago(IDLE_EXPIRY / 2);
        assert!(process(&cache).is_paused(Service::Lookups));
        assert!(path.metadata().unwrap().modified().unwrap() > SystemTime::now() - IDLE_EXPIRY / 2);
        asked_ago(IDLE_EXPIRY);
        assert!(!process(&cache).is_paused(Service::Lookups));

        let long_ago = SystemTime::UNIX_EPOCH.elapsed().unwrap() - MAX_AGE;
        std::fs::write(&path, format!("{} down", long_ago.as_secs())).unwrap();
        assert!(!process(&cache).is_paused(Service::Lookups));
    }
}
