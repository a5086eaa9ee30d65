//! What was at one path, and whether it still is.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::links::Destination;
use crate::sys::encoded::Bytes;
use crate::sys::stamper::Stamper;
use crate::{Cache, Cause, Digest, Moment, Stamp};

/// What was at a path, with links followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum State {
    /// Nothing.
    Absent,
    /// A folder.
    Folder,
    /// A folder, of which it also matters where its path leads.
    Resolved(Destination),
    /// A file whose contents do not matter.
    Present,
    /// A file with these contents, which it has for as long as it has this stamp.
    Read(Digest, Stamp),
    /// A file or folder that was not hashed, so any other stamp counts as a change.
    Stamped(Stamp),
}

impl State {
    /// The state of a path of which only the existence matters.
    pub(super) fn unread(stamp: Option<Stamp>) -> Self {
        match stamp {
            None => Self::Absent,
            Some(stamp) if stamp.is_folder() => Self::Folder,
            Some(_) => Self::Present,
        }
    }

    /// The state of a path whose contents matter if it is a regular file.
    pub(super) fn stamped(stamp: Option<Stamp>) -> Self {
        (stamp.filter(Stamp::is_file)).map_or(Self::unread(stamp), Self::Stamped)
    }

    /// Whether the path's present stamp proves this state unchanged.
    fn is_proven_by(self, stamp: Option<Stamp>) -> bool {
        match self {
            Self::Read(_, old) | Self::Stamped(old) => stamp == Some(old),
            unread => unread == Self::unread(stamp),
        }
    }
}

/// One path and what was there.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Observation {
    path: Bytes,
    /// What was there.
    pub state: State,
}

impl Observation {
    pub(super) fn new(path: impl Into<std::ffi::OsString>, state: State) -> Self {
        let path = Bytes(path.into());
        Self { path, state }
    }

    /// What is at `path` now, by its stamp.
    pub(crate) fn take(path: &Path) -> Self {
        Self::new(path, State::stamped(Stamp::at(path).ok()))
    }

    /// The absolute path, spelled as the program spelled it.
    pub fn path(&self) -> &Path {
        Path::new(&self.path.0)
    }

    /// Where its path led, if that was observed.
    pub(super) fn destination(&self) -> Option<Destination> {
        match self.state {
            State::Resolved(destination) => Some(destination),
            _ => None,
        }
    }

    /// Whether it still holds, judged without reading the file.
    pub(crate) fn holds_by_stamp(&self) -> bool {
        match self.state {
            State::Resolved(earlier) => earlier.again(self.path()) == Some(earlier),
            state => state.is_proven_by(Stamp::at(self.path()).ok()),
        }
    }

    /// The state with the file's present stamp, or how the path has changed. A file with a new
    /// stamp is hashed to find out.
    pub(super) fn renewed(&self, cache: &Cache, now: Moment) -> Result<State, Cause> {
        if let (State::Resolved(earlier), path) = (self.state, self.path()) {
            let present = earlier
                .again(path)
                .filter(|it| it.is_shortened == earlier.is_shortened);
            return (present.map(State::Resolved))
                .ok_or_else(|| Cause::FileChanged { path: path.into() });
        }
        let (path, stamp) = (self.path(), Stamp::at(self.path()).ok());
        match (self.state, stamp) {
            (state, _) if state.is_proven_by(stamp) => Ok(state),
            (State::Absent | State::Folder, Some(_)) => {
                Err(Cause::FileAppeared { path: path.into() })
            }
            (State::Read(digest, _), Some(new)) if cache.digest(path).ok() == Some(digest) => {
                // A file written within this clock tick could change again and keep its stamp.
                let is_recent = new.changed_at_since(path, now);
                Ok(if is_recent {
                    self.state
                } else {
                    State::Read(digest, new)
                })
            }
            (_, Some(new)) if !new.is_folder() => Err(Cause::FileChanged { path: path.into() }),
            _ => Err(Cause::FileRemoved { path: path.into() }),
        }
    }
}

/// If all the observations hold, the position and the new state of each whose file was touched.
pub(super) fn touched(observations: &[Observation], cache: &Cache) -> Option<Vec<(usize, State)>> {
    let (now, mut stamper) = (Moment::now(), Stamper::default());
    let mut restamped = Vec::new();
    for (index, seen) in observations.iter().enumerate() {
        let is_read = matches!(seen.state, State::Read(..));
        if !(is_read && seen.state.is_proven_by(stamper.stamp(&seen.path.0))) {
            let state = seen.renewed(cache, now).ok()?;
            restamped.extend((is_read || state != seen.state).then_some((index, state)));
        }
    }
    Some(restamped)
}

/// Gives observations the states that [`touched`] found for them.
pub(super) fn restamp(observations: &mut [Observation], states: Vec<(usize, State)>) {
    for (index, state) in states {
        observations[index].state = state;
    }
}
