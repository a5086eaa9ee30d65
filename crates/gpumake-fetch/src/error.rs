//! What can go wrong in fetching and pinning.

use std::io;
use std::path::PathBuf;

/// A dependency that cannot be fetched, or a lock file that cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    #[error("cannot run git: {0}\nhint: install it, as with `apt install git`")]
    NoGit(io::Error),
    #[error("git failed:\n{0}")]
    Git(String),
    #[error(
        "the repository has no commit `{0}`\n\
         hint: check `rev`; if the commit is from gpumake.lock, `gpumake fetch --update` pins another"
    )]
    NoCommit(String),
    #[error("`url` is not a URL: {0}\nhint: it starts with https://, http:// or file://")]
    NotAUrl(String),
    #[error(transparent)]
    Http(reqwest::Error),
    #[error(
        "its SHA-256 digest is {found}, not {expected}\n\
         hint: if you trust the archive as it is now, put its digest into `sha256`"
    )]
    WrongDigest { expected: String, found: String },
    #[error(
        "a file in {0} has changed since it was fetched\n\
         hint: delete that folder to fetch it again; to keep the edit, move the folder and name it with `path`"
    )]
    Edited(PathBuf),
    #[error("its entry `{0}` leads out of the archive's folder")]
    Escape(PathBuf),
    #[error("it is not a zip or tar archive, or it is damaged")]
    BadArchive(#[source] io::Error),
    #[error(
        "cannot read {path}: {reason}\nhint: restore it, or remove it to pin every dependency anew"
    )]
    BadLockFile { path: PathBuf, reason: String },
    #[error("{path} has version {version}, which a newer gpumake wrote\nhint: update gpumake")]
    NewerLockFile { path: PathBuf, version: u32 },
    #[error(transparent)]
    Io(#[from] io::Error),
}
