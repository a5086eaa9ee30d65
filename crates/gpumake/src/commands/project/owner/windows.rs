//! An administrator's prompt runs as the same user, and new files take their folder's permissions.
//! So the user never has to change.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) struct Owner {
    pub(crate) roots_home: Option<PathBuf>,
}

impl Owner {
    pub(crate) fn become_if_root(_output_folder: &Path) -> anyhow::Result<Self> {
        Ok(Self { roots_home: None })
    }

    pub(crate) fn return_to_root(&self) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn as_root<T>(&self, work: impl FnOnce() -> T) -> T {
        work()
    }
}
