//! Files that represent something that a process holds: a lock, or a share of the budget.
//!
//! The first line of such a file is its [`Owner`], in JSON, and any payload follows. The owner
//! updates the modification time every second. This heartbeat stops when the owner is suspended or
//! dies, which other processes can see even from another host or container.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, SystemTime};

use super::owner::{Liveness, Owner};
use crate::sys::files;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// An owner whose heartbeat stops for this long counts as suspended. It is long enough for a
/// process on an overloaded machine to be scheduled.
pub(crate) const SUSPENDED_AFTER: Duration = Duration::from_secs(5);

static HELD: Mutex<Vec<Weak<OpenFile>>> = Mutex::new(Vec::new());

/// Whether a thread is beating for the files in [`HELD`].
static HAS_HEARTBEAT: AtomicBool = AtomicBool::new(false);

/// An open file, with every name that it may have.
#[derive(Debug)]
struct OpenFile {
    file: File,
    names: Vec<PathBuf>,
}

impl OpenFile {
    /// Removes the file, but not another that has taken its place.
    fn remove(&self) {
        for name in &self.names {
            if files::is_named(&self.file, name) {
                let _ = files::remove(name);
            }
        }
    }
}

/// A file that exists, and has a heartbeat, until this is dropped.
#[derive(Debug)]
pub(crate) struct HeldFile(Arc<OpenFile>);

impl HeldFile {
    /// Creates the file under the first of `names`, which must not exist. Another process may
    /// rename it to the later names, in their order.
    pub(crate) fn create(names: Vec<PathBuf>, payload: &[u8]) -> io::Result<Self> {
        let contents = contents(Owner::current(), payload);
        let held = {
            let mut all = held();
            let file = files::create_readable(&names[0])?;
            let open = Arc::new(OpenFile { file, names });
            all.retain(|file| file.strong_count() > 0);
            all.push(Arc::downgrade(&open));
            Self(open)
        };
        let written = (&held.0.file).write_all(&contents);
        // An empty file still works as a lock, which `cache clear` needs on a full disk.
        if !payload.is_empty() {
            written?;
        }
        // On NFS this also sends the contents, and replaces the server's time with this host's.
        let _ = held.0.file.set_modified(SystemTime::now());
        ensure_heartbeat();
        Ok(held)
    }
}

impl Drop for HeldFile {
    fn drop(&mut self) {
        self.0.remove();
    }
}

/// The contents and the heartbeat of a held file, as another process read them.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct HeldState {
    /// Parsed on demand, since most readers need only the payload.
    owner: Vec<u8>,
    pub(crate) payload: Vec<u8>,
    /// The last heartbeat, by the owner's clock.
    pub(crate) heartbeat: SystemTime,
}

impl HeldState {
    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> io::Result<Option<Self>> {
        let mut bytes = Vec::new();
        // NFS answers `stat` from a cache, but asks the server on `open`.
        let opened = File::open(path).and_then(|mut file| {
            file.read_to_end(&mut bytes)?;
            file.metadata()
        });
        let metadata = match opened.or_else(|_| fs_err::symlink_metadata(path)) {
            Err(error) if files::is_gone(&error) => return Ok(None),
            metadata => metadata?,
        };
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        Ok(Some(Self {
            owner: parts.next().unwrap_or_default().to_owned(),
            payload: parts.next().unwrap_or_default().to_owned(),
            heartbeat: metadata.modified()?,
        }))
    }

    /// Whether the heartbeat has stopped, for an owner that is known to be on this machine.
    pub(crate) fn is_silent(&self) -> bool {
        (self.heartbeat.elapsed()).is_ok_and(|age| age > SUSPENDED_AFTER)
    }

    pub(crate) fn liveness(&self) -> Liveness {
        (self.owner().as_ref()).map_or(Liveness::Unknown, Owner::liveness)
    }

    pub(crate) fn owner(&self) -> Option<Owner> {
        serde_json::from_slice(&self.owner).ok()
    }
}

pub(crate) fn contents(owner: Option<&Owner>, payload: &[u8]) -> Vec<u8> {
    let line = serde_json::to_vec(&owner).expect("an owner is plain data");
    [&line[..], b"\n", payload].concat()
}

/// Removes every held file, for a process that is about to exit. The list stays locked, so no
/// thread creates another.
pub(crate) fn release_all() {
    let held = held();
    (held.iter().filter_map(Weak::upgrade)).for_each(|open| open.remove());
    std::mem::forget(held);
}

/// Starts the heartbeat thread, which calls `wait` to pass the time between two beats.
pub(crate) fn start_heartbeat(wait: impl Fn(Duration) + Send + 'static) -> io::Result<()> {
    let thread = std::thread::Builder::new().spawn(move || {
        loop {
            wait(HEARTBEAT_INTERVAL);
            beat();
        }
    });
    HAS_HEARTBEAT.store(thread.is_ok(), Ordering::Relaxed);
    thread.map(drop)
}

/// Starts the heartbeat thread unless it runs already. If the system refuses a thread, this beats
/// once instead, so a caller that waits for long must call it regularly.
pub(crate) fn ensure_heartbeat() {
    if !HAS_HEARTBEAT.swap(true, Ordering::Relaxed) && start_heartbeat(std::thread::sleep).is_err()
    {
        beat();
    }
}

fn beat() {
    let files = held().clone();
    for open in files.iter().filter_map(Weak::upgrade) {
        let _ = open.file.set_modified(SystemTime::now());
    }
}

fn held() -> MutexGuard<'static, Vec<Weak<OpenFile>>> {
    HELD.lock().expect("no holder of this lock panics")
}
