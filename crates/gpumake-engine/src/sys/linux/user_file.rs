//! Rewrites a file that belongs to the user, such as one that a project commits.

use std::fs::Metadata;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use crate::{Scratch, write_atomically};

/// The kernel's limit on a chain of symbolic links. Opening a longer chain fails.
const MOST_LINKS: usize = 40;

/// The extended attribute that holds an access control list.
const ACL: &str = "system.posix_acl_access";

/// The path at the end of `path`'s symbolic links. No file need be there.
pub fn resolve(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    chain.take(MOST_LINKS + 1).last().unwrap_or_default()
}

/// Gives a file new contents, and keeps its links, its owner and its permissions. The file is
/// replaced atomically if a new file can have all of those, and overwritten in place otherwise.
pub fn rewrite(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let (real, contents) = (resolve(path), contents.as_ref());
    let old = match fs_err::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return write_atomically(real, contents);
        }
        old => old?,
    };
    if !old.is_file() {
        return fs_err::write(path, contents);
    }
    let has_acl = rustix::fs::getxattr(path, ACL, &mut [0u8; 0]).is_ok();
    if old.nlink() == 1 && !has_acl {
        match replace(&real, &old, contents) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            replaced => return replaced,
        }
    }
    // Truncating after the write keeps the file's blocks, which a full disk might not allocate
    // again.
    let mut file = fs_err::OpenOptions::new().write(true).open(path)?;
    file.write_all(contents)?;
    file.set_len(contents.len() as u64)
}

fn replace(path: &Path, old: &Metadata, contents: &[u8]) -> io::Result<()> {
    let scratch = Scratch::within(path.parent().unwrap_or(path))?;
    let new = scratch.path().join("new");
    fs_err::write(&new, contents)?;
    let made = fs_err::metadata(&new)?;
    if (made.uid(), made.gid()) != (old.uid(), old.gid()) {
        chown(&new, Some(old.uid()), Some(old.gid()))?;
    }
    if made.mode() != old.mode() {
        fs_err::set_permissions(&new, old.permissions())?;
    }
    fs_err::rename(new, path)
}
