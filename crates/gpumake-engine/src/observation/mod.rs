//! What a program found in the file system: the files that it read, and those that it missed.

mod loader;
mod observer;
mod search;
mod snapshot;

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use loader::Load;
pub use observer::Observer;
pub use search::Search;
pub use snapshot::Snapshot;

use crate::sys::paths;
use crate::sys::stamp::Stamper;
use crate::{Cache, Cause, Digest, Moment, Stamp};

/// Checking its observations is most of a hit's time, and a large file has thousands.
const WORTH_A_THREAD: usize = 1500;
const MOST_THREADS: usize = 4;

/// What was at a path, with links followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    /// Nothing.
    Absent,
    /// A folder.
    Folder,
    /// A file that was not read.
    Present,
    /// A file with these contents, which it has for as long as it has this stamp.
    Read(Digest, Stamp),
}

impl State {
    fn unread(stamp: Option<Stamp>) -> Self {
        match stamp {
            None => Self::Absent,
            Some(stamp) if stamp.is_folder() => Self::Folder,
            Some(_) => Self::Present,
        }
    }

    /// This state with the present stamp of the file at `path`, or how the path has changed.
    fn renewed(self, path: &Path, cache: &Cache, now: Moment) -> Result<Self, Cause> {
        let stamp = Stamp::at(path).ok();
        match (self, Self::unread(stamp)) {
            (old, new) if old == new => Ok(old),
            (Self::Read(digest, old), Self::Present) => {
                let new = stamp.unwrap_or(old);
                if new != old && cache.digest(path).ok() != Some(digest) {
                    return Err(Cause::FileChanged { path: path.into() });
                }
                let is_settled = new != old && !new.changed_at_since(path, now);
                Ok(Self::Read(digest, if is_settled { new } else { old }))
            }
            (Self::Absent | Self::Folder, Self::Present | Self::Folder) => {
                Err(Cause::FileAppeared { path: path.into() })
            }
            _ => Err(Cause::FileRemoved { path: path.into() }),
        }
    }
}

/// One path and what was there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    #[serde(with = "paths")]
    path: OsString,
    /// What was there.
    pub state: State,
}

impl Observation {
    /// The absolute path, spelled as the program spelled it.
    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }
}

/// A result holds for as long as all its observations do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observations {
    paths: Vec<Observation>,
    searches: Vec<Search>,
    loads: Vec<Load>,
}

impl Observations {
    /// Each single path, in their order.
    pub fn iter(&self) -> impl Iterator<Item = &Observation> {
        self.paths.iter()
    }

    /// The names that were looked for in many folders. Those that were found are among the paths.
    pub fn searches(&self) -> &[Search] {
        &self.searches
    }

    /// The system's index of shared libraries, if a program used it, with its stamp at the time.
    pub fn library_index(&self) -> Option<(&Path, Stamp)> {
        Some((Path::new(loader::INDEX), self.loads.first()?.index?))
    }

    /// Whether nothing was observed.
    pub(crate) fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// The files that were read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.iter()
            .filter(|seen| matches!(seen.state, State::Read(..)))
            .map(Observation::path)
    }

    /// If they all still hold, gives them fresh stamps, and says how much work that saves the next
    /// check, in files read.
    pub fn renew(&mut self, cache: &Cache) -> Option<usize> {
        let share = self.paths.len().div_ceil(MOST_THREADS).max(WORTH_A_THREAD);
        let mut parts = self.paths.chunks_mut(share);
        let first = parts.next().unwrap_or_default();
        let files: Option<usize> = std::thread::scope(|scope| {
            let others = Vec::from_iter(parts.map(|part| scope.spawn(|| renew(part, cache))));
            let joined = (others.into_iter()).map(|other| other.join().expect("it does not panic"));
            [renew(first, cache)].into_iter().chain(joined).sum()
        });
        let mut saved = files?;
        for search in &mut self.searches {
            saved += search.renew().ok()?;
        }
        for load in &mut self.loads {
            saved += load.renew(cache).ok()?;
        }
        Some(saved)
    }

    /// Every observation that no longer holds.
    pub(crate) fn changes(mut self, cache: &Cache) -> Vec<Cause> {
        let now = Moment::now();
        let paths =
            (self.paths.iter()).map(|seen| seen.state.renewed(seen.path(), cache, now).err());
        let searches = self.searches.iter_mut().map(|search| search.renew().err());
        let loads = self.loads.iter_mut().map(|load| load.renew(cache).err());
        paths.chain(searches).chain(loads).flatten().collect()
    }
}

fn renew(observations: &mut [Observation], cache: &Cache) -> Option<usize> {
    let now = Moment::now();
    let mut stamper = Stamper::default();
    let mut restamped = 0;
    for Observation { path, state } in observations {
        let renewed = match *state {
            State::Read(_, stamp) if stamper.stamp(path) == Some(stamp) => continue,
            _ => state.renewed(Path::new(path), cache, now).ok()?,
        };
        restamped += usize::from(renewed != *state);
        *state = renewed;
    }
    Some(restamped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_seen_on_whichever_thread_checks_it() {
        let [folder, cache] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let cache = Cache::new(cache.path());
        let name = |number: usize| {
            folder
                .path()
                .join(format!("{}/{number:04}.h", number / 1000))
        };
        let paths = Vec::from_iter((0..WORTH_A_THREAD * 3).map(name));
        for path in &paths {
            fs_err::create_dir_all(path.parent().unwrap()).unwrap();
            fs_err::write(path, "old").unwrap();
        }
        let mut observer = Observer::start(&cache);
        paths.iter().for_each(|path| observer.read(path));
        let mut observations = observer.finish().unwrap();
        assert_eq!(observations.renew(&cache), Some(0));

        for path in paths.iter().step_by(WORTH_A_THREAD - 1) {
            fs_err::write(path, "new").unwrap();
            assert_eq!(observations.renew(&cache), None);
            fs_err::write(path, "old").unwrap();
            Moment::after_all_writes();
            assert_eq!(observations.renew(&cache), Some(1));
        }
    }
}
