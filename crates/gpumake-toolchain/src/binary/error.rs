//! What can go wrong in reading GPU code.

use std::io;
use std::path::{Path, PathBuf};

/// A file whose GPU code cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file cannot be opened or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is of no kind that holds GPU code.
    #[error(
        "{} is not an ELF object, archive, shared library, program, fatbin, cubin, PTX file, \
         offload bundle or code object",
        .0.display()
    )]
    Unrecognised(PathBuf),
    /// The file contradicts its own format.
    #[error("{} is truncated or corrupt: {damage}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        damage: Damage,
    },
}

/// A description of how a file is truncated or corrupt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Damage(String);

impl Damage {
    pub(super) fn new(problem: impl Into<String>) -> Self {
        Self(problem.into())
    }

    pub(super) fn in_file(self, path: &Path) -> Error {
        Error::Damaged {
            path: path.to_owned(),
            damage: self,
        }
    }
}

impl From<object::Error> for Damage {
    fn from(error: object::Error) -> Self {
        Self(error.to_string())
    }
}
