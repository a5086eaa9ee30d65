//! What a program found in the file system: the files that it read, and those that it missed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::listing::Listings;
use crate::{Cache, Cause, Digest, Moment, Stamp};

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
}

/// One path and what was there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    path: OsString,
    /// What was there.
    pub state: State,
}

impl Observation {
    /// The absolute path, spelled as the program spelled it.
    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// The same observation with the file's present stamp, or how the path has changed.
    fn renew(&self, cache: &Cache, now: Moment) -> Result<Self, Cause> {
        let metadata = std::fs::metadata(self.path()).ok();
        let path = || self.path().to_owned();
        let state = match (self.state, State::unread(metadata.as_ref())) {
            (old, new) if old == new => old,
            (State::Read(digest, old), State::Present) => {
                let new = metadata.as_ref().map_or(old, Stamp::of);
                if new != old && cache.digest(self.path()).ok() != Some(digest) {
                    return Err(Cause::FileChanged { path: path() });
                }
                State::Read(digest, if new.changed_since(now) { old } else { new })
            }
            (State::Absent | State::Folder, State::Present | State::Folder) => {
                return Err(Cause::FileAppeared { path: path() });
            }
            _ => return Err(Cause::FileRemoved { path: path() }),
        };
        Ok(Self {
            path: self.path.clone(),
            state,
        })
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

    /// These observations with fresh stamps, if they all still hold.
    pub fn renew(&self, cache: &Cache) -> Option<Self> {
        let now = Moment::now();
        let mut listings = Listings::default();
        let renewed = self.iter().map(|seen| match seen.state {
            State::Absent if listings.lacks(seen.path()) => Some(seen.clone()),
            _ => seen.renew(cache, now).ok(),
        });
        renewed.collect::<Option<_>>().map(Self)
    }

    /// Every observation that no longer holds.
    pub(crate) fn changes(&self, cache: &Cache) -> Vec<Cause> {
        let now = Moment::now();
        self.iter()
            .filter_map(|seen| seen.renew(cache, now).err())
            .collect()
    }
}

/// Gathers observations after a program has run, and notices what changed while it did.
pub struct Observer<'a> {
    cache: &'a Cache,
    started: Moment,
    seen: BTreeMap<OsString, State>,
    doubt: Option<String>,
}

impl<'a> Observer<'a> {
    /// Call this before the program starts.
    pub fn start(cache: &'a Cache) -> Self {
        Self {
            cache,
            started: Moment::after_all_writes(),
            seen: BTreeMap::new(),
            doubt: None,
        }
    }

    /// Notes that the program read the file at an absolute path.
    pub fn read(&mut self, path: &Path) {
        if !self.has_read(path) {
            let digest = self.cache.digest(path).ok();
            self.note_read(path, digest);
        }
    }

    /// As [`Self::read`], and gives the contents unless the file was noted before.
    pub fn contents(&mut self, path: &Path) -> Option<Vec<u8>> {
        if self.has_read(path) {
            return None;
        }
        let contents = path.is_file().then(|| std::fs::read(path).ok()).flatten();
        self.note_read(path, contents.as_ref().map(Digest::of));
        contents
    }

    /// Notes that the program may have looked for `name` in `folder`, and says whether a file is
    /// there. A missing folder on the way stands for everything below it.
    pub fn probe(&mut self, folder: &Path, name: &Path) -> bool {
        let mut path = folder.to_owned();
        for component in name.components() {
            if self.look(&path) != State::Folder {
                return false;
            }
            path.push(component);
        }
        matches!(self.look(&path), State::Present | State::Read(..))
    }

    /// Adds what an inner step observed.
    pub fn include(&mut self, observations: &Observations) {
        for seen in observations.iter() {
            if !self.has_read(seen.path()) {
                self.seen.insert(seen.path.clone(), seen.state);
            }
        }
    }

    /// Notes that the result cannot be kept, for a reason that a user would understand.
    pub fn doubt(&mut self, reason: impl Into<String>) {
        self.doubt.get_or_insert_with(|| reason.into());
    }

    /// The observations, or the reason that they cannot be relied on.
    pub fn finish(self) -> Result<Observations, String> {
        let observation = |(path, state)| Observation { path, state };
        match self.doubt {
            Some(reason) => Err(reason),
            None => Ok(Observations(
                self.seen.into_iter().map(observation).collect(),
            )),
        }
    }

    /// Whether the file has been noted as read.
    pub fn has_read(&self, path: &Path) -> bool {
        matches!(self.seen.get(path.as_os_str()), Some(State::Read(..)))
    }

    /// The stamp is taken after the contents, so that a write at any time before it shows.
    fn note_read(&mut self, path: &Path, digest: Option<Digest>) {
        match (digest, std::fs::metadata(path)) {
            (Some(digest), Ok(metadata)) => {
                self.check_untouched(path, &metadata);
                let state = State::Read(digest, Stamp::of(&metadata));
                self.seen.insert(path.into(), state);
            }
            _ => self.doubt(format!("{} could not be read again", path.display())),
        }
    }

    fn look(&mut self, path: &Path) -> State {
        if let Some(state) = self.seen.get(path.as_os_str()) {
            return *state;
        }
        let metadata = std::fs::metadata(path).ok();
        let state = State::unread(metadata.as_ref());
        if let Some(metadata) = &metadata {
            self.check_untouched(path, metadata);
        }
        self.seen.insert(path.into(), state);
        state
    }

    /// A folder changes with each file made in it, so only files and links are judged.
    fn check_untouched(&mut self, path: &Path, target: &Metadata) {
        let touched = |metadata: &Metadata| {
            !metadata.is_dir() && Stamp::of(metadata).changed_since(self.started)
        };
        if touched(target) || path.symlink_metadata().is_ok_and(|link| touched(&link)) {
            self.doubt(format!("{} changed during the compile", path.display()));
        }
    }
}
