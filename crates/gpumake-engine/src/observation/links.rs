//! What symbolic links decide although every file has the same contents: a compiler drops an include
//! folder that is another's twin, and gcc names a system header by its real path if that is shorter.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Stamp;
use crate::sys::paths;

/// Where a folder's path leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Destination {
    pub(super) identity: (u64, u64),
    /// Whether its real path is the shorter one. That matters only if a file in it was read.
    pub(super) is_shortened: Option<bool>,
}

impl Destination {
    /// `None` if there is no folder.
    pub(super) fn of(path: &Path, holds_input: bool) -> Option<Self> {
        Some(Self {
            identity: Stamp::at(path).ok().filter(Stamp::is_folder)?.identity(),
            is_shortened: holds_input.then(|| has_shorter_real_path(path)),
        })
    }

    /// The same facts of the folder that `path` leads to now.
    pub(super) fn again(self, path: &Path) -> Option<Self> {
        Self::of(path, self.is_shortened.is_some())
    }
}

/// Whether a file is itself a link, to one with a shorter path.
pub(super) fn is_shortening_link(file: &Path) -> bool {
    file.is_symlink() && has_shorter_real_path(file)
}

fn has_shorter_real_path(path: &Path) -> bool {
    paths::real(path).is_ok_and(|real| real.as_os_str().len() < path.as_os_str().len())
}
