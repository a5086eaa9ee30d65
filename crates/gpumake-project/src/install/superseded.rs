//! Removes a static library that an earlier installation left beside a shared one, or the reverse,
//! because `-l` could pick the old file. Files with a version in their names stay, because
//! installed programs load them.
//!
//! A library's pkg-config file ends with a comment that gives the hash of the file that `-l` finds.
//! gpumake removes a file only if it still has that hash.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::Digest;
use gpumake_toolchain::Platform;
use indexmap::IndexSet;

/// One library's files in the library folder.
pub(super) struct LibraryFiles {
    pub(super) platform: Platform,
    pub(super) library: String,
    pub(super) names: Vec<String>,
    pub(super) is_of_dependency: bool,
}

/// The pkg-config files in `folder` that record a library with these contents.
pub(super) fn files_that_record(folder: PathBuf, library: Digest) -> impl Iterator<Item = PathBuf> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let records = move |text: String| text.contains(&format!(" {library}\n"));
    (files.map(|it| it.path())).filter(move |it| std::fs::read_to_string(it).is_ok_and(records))
}

impl LibraryFiles {
    /// The comment that describes the library as it is in `folder`.
    pub(super) fn record(&self, folder: &Path) -> io::Result<String> {
        let own = self
            .linkable_names()
            .filter(|name| self.names.contains(name));
        own.map(|name| comment(folder, &name)).collect()
    }

    /// Removes the file that `pkg_config_file` records, if the library no longer has it.
    pub(super) fn remove_superseded(
        &self,
        folder: &Path,
        pkg_config_file: &Path,
    ) -> io::Result<()> {
        let record = std::fs::read_to_string(pkg_config_file).unwrap_or_default();
        self.other_names()
            .filter(|name| comment(folder, name).is_ok_and(|now| record.contains(&now)))
            .try_for_each(|name| fs_err::remove_file(folder.join(name)))
    }

    /// A library of this name that is still in `folder`, and that `-l` can take for this one.
    pub(super) fn conflicting_file(&self, folder: &Path) -> Option<PathBuf> {
        let mut paths = self.other_names().map(|name| folder.join(name));
        paths.find(|path| !self.names.is_empty() && path.exists())
    }

    fn linkable_names(&self) -> impl Iterator<Item = String> {
        let (platform, name) = (self.platform, &self.library);
        IndexSet::from([platform.linked_library(name), platform.static_library(name)]).into_iter()
    }

    fn other_names(&self) -> impl Iterator<Item = String> {
        self.linkable_names()
            .filter(|name| !self.names.contains(name))
    }
}

/// A symbolic link is hashed as its target, so a link that now leads to another installer's file
/// stays.
fn comment(folder: &Path, name: &str) -> io::Result<String> {
    let digest = Digest::of_file(folder.join(name))?;
    Ok(format!("# installed: {name} {digest}\n"))
}
