//! Makes the files and folders of the cache. Each inherits the permissions of the cache's folder,
//! which by default is in the user's own profile.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub(crate) const TEMPORARY_PREFIX: &str = ".tmp";

/// The cache's folder, which makes files and folders that all its users can use.
#[derive(Debug)]
pub struct CacheFolder {
    pub(crate) path: PathBuf,
}

impl CacheFolder {
    /// The cache at `path`, which need not exist.
    pub fn new(path: &Path) -> Self {
        Self { path: path.into() }
    }

    /// A folder that every user of the cache may write to, made if it is missing.
    pub fn subfolder(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.personal(name);
        self.create_all(&folder).map(|()| folder)
    }

    /// The path for a folder in which other programs may write. The caller creates it.
    pub fn personal(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Makes a folder and its missing parents.
    pub(crate) fn create_all(&self, folder: &Path) -> io::Result<()> {
        fs_err::create_dir_all(folder)
    }

    /// A new file in `folder`, to be renamed into place.
    pub(crate) fn temporary_file(&self, folder: &Path) -> io::Result<NamedTempFile> {
        NamedTempFile::with_prefix_in(TEMPORARY_PREFIX, folder)
    }

    /// Opens a file that is changed in place, and makes it if it is missing.
    pub(crate) fn open(
        &self,
        path: &Path,
        options: &mut fs_err::OpenOptions,
    ) -> io::Result<fs_err::File> {
        options.create(true).open(path)
    }
}

/// Fails if `path` exists and this process may not change it. Only trying can tell.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    let tried = match path.is_dir() {
        true => NamedTempFile::with_prefix_in(TEMPORARY_PREFIX, path).map(drop),
        false => fs_err::OpenOptions::new().write(true).open(path).map(drop),
    };
    tried.or_else(|error| if path.exists() { Err(error) } else { Ok(()) })
}
