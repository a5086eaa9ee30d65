//! Tells the user when results cannot be stored, since builds then succeed but stay slow.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::maintenance::children;
use super::{BLOBS, BUDGET, ENTRIES, JOURNAL, LOCKS, STATS, Store, TEMPORARY};
use crate::sys::cache_folder::check_writable;

/// A launcher cannot know where its build ends, so a user is warned at most this often.
const WARN_EVERY: Duration = Duration::from_secs(3600);

/// Why the cache cannot be used in full.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Trouble {
    /// What is lost, and the cause.
    pub problem: String,
    /// What the user can do.
    pub fix: String,
}

impl Store {
    /// Looks for anything that would make a write fail. It makes no cache where there is none.
    pub(crate) fn examine(&self) -> Option<Trouble> {
        let probe = || {
            let nearest = self.root.ancestors().find(|path| path.exists());
            let places = [BLOBS, ENTRIES, JOURNAL, TEMPORARY, LOCKS, BUDGET, STATS];
            let places = places.map(|name| self.root.join(name));
            let subfolders = (places.iter().flat_map(|place| children(place)))
                .filter(|child| child.file_type().is_ok_and(|kind| kind.is_dir()));
            nearest.map_or(Ok(()), check_writable)?;
            places.iter().try_for_each(|place| check_writable(place))?;
            (subfolders.map(|child| child.path())).try_for_each(|path| check_writable(&path))?;
            if self.root.exists() {
                self.temporary_file()?.0.write_all(&[0; 4096])?;
            }
            Ok(())
        };
        self.trouble(&probe().err()?)
    }

    /// Warns of a failure to store, unless it is a passing one or this user has just been warned.
    pub(super) fn warn_of(&self, error: &io::Error) {
        if let Some((warn, trouble)) = self.warn.zip(self.trouble(error)) {
            self.warned.call_once(|| {
                if is_first_warning(self.cache_folder.path()) {
                    warn(&format!("{}\nhint: {}", trouble.problem, trouble.fix));
                }
            });
        }
    }

    fn trouble(&self, error: &io::Error) -> Option<Trouble> {
        let folder = self.cache_folder.path().display();
        let fix = match error.kind() {
            ErrorKind::PermissionDenied => format!(
                "set GPUMAKE_CACHE_DIR to a folder of your own; to share this one with its group, \
                 have its owner run `chmod -R g+rwX {folder}` and set the setgid bit on its folders"
            ),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                "run `gpumake cache clear`, and set GPUMAKE_CACHE_SIZE to what the disk can hold"
                    .to_owned()
            }
            ErrorKind::ReadOnlyFilesystem | ErrorKind::NotADirectory | ErrorKind::AlreadyExists => {
                "set GPUMAKE_CACHE_DIR to a folder that can be written".to_owned()
            }
            _ => return None,
        };
        let is_closed = std::fs::read_dir(&self.root).is_err();
        let loss = if is_closed {
            "nothing is reused or stored, and builds share no budget"
        } else if check_writable(&self.root).is_err() {
            "new results are not stored, and builds share no budget"
        } else {
            "new results are not stored"
        };
        let problem = format!("cannot write to the cache in {folder}, so {loss}: {error}");
        Some(Trouble { problem, fix })
    }
}

/// Whether no process has warned this user of this cache lately. The mark of a warning is an empty
/// file, which cannot be in the cache. With nowhere to put it, every call would warn, so none does.
fn is_first_warning(cache: &Path) -> bool {
    let digest = blake3::hash(cache.as_os_str().as_encoded_bytes()).to_hex();
    let user = rustix::process::geteuid().as_raw();
    let name = format!("gpumake-{user}-{}.warned", &digest[..16]);
    for folder in [Some(std::env::temp_dir()), dirs::runtime_dir()]
        .iter()
        .flatten()
    {
        let mark = folder.join(&name);
        let warned = mark.symlink_metadata().and_then(|mark| mark.modified());
        if warned.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > WARN_EVERY)) {
            let _ = std::fs::remove_file(&mark);
        }
        match std::fs::File::create_new(mark) {
            Ok(_) => return true,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return false,
            Err(_) => {}
        }
    }
    false
}
