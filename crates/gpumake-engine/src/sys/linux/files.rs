//! File permissions, times and symbolic links.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

pub use fs_err::os::unix::fs::symlink;
use rustix::fs::{Timespec, Timestamps, UTIME_NOW, futimens};
use tempfile::NamedTempFile;

use crate::Stamp;

/// Whether any user can make symbolic links.
pub const HAS_SYMLINKS: bool = true;

/// How the file of a program starts, unless it is a script.
pub const PROGRAM_SIGNATURE: &[u8] = b"\x7fELF";

/// Makes a file that must not exist yet. Whoever may enter its folder may read it.
pub(crate) fn create_readable(path: &Path) -> io::Result<File> {
    let file = fs_err::File::create_new(path)?.into_file();
    // Some file systems have no permissions.
    let _ = file.set_permissions(Permissions::from_mode(0o644));
    Ok(file)
}

/// Removes a file, unless another process just has.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match fs_err::remove_file(path) {
        Err(error) if is_gone(&error) => Ok(()),
        removed => removed,
    }
}

/// Whether an error says that the file has been removed, here or by another NFS client.
pub(crate) fn is_gone(error: &io::Error) -> bool {
    use io::ErrorKind::{NotFound, StaleNetworkFileHandle};
    matches!(error.kind(), NotFound | StaleNetworkFileHandle)
}

/// Whether `path` still leads to the open `file`.
pub(crate) fn is_named(file: &File, path: &Path) -> bool {
    (file.metadata()).is_ok_and(|open| identity(path) == Some(Stamp::of(&open).identity()))
}

/// Whether both paths lead to one file.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

/// The device and inode of the file or folder that `path` leads to.
pub(crate) fn identity(path: &Path) -> Option<(u64, u64)> {
    Some(Stamp::of(&path.metadata().ok()?).identity())
}

/// The disk space that a file takes, and at least its length: ZFS and NFS count a new file's blocks
/// only once they have written them.
pub(crate) fn size_on_disk(metadata: &Metadata) -> u64 {
    (metadata.blocks() * 512).max(metadata.len())
}

/// Sets a file's times to the file system's present. Only its owner could set any other time.
pub(crate) fn touch(file: &File) -> io::Result<()> {
    let now = Timespec {
        tv_sec: 0,
        tv_nsec: UTIME_NOW,
    };
    let times = Timestamps {
        last_access: now,
        last_modification: now,
    };
    Ok(futimens(file, &times)?)
}

/// Has `builder` ask for the permissions that a compiler does for an output; the umask narrows them.
pub(crate) fn as_output(builder: &mut tempfile::Builder<'_, '_>, executable: bool) {
    builder.permissions(Permissions::from_mode(if executable {
        0o777
    } else {
        0o666
    }));
}

/// Puts a temporary file in the place of `path`, in one step.
pub(crate) fn persist(mut file: NamedTempFile, path: &Path) -> io::Result<()> {
    fs_err::rename(file.path(), path)?;
    file.disable_cleanup(true);
    Ok(())
}

/// Whether a file's permissions make it a program.
pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

/// Makes `link` a symbolic link to `target`, replacing any file that was there.
pub fn replace_link(link: &Path, target: &Path) -> io::Result<()> {
    if link.symlink_metadata().is_ok() {
        fs_err::remove_file(link)?;
    }
    symlink(target, link)
}

/// Lets every user read an installed file, whatever the installer's umask.
pub fn make_public(path: &Path, executable: bool) -> io::Result<()> {
    fs_err::set_permissions(
        path,
        Permissions::from_mode(if executable { 0o755 } else { 0o644 }),
    )
}

/// Makes a folder and its parents. Every user can enter those that are new.
pub fn make_public_folder(folder: &Path) -> io::Result<()> {
    let is_new = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    let new: Vec<&Path> = folder.ancestors().take_while(is_new).collect();
    fs_err::create_dir_all(folder)?;
    // An ancestor that ends in `..` is a folder that was there before.
    let mut made = new
        .into_iter()
        .filter(|folder| folder.file_name().is_some());
    made.try_for_each(|folder| {
        let inherited = fs_err::metadata(folder)?.permissions().mode();
        fs_err::set_permissions(folder, Permissions::from_mode(inherited | 0o755))
    })
}
