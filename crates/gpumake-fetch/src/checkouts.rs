//! The user's fetched sources: one folder for each pin, shared by all projects.
//!
//! A folder is filled under a temporary name and then renamed, so it is either whole or absent.

use std::path::{Path, PathBuf};

use gpumake_engine::{CacheFolder, Digest, Lock, Scratch};

use crate::{Error, Pin, Source, archive, download, git, inventory};

/// The folder's name in the cache, with the version of its layout.
const FOLDER: &str = "sources-v1";

/// The fetched sources of one user.
#[derive(Debug)]
pub struct Checkouts(PathBuf);

impl Checkouts {
    /// Those in this cache.
    pub fn new(cache: &CacheFolder) -> Self {
        Self(cache.personal(FOLDER))
    }

    /// Whether `folder` is a cache into which its owner has fetched.
    pub fn are_in(folder: &Path) -> bool {
        folder.join(FOLDER).is_dir()
    }

    /// The folder with the files of `pin`, if they have been fetched from `source`.
    pub fn folder(&self, source: &Source, pin: &Pin) -> Result<Option<PathBuf>, Error> {
        let folder = self.0.join(pin.as_str());
        if !self.receipt(source, pin).exists() || !folder.is_dir() || !inventory::exists(&folder) {
            return Ok(None);
        }
        inventory::check(&folder)?;
        Ok(Some(folder))
    }

    /// An empty file which shows that a source's address has given `pin`. Without that, a new address
    /// with the old pin would build the old files.
    fn receipt(&self, source: &Source, pin: &Pin) -> PathBuf {
        let (Source::Archive(address, _) | Source::Git(address, _)) = source;
        (self.0).join(format!("{}.from-{}", pin.as_str(), Digest::of(&address.0)))
    }

    /// Fetches `source` at `pin`, or without one, as it is now. A repository that is named by a
    /// relative path starts at `base`.
    pub fn fetch(
        &self,
        source: &Source,
        pin: Option<&Pin>,
        base: &Path,
    ) -> Result<(Pin, PathBuf), Error> {
        fs_err::create_dir_all(&self.0)?;
        let _only_fetch = Lock::exclusive(&self.0.join(".fetching"), || ())?;
        if let Some(pin) = pin
            && let Some(folder) = self.folder(source, pin)?
        {
            return Ok((pin.clone(), folder));
        }
        // git keeps the address there, with any password. Only a killed fetch leaves a scratch folder.
        let unfinished = self.0.join(".partial");
        if unfinished.exists() {
            fs_err::remove_dir_all(&unfinished)?;
        }
        fs_err::create_dir(&unfinished)?;
        let scratch = Scratch::within(&unfinished)?;
        let partial = scratch.path().join("files");
        fs_err::create_dir(&partial)?;
        let (pin, top) = match source {
            Source::Git(address, reference) => {
                let commit = git::check_out(address, base, reference, pin, &partial)?;
                // A whole `rev` may be the hash of a tag, which pins the files as well as a commit does.
                (source.own_pin().unwrap_or(commit), partial.clone())
            }
            Source::Archive(address, digest) => {
                let file = download::verified(address, digest, &self.0)?;
                (digest.clone(), archive::unpack(file, &partial)?)
            }
        };
        let folder = self.0.join(pin.as_str());
        inventory::take(&top, &folder)?;
        match folder.exists() {
            true => inventory::check(&folder)?,
            false => fs_err::rename(&top, &folder)?,
        }
        fs_err::File::create(self.receipt(source, &pin))?;
        Ok((pin, folder))
    }
}
