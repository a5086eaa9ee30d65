//! What this crate needs that only Unix has: symbolic links, file modes and process groups.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process_group};

/// Makes `link` a symbolic link to `target`, whatever file was there.
pub(crate) fn replace_link(link: &Path, target: &Path) -> io::Result<()> {
    if link.symlink_metadata().is_ok() {
        fs_err::remove_file(link)?;
    }
    fs_err::os::unix::fs::symlink(target, link)
}

/// Lets every user read an installed file, whatever the installer's umask.
pub(crate) fn make_public(path: &Path, executable: bool) -> io::Result<()> {
    fs_err::set_permissions(
        path,
        Permissions::from_mode(if executable { 0o755 } else { 0o644 }),
    )
}

/// Makes a folder and its parents. Every user can enter those that are new.
pub(crate) fn make_public_folder(folder: &Path) -> io::Result<()> {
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

/// A program with all that it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Group(Pid);

impl Group {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let group = Self(Pid::from_child(&child));
        Ok((child, group))
    }

    /// Ends whatever is left of the group.
    pub(crate) fn kill(self) {
        // It fails only if nothing is left.
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

/// Lets a program take this process's place, with its signals and its exit status. It returns only
/// if the program cannot start.
pub fn replace_process(command: &mut Command) -> io::Error {
    command.exec()
}
