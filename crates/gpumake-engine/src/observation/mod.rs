//! What a program found in the file system: the files that it read, and those that it missed.

mod observer;

use std::ffi::OsString;
use std::fs::Metadata;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use observer::Observer;

use crate::listing::Listings;
use crate::unix::paths;
use crate::unix::stamp::Stamper;
use crate::{Cache, Cause, Digest, Moment, Stamp};

/// Checking its observations is most of a hit's time, and a file on Thrust has some 7,000.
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
    fn unread(metadata: Option<&Metadata>) -> Self {
        match metadata {
            None => Self::Absent,
            Some(metadata) if metadata.is_dir() => Self::Folder,
            Some(_) => Self::Present,
        }
    }

    /// This state with the present stamp of the file at `path`, or how the path has changed.
    fn renewed(self, path: &Path, cache: &Cache, now: Moment) -> Result<Self, Cause> {
        let metadata = std::fs::metadata(path).ok();
        match (self, Self::unread(metadata.as_ref())) {
            (old, new) if old == new => Ok(old),
            (Self::Read(digest, old), Self::Present) => {
                let new = metadata.as_ref().map_or(old, Stamp::of);
                if new != old && cache.digest(path).ok() != Some(digest) {
                    return Err(Cause::FileChanged { path: path.into() });
                }
                Ok(Self::Read(
                    digest,
                    if new.changed_since(now) { old } else { new },
                ))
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
pub struct Observations(Vec<Observation>);

impl Observations {
    /// Each observation, in the order of their paths.
    pub fn iter(&self) -> impl Iterator<Item = &Observation> {
        self.0.iter()
    }

    /// Whether nothing was observed.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The files that were read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.iter()
            .filter(|seen| matches!(seen.state, State::Read(..)))
            .map(Observation::path)
    }

    /// If they all still hold, gives them fresh stamps and says how many needed one.
    pub fn renew(&mut self, cache: &Cache) -> Option<usize> {
        let share = self.0.len().div_ceil(MOST_THREADS).max(WORTH_A_THREAD);
        let mut parts = self.0.chunks_mut(share);
        let first = parts.next().unwrap_or_default();
        std::thread::scope(|scope| {
            let others = Vec::from_iter(parts.map(|part| scope.spawn(|| renew(part, cache))));
            let joined = (others.into_iter()).map(|other| other.join().expect("it does not panic"));
            [renew(first, cache)].into_iter().chain(joined).sum()
        })
    }

    /// Every observation that no longer holds.
    pub(crate) fn changes(&self, cache: &Cache) -> Vec<Cause> {
        let now = Moment::now();
        self.iter()
            .filter_map(|seen| seen.state.renewed(seen.path(), cache, now).err())
            .collect()
    }
}

fn renew(observations: &mut [Observation], cache: &Cache) -> Option<usize> {
    let now = Moment::now();
    let (mut listings, mut stamper) = (Listings::default(), Stamper::default());
    let mut restamped = 0;
    for Observation { path, state } in observations {
        let renewed = match *state {
            State::Absent if listings.lacks(path) => continue,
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
