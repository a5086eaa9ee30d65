//! Tells the user when results cannot be stored, since builds then succeed but stay slow.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::layout::{BLOBS, BUDGET, ENTRIES, JOURNAL, LOCKS, STATS, Store, TEMPORARY};
use super::maintenance::children;
use crate::sys::cache_folder::check_writable;
use crate::sys::process_table;

/// A launcher cannot know where its build ends, so a user is warned at most this often.
const WARNING_INTERVAL: Duration = Duration::from_secs(3600);

/// Why the cache cannot be written to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WriteProblem {
    /// What is lost, and the cause.
    pub problem: String,
    /// What the user can do.
    pub fix: String,
}

impl Store {
    /// Looks for anything that would make a write fail. It does not create a missing cache.
    pub(crate) fn find_write_problem(&self) -> Option<WriteProblem> {
        let probe = || {
            let nearest = self.root.ancestors().find(|path| path.exists());
            let paths = [BLOBS, ENTRIES, JOURNAL, TEMPORARY, LOCKS, BUDGET, STATS];
            let paths = paths.map(|name| self.root.join(name));
            let subfolders = (paths.iter().flat_map(|path| children(path)))
                .filter(|child| child.file_type().is_ok_and(|kind| kind.is_dir()));
            nearest.map_or(Ok(()), check_writable)?;
            paths.iter().try_for_each(|path| check_writable(path))?;
            (subfolders.map(|child| child.path())).try_for_each(|path| check_writable(&path))?;
            if self.root.exists() {
                self.temporary_file()?.0.write_all(&[0; 4096])?;
            }
            Ok(())
        };
        self.diagnose(&probe().err()?)
    }

    /// Warns of a failure to store, unless it is transient or this user was warned recently.
    pub(super) fn warn_of(&self, error: &io::Error) {
        if let Some((warn, found)) = self.warn.zip(self.diagnose(error)) {
            self.warned.call_once(|| {
                if is_first_warning(&self.cache_folder.path) {
                    warn(&format!("{}\nhint: {}", found.problem, found.fix));
                }
            });
        }
    }

    fn diagnose(&self, error: &io::Error) -> Option<WriteProblem> {
        let folder = self.cache_folder.path.display();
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
        let is_unreadable = std::fs::read_dir(&self.root).is_err();
        let loss = if is_unreadable {
            "nothing is reused or stored, and builds share no budget"
        } else if check_writable(&self.root).is_err() {
            "new results are not stored, and builds share no budget"
        } else {
            "new results are not stored"
        };
        let problem = format!("cannot write to the cache in {folder}, so {loss}: {error}");
        Some(WriteProblem { problem, fix })
    }
}

/// Whether no process has warned this user about this cache recently. An empty file outside the
/// cache records each warning. If that cannot be written either, no call warns, rather than all.
fn is_first_warning(cache: &Path) -> bool {
    let digest = blake3::hash(cache.as_os_str().as_encoded_bytes()).to_hex();
    let user = process_table::user_id();
    let name = format!("gpumake-{user}-{}.warned", &digest[..16]);
    for folder in std::iter::once(std::env::temp_dir()).chain(dirs::runtime_dir()) {
        let mark = folder.join(&name);
        let warned = mark.symlink_metadata().and_then(|mark| mark.modified());
        if warned.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > WARNING_INTERVAL)) {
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
