//! Makes a program's observations.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::path::Path;

use super::{Observation, Observations, State};
use crate::{Cache, Digest, Moment, Stamp};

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
        match (digest, self.untouched(path)) {
            (Some(digest), Some(metadata)) => {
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
        let state = State::unread(self.untouched(path).as_ref());
        self.seen.insert(path.into(), state);
        state
    }

    /// What is at `path`, with links followed, and a doubt if it is newer than the start. A folder
    /// changes with each file made in it, so only files and links are judged.
    fn untouched(&mut self, path: &Path) -> Option<Metadata> {
        let entry = path.symlink_metadata().ok()?;
        let target = match entry.is_symlink() {
            true => path.metadata().ok()?,
            false => entry.clone(),
        };
        let touched = |metadata: &Metadata| {
            !metadata.is_dir() && Stamp::of(metadata).changed_since(self.started)
        };
        if touched(&entry) || touched(&target) {
            self.doubt(format!("{} changed during the compile", path.display()));
        }
        Some(target)
    }
}
