//! Records that N names are absent from M folders, in space and time proportional to N + M.
//!
//! A compile that reads 10,000 headers from 200 include folders depends on two million absent paths.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::path::{Observation, State};
use crate::sys::encoded::Bytes;
use crate::{Cause, Moment, Stamp};

/// `readdir` returns this many entries in about the time of one `stat`.
const ENTRIES_PER_STAT: usize = 16;

/// Above this many absent paths, a `stat` for each costs a build more than a cache lookup after
/// any new file in the folders does.
const MAX_ABSENT_PATHS: usize = 50_000;

/// Some names, and the folders in which each of them was looked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Search {
    names: Vec<Bytes>,
    folders: Vec<SearchedFolder>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct SearchedFolder {
    path: Bytes,
    /// The folder keeps its entries while it keeps this stamp. `None` if it had only just changed.
    stamp: Option<Stamp>,
    /// The sorted positions of the names that may be there. All others are absent.
    found: Vec<usize>,
}

impl Search {
    /// Looks for `names`, which are single entries in ASCII, in each of `folders`.
    pub(super) fn run(names: &[&OsStr], folders: &[&Path]) -> Self {
        let names = Vec::from_iter(names.iter().map(|name| Bytes(name.into())));
        let finder = Finder::new(&names);
        let folders = folders.iter().map(|folder| finder.search(folder)).collect();
        Self { names, folders }
    }

    /// The positions of the names that may be in the folder at `position`.
    pub(super) fn found(&self, position: usize) -> &[usize] {
        &self.folders[position].found
    }

    /// The same search in the `images` of each folder. A stamp fits no folder but its own.
    pub(super) fn moved(&self, images: impl Fn(&Path) -> Vec<PathBuf>) -> Self {
        let folders = self.folders.iter().flat_map(|folder| {
            let images = images(folder.path.0.as_ref()).into_iter();
            images.map(|path| SearchedFolder {
                path: Bytes(path.into()),
                ..folder.clone()
            })
        });
        Self {
            names: self.names.clone(),
            folders: folders.collect(),
        }
    }

    /// The same as single paths, which the steps of a build can share. A very large search gives
    /// its folders' stamps instead, or `None` if one of them changed too recently to be trusted.
    pub(super) fn to_paths(&self) -> Option<Vec<Observation>> {
        if self.names.len() * self.folders.len() <= MAX_ABSENT_PATHS {
            let absent = |path| Observation::new(path, State::Absent);
            return Some(self.absent().map(absent).collect());
        }
        let stamped = |folder: &SearchedFolder| {
            let state = State::Stamped(folder.stamp?);
            Some(Observation::new(&folder.path.0, state))
        };
        self.folders.iter().map(stamped).collect()
    }

    fn absent(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().flat_map(|folder| {
            let names = self.names.iter().enumerate();
            (names.filter(|(position, _)| folder.found.binary_search(position).is_err()))
                .map(|(_, name)| Path::new(&folder.path.0).join(&name.0))
        })
    }

    /// Updates the folders' stamps and returns how many were new, unless a name has appeared.
    pub(super) fn renew(&mut self) -> Result<usize, Cause> {
        let (mut finder, mut restamped) = (None, 0);
        for old in &mut self.folders {
            let folder = Path::new(&old.path.0);
            if old.stamp.is_some() && old.stamp == Stamp::at(folder).ok() {
                continue;
            }
            let finder = finder.get_or_insert_with(|| Finder::new(&self.names));
            let new = finder.search(folder);
            let is_new = |position: &&usize| old.found.binary_search(position).is_err();
            if let Some(position) = new.found.iter().find(is_new) {
                let path = folder.join(&self.names[*position].0);
                return Err(Cause::FileAppeared { path });
            }
            restamped += usize::from(new.stamp != old.stamp);
            old.stamp = new.stamp;
        }
        Ok(restamped)
    }
}

struct Finder<'a> {
    names: &'a [Bytes],
    /// The names' positions by their lower case, since a file system may ignore case.
    positions: HashMap<OsString, Vec<usize>>,
}

impl<'a> Finder<'a> {
    fn new(names: &'a [Bytes]) -> Self {
        let mut positions = HashMap::<_, Vec<_>>::with_capacity(names.len());
        for (position, name) in names.iter().enumerate() {
            let name = name.0.to_ascii_lowercase();
            positions.entry(name).or_default().push(position);
        }
        Self { names, positions }
    }

    /// The stamp is taken before the entries, so that any later change gives another stamp.
    fn search(&self, folder: &Path) -> SearchedFolder {
        let (now, stamp) = (Moment::now(), Stamp::at(folder).ok());
        let is_there = |position: &usize| {
            let path = folder.join(&self.names[*position].0);
            path.symlink_metadata().is_ok()
        };
        let candidates = (self.listed(folder)).unwrap_or_else(|| (0..self.names.len()).collect());
        SearchedFolder {
            path: Bytes(folder.into()),
            stamp: stamp.filter(|stamp| !stamp.changed_at_since(folder, now)),
            found: candidates.into_iter().filter(is_there).collect(),
        }
    }

    /// The positions of the names that match an entry of `folder`, or `None` if the folder is so
    /// large that a `stat` for each name is faster.
    fn listed(&self, folder: &Path) -> Option<Vec<usize>> {
        let mut entries = folder.read_dir().ok()?;
        let mut found = Vec::new();
        for entry in entries.by_ref().take(self.names.len() * ENTRIES_PER_STAT) {
            let name = entry.ok()?.file_name().to_ascii_lowercase();
            found.extend(self.positions.get(&name).into_iter().flatten());
        }
        found.sort_unstable();
        found.dedup();
        entries.next().is_none().then_some(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_was_looked_for_invalidates_a_search_however_full_the_folder() {
        for others in [0, 3 * ENTRIES_PER_STAT] {
            let folder = tempfile::tempdir().unwrap();
            let write = |name: &str| fs_err::write(folder.path().join(name), "").unwrap();
            (0..others).for_each(|number| write(&number.to_string()));
            write("b.h");
            let mut search = Search::run(&["a.h", "b.h"].map(OsStr::new), &[folder.path()]);
            let absent = folder.path().join("a.h");
            assert_eq!(search.found(0), [1]);
            assert!(search.absent().eq([absent.clone()]));

            write("other.h");
            Moment::after_all_writes();
            assert_eq!((search.renew(), search.renew()), (Ok(1), Ok(0)));
            write("a.h");
            assert_eq!(search.renew(), Err(Cause::FileAppeared { path: absent }));
        }
    }
}
