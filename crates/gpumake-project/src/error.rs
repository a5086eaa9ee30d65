//! What can stop a command on a project.

use std::io;
use std::path::PathBuf;

use crate::manifest::{FILE_NAME, ManifestError};

/// A failure other than that of a compiler or a test, which is reported through its outcome.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The project cannot be planned.
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    /// There is no project.
    #[error(
        "found no {FILE_NAME} in {0}\n\
         hint: name the project's folder with -C, or start a project with `gpumake init`"
    )]
    NoManifest(PathBuf),
    /// The manifest is not text.
    #[error("{0}\nhint: a manifest is a text file in UTF-8")]
    Unreadable(io::Error),
    /// A folder is not gpumake's to fill or to remove.
    #[error(
        "{0} has files, but not gpumake's marker, so gpumake leaves it alone\n\
         hint: name a new or empty folder with --out-dir"
    )]
    ForeignFolder(PathBuf),
    /// `gpumake init` would overwrite a file.
    #[error("{0} exists already\nhint: start the project in another folder")]
    Exists(PathBuf),
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// Whether the manifest or the arguments are at fault.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Manifest(error) => error.is_usage(),
            Self::NoManifest(_)
            | Self::Unreadable(_)
            | Self::ForeignFolder(_)
            | Self::Exists(_) => true,
            Self::Io(_) => false,
        }
    }
}
