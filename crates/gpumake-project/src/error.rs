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
    /// A folder has files that gpumake did not make, so gpumake must not write or remove it.
    #[error(
        "{0} has files, but not gpumake's marker, so gpumake leaves it alone\n\
         hint: name a new or empty folder with --out-dir"
    )]
    ForeignFolder(PathBuf),
    /// A profile's or a platform's name cannot be a folder's name.
    #[error("`{0}` is not the name of a profile or a platform")]
    NotAName(String),
    /// A flag's path starts with a `~` that the shell has left alone.
    #[error(
        "the shell did not replace the `~` of `{0}`\n\
         hint: put a space between the flag and the path, or write $HOME"
    )]
    Tilde(PathBuf),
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
            Self::Manifest(error) => error.is_usage,
            Self::Io(_) => false,
            _ => true,
        }
    }
}
