//! Tells a running process from a suspended one, such as a build after Ctrl-Z.
//!
//! A thread keeps renewing the modification time of each file that the process holds. Unlike a
//! process id, that means the same in every container that shares the cache.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, SystemTime};

const EVERY: Duration = Duration::from_secs(1);

/// Long enough for a process on a crowded machine to get its turn.
const STOPPED_AFTER: Duration = Duration::from_secs(5);

/// `None` until the thread has started.
static HELD: Mutex<Option<Vec<Weak<File>>>> = Mutex::new(None);

/// A file whose time is renewed until this is dropped.
#[derive(Debug)]
pub(crate) struct Pulse(Arc<File>);

impl Pulse {
    pub(crate) fn start(file: File) -> io::Result<Self> {
        file.set_modified(SystemTime::now())?;
        let file = Arc::new(file);
        let mut held = held();
        if held.is_none() {
            std::thread::Builder::new().spawn(beat)?;
        }
        held.get_or_insert_default().push(Arc::downgrade(&file));
        Ok(Self(file))
    }

    pub(crate) fn file(&self) -> &File {
        &self.0
    }
}

/// Whether the process that holds `file` has stopped renewing it.
pub(crate) fn has_stopped(file: &File) -> bool {
    let renewed = file.metadata().and_then(|metadata| metadata.modified());
    renewed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STOPPED_AFTER))
}

fn beat() {
    loop {
        std::thread::sleep(EVERY);
        let mut held = held();
        let files = held.get_or_insert_default();
        files.retain(|file| file.strong_count() > 0);
        for file in files.iter().filter_map(Weak::upgrade) {
            let _ = file.set_modified(SystemTime::now());
        }
    }
}

fn held() -> MutexGuard<'static, Option<Vec<Weak<File>>>> {
    HELD.lock().expect("no holder of this lock panics")
}
