//! Lets one process at a time work on a key.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use super::Store;
use crate::{ActionKey, Stamp};

/// Held until it is dropped, or its process dies.
#[derive(Debug)]
pub(crate) struct Lock {
    path: PathBuf,
    _file: File,
}

impl Store {
    /// Waits until no other thread or process holds `key`.
    pub(crate) fn lock(&self, key: ActionKey) -> io::Result<Lock> {
        let path = self.folder("locks")?.join(key.to_string());
        loop {
            let file = File::options().append(true).create(true).open(&path)?;
            file.lock()?;
            // The last holder removes the file, and a lock on a removed file excludes nobody.
            let held = Stamp::of(&file.metadata()?);
            if path.metadata().is_ok_and(|named| Stamp::of(&named) == held) {
                return Ok(Lock { path, _file: file });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
