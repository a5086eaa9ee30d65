//! Everything that one run depended on in the file system.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::path::{Observation, State};
use super::search::Search;
use crate::cache::encode;
use crate::sys::encoded::Bytes;
use crate::sys::loader;
use crate::{Cache, Digest, Stamp};

/// A result is valid for as long as all its observations hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observations {
    pub(super) paths: Vec<Observation>,
    /// Names that were looked for in many folders. Those that were found are also in `paths`.
    pub(super) searches: Vec<Search>,
    pub(super) loads: Vec<LibraryLoad>,
    /// The folders that a searched name leads through, as `sys/types.h` does through `sys`.
    pub(super) entered: Vec<Bytes>,
    /// The files that are links to one with a shorter path.
    pub(super) shortened: Vec<Bytes>,
}

/// Which shared libraries one program loaded. The libraries themselves are observed as paths.
///
/// The loader's index differs between machines and changes with each package that is installed,
/// so it is not observed as a file. When it has another stamp, the loader is asked again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LibraryLoad {
    pub(super) program: Bytes,
    pub(super) directory: Bytes,
    pub(super) variables: [Option<OsString>; loader::VARIABLES.len()],
    pub(super) index: Option<Stamp>,
    /// The digest of the paths of the program and its libraries.
    pub(super) files: Digest,
}

impl Observations {
    /// The paths that were observed one by one, in sorted order.
    pub fn iter(&self) -> impl Iterator<Item = &Observation> {
        self.paths.iter()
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

    /// Whether a name that was looked for leads through `folder`, from a folder above it.
    pub fn enters(&self, folder: &Path) -> bool {
        self.entered.iter().any(|it| it.0 == folder.as_os_str())
    }

    /// The same observations of other paths: `images` gives those for each, which may be none.
    pub fn moved(&self, images: impl Fn(&Path, State) -> Vec<PathBuf>) -> Self {
        let paths = self.paths.iter().flat_map(|seen| {
            let images = images(seen.path(), seen.state).into_iter();
            images.map(|path| Observation::new(path, seen.state))
        });
        let folders = |folder: &Path| images(folder, State::Absent);
        let all_images = |paths: &[Bytes]| {
            let images = paths.iter().flat_map(|it| folders(it.0.as_ref()));
            images.map(|path| Bytes(path.into())).collect()
        };
        Self {
            paths: paths.collect(),
            searches: self.searches.iter().map(|it| it.moved(folders)).collect(),
            loads: self.loads.clone(),
            entered: all_images(&self.entered),
            shortened: all_images(&self.shortened),
        }
    }

    /// Stores them as a blob.
    pub fn store(&self, cache: &Cache) -> Option<Digest> {
        cache.put(cache.tolerate(encode(self))?.as_slice())
    }

    /// Those that were stored as `blob`.
    pub fn load(cache: &Cache, blob: Digest) -> Option<Self> {
        postcard::from_bytes(&cache.read(blob)?).ok()
    }

    /// Single paths whose stamps prove that all these observations hold, or `None` if a search
    /// cannot be proven that way.
    pub(crate) fn into_paths(self) -> Option<Vec<Observation>> {
        let mut paths = self.paths;
        for seen in &mut paths {
            if let State::Read(_, stamp) = seen.state {
                seen.state = State::Stamped(stamp);
            }
        }
        for search in self.searches {
            paths.extend(search.to_paths()?);
        }
        let index =
            |load: &LibraryLoad| Observation::new(loader::INDEX, State::stamped(load.index));
        paths.extend(self.loads.iter().map(index));
        Some(paths)
    }
}
