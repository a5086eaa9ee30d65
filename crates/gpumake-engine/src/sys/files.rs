//! What files are like on Unix, and the identity of this machine.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Timespec, Timestamps, UTIME_NOW, futimens};

use crate::Stamp;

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
    let both = file.metadata().ok().zip(path.metadata().ok());
    both.is_some_and(|(open, named)| Stamp::of(&open).is_same_file(&Stamp::of(&named)))
}

/// The room that a file takes. ZFS and NFS count a new file's blocks only once they have written
/// them, so its length is the least.
pub(crate) fn size_on_disk(metadata: &Metadata) -> u64 {
    (metadata.blocks() * 512).max(metadata.len())
}

/// Sets a file's times by the file system's clock. Any other time takes the file's owner.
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

/// The permissions that a compiler asks for when it makes an output; the umask narrows them.
pub(crate) fn output_permissions(executable: bool) -> Permissions {
    Permissions::from_mode(if executable { 0o777 } else { 0o666 })
}

pub(crate) fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

/// A name shared by the processes that compete for the same cores, containers included.
pub(crate) fn machine_name() -> io::Result<String> {
    let boot = fs_err::read_to_string("/proc/sys/kernel/random/boot_id")?;
    Ok(boot.trim().to_owned())
}
