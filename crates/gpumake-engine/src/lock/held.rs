//! Files that stand for something that a process holds: a lock, or a share of the budget.
//!
//! The first line of such a file is its [`Owner`], in JSON, and any payload follows. A thread
//! keeps renewing its modification time. That heartbeat tells a running process from a suspended
//! one, and from a dead one that cannot be seen from here.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, SystemTime};

use super::owner::{Liveness, Owner};
use crate::sys::files;

const HEARTBEAT: Duration = Duration::from_secs(1);

/// Long enough for a process on a crowded machine to get its turn.
pub(crate) const SUSPENDED_AFTER: Duration = Duration::from_secs(5);

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    files: Vec::new(),
    has_heartbeat: false,
});

struct Registry {
    files: Vec<Weak<Named>>,
    has_heartbeat: bool,
}

#[derive(Debug)]
struct Named {
    file: File,
    names: Vec<PathBuf>,
}

impl Named {
    /// Removes the file, but not another that has taken its place.
    fn remove(&self) {
        for name in &self.names {
            if files::is_named(&self.file, name) {
                let _ = std::fs::remove_file(name);
            }
        }
    }
}

/// A file that exists, and has a heartbeat, until this is dropped.
#[derive(Debug)]
pub(crate) struct HeldFile(Arc<Named>);

impl HeldFile {
    /// Makes the file under the first of `names`, which must be free. The others are those that it
    /// may be renamed to, in order.
    pub(crate) fn create(names: Vec<PathBuf>, payload: &[u8]) -> io::Result<Self> {
        let contents = contents(Owner::current(), payload);
        let held = {
            let mut registry = registry();
            let file = files::create_readable(&names[0])?;
            let named = Arc::new(Named { file, names });
            registry.files.retain(|file| file.strong_count() > 0);
            registry.files.push(Arc::downgrade(&named));
            Self(named)
        };
        let written = (&held.0.file).write_all(&contents);
        // A lock holds without its owner's name, and `cache clear` needs one on a full disk.
        if !payload.is_empty() {
            written?;
        }
        // On NFS this also sends the contents, and replaces the server's time with this host's.
        let _ = held.0.file.set_modified(SystemTime::now());
        let mut registry = registry();
        if !registry.has_heartbeat {
            registry.has_heartbeat = std::thread::Builder::new().spawn(beat).is_ok();
        }
        Ok(held)
    }
}

impl Drop for HeldFile {
    fn drop(&mut self) {
        self.0.remove();
    }
}

/// What another process's file is like at one moment.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Snapshot {
    /// Parsed on demand, since most looks at a claim need only its payload.
    owner: Vec<u8>,
    pub(crate) payload: Vec<u8>,
    /// The last heartbeat, by the owner's clock.
    pub(crate) renewed: SystemTime,
}

impl Snapshot {
    /// `None` if there is no such file.
    pub(crate) fn of(path: &Path) -> io::Result<Option<Self>> {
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
            renewed: metadata.modified()?,
        }))
    }

    /// Whether the heartbeat has stopped, for an owner that is known to be on this machine.
    pub(crate) fn is_silent(&self) -> bool {
        (self.renewed.elapsed()).is_ok_and(|age| age > SUSPENDED_AFTER)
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

/// Removes every file that this process holds. No thread gets another afterwards.
pub(crate) fn release_all() {
    let registry = registry();
    (registry.files.iter().filter_map(Weak::upgrade)).for_each(|named| named.remove());
    std::mem::forget(registry);
}

fn beat() {
    loop {
        std::thread::sleep(HEARTBEAT);
        let files = registry().files.clone();
        for named in files.iter().filter_map(Weak::upgrade) {
            let _ = named.file.set_modified(SystemTime::now());
        }
    }
}

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().expect("no holder of this lock panics")
}
