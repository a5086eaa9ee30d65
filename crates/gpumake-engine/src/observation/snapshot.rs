//! What some folders held before a program ran.
//!
//! A file that is deleted, or a folder that is renamed, leaves only a new time on the folder that
//! held it. So does every object that a parallel build writes there. A snapshot tells them apart.

use std::collections::{BinaryHeap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::Stamp;

type Identity = (u64, u64);

/// How many folders below the given ones are listed too. Those that a build writes to have changed
/// last, so they go first.
const MOST_SUBFOLDERS: usize = 64;

/// The entries of some folders, and the places of those folders, their parents and their children.
#[derive(Debug, Default)]
pub struct Snapshot {
    entries: HashMap<Identity, HashSet<OsString>>,
    /// Each known folder's parent, and its name there.
    places: HashMap<Identity, (Identity, OsString)>,
    existing: HashSet<PathBuf>,
}

impl Snapshot {
    /// Looks at `folders`, which need not exist.
    pub fn take<'a>(folders: impl IntoIterator<Item = &'a Path>) -> Self {
        let (mut snapshot, mut placed) = (Self::default(), HashSet::new());
        let mut subfolders = BinaryHeap::new();
        for spelled in folders {
            snapshot
                .existing
                .extend(spelled.is_dir().then(|| spelled.to_owned()));
            let real = spelled.canonicalize().unwrap_or_default();
            for folder in spelled.ancestors().chain(real.ancestors()) {
                if placed.insert(folder.to_owned()) {
                    snapshot.place(folder);
                }
            }
            snapshot.list(&real, &mut subfolders);
        }
        for _ in 0..MOST_SUBFOLDERS {
            if let Some((_, folder)) = subfolders.pop() {
                snapshot.list(&folder, &mut subfolders);
            }
        }
        snapshot
    }

    /// Whether one of the folders that were looked at existed.
    pub(super) fn had_folder(&self, folder: &Path) -> bool {
        self.existing.contains(folder)
    }

    /// Whether the folder is known to have had no entry called `name`.
    pub(super) fn lacked(&self, folder: Stamp, name: &OsStr) -> bool {
        (self.entries.get(&folder.identity())).is_some_and(|names| !names.contains(name))
    }

    /// Whether the folder is known to have been called `name` in `parent`.
    pub(super) fn had_in_place(&self, folder: Stamp, parent: Stamp, name: &OsStr) -> bool {
        (self.places.get(&folder.identity()))
            .is_some_and(|place| (place.0, place.1.as_os_str()) == (parent.identity(), name))
    }

    fn place(&mut self, folder: &Path) -> Option<()> {
        let own = Stamp::of(&folder.symlink_metadata().ok()?).identity();
        let place = (identity(folder.parent()?)?, folder.file_name()?.to_owned());
        self.places.insert(own, place);
        Some(())
    }

    fn list(
        &mut self,
        folder: &Path,
        subfolders: &mut BinaryHeap<(SystemTime, PathBuf)>,
    ) -> Option<()> {
        let own = identity(folder).filter(|own| !self.entries.contains_key(own))?;
        let mut names = HashSet::new();
        for entry in folder.read_dir().ok()? {
            let entry = entry.ok()?;
            if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Ok(child) = entry.metadata()
            {
                let place = (own, entry.file_name());
                self.places.insert(Stamp::of(&child).identity(), place);
                if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                    subfolders.extend(child.modified().map(|time| (time, entry.path())));
                }
            }
            names.insert(entry.file_name());
        }
        self.entries.insert(own, names);
        Some(())
    }
}

fn identity(folder: &Path) -> Option<Identity> {
    Some(Stamp::of(&folder.metadata().ok()?).identity())
}
