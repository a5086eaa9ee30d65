//! What some folders held before a program ran.
//!
//! Deleting a header or renaming a folder during a compile leaves no trace but a new time on the
//! parent folder. Every object that a parallel build writes there has the same effect. Comparing
//! with a snapshot tells the two apart.

use std::collections::{BinaryHeap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::Stamp;
use crate::sys::files::identity;
use crate::sys::paths::folded;

type Identity = (u64, u64);

/// How many folders below the given ones are listed too. The most recently modified go first, since
/// those are the ones that a build writes to.
const MAX_SUBFOLDERS: usize = 64;

/// The entries of some folders, and the locations of those folders, their parents and their children.
#[derive(Debug, Default)]
pub struct Snapshot {
    entries: HashMap<Identity, HashSet<OsString>>,
    /// Each known folder's parent, and its name there.
    locations: HashMap<Identity, (Identity, OsString)>,
    existing: HashSet<PathBuf>,
}

impl Snapshot {
    /// Lists `folders`, which need not exist.
    pub fn take<'a>(folders: impl IntoIterator<Item = &'a Path>) -> Self {
        let (mut snapshot, mut located) = (Self::default(), HashSet::new());
        let mut subfolders = BinaryHeap::new();
        for spelled in folders {
            snapshot
                .existing
                .extend(spelled.is_dir().then(|| spelled.to_owned()));
            let real = spelled.canonicalize().unwrap_or_default();
            for folder in spelled.ancestors().chain(real.ancestors()) {
                if located.insert(folder.to_owned()) {
                    snapshot.locate(folder);
                }
            }
            snapshot.list(&real, &mut subfolders);
        }
        for _ in 0..MAX_SUBFOLDERS {
            if let Some((_, folder)) = subfolders.pop() {
                snapshot.list(&folder, &mut subfolders);
            }
        }
        snapshot
    }

    /// Whether `folder`, one of those given to [`Self::take`], existed.
    pub(super) fn had_folder(&self, folder: &Path) -> bool {
        self.existing.contains(folder)
    }

    /// Whether the folder is known to have had no entry called `name`.
    pub(super) fn lacked(&self, folder: Stamp, name: &OsStr) -> bool {
        (self.entries.get(&folder.identity())).is_some_and(|names| !names.contains(&*folded(name)))
    }

    /// Whether the folder is known to have been called `name` in `parent`.
    pub(super) fn had_in_place(&self, folder: Stamp, parent: Stamp, name: &OsStr) -> bool {
        (self.locations.get(&folder.identity())).is_some_and(|location| {
            (location.0, folded(&location.1)) == (parent.identity(), folded(name))
        })
    }

    fn locate(&mut self, folder: &Path) -> Option<()> {
        let own = Stamp::of_entry(&folder.symlink_metadata().ok()?, folder)
            .ok()?
            .identity();
        let location = (identity(folder.parent()?)?, folder.file_name()?.to_owned());
        self.locations.insert(own, location);
        Some(())
    }

    fn list(&mut self, folder: &Path, subfolders: &mut BinaryHeap<(i64, PathBuf)>) -> Option<()> {
        let own = identity(folder).filter(|own| !self.entries.contains_key(own))?;
        let mut names = HashSet::new();
        for entry in folder.read_dir().ok()? {
            let entry = entry.ok()?;
            if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Ok(child) =
                    (entry.metadata()).and_then(|it| Stamp::of_entry(&it, &entry.path()))
            {
                let location = (own, entry.file_name());
                self.locations.insert(child.identity(), location);
                if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                    subfolders.push((child.modified(), entry.path()));
                }
            }
            names.insert(folded(&entry.file_name()).into_owned());
        }
        self.entries.insert(own, names);
        Some(())
    }
}
