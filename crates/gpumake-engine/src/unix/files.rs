//! Permissions, and the identity of this machine.

use std::fs::{DirBuilder, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

/// Makes a folder and its missing parents, for this user alone.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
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
