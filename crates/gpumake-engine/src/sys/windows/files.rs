//! File identities, times, replacement and symbolic links. Permissions come from the folder.

#![allow(
    unsafe_code,
    reason = "the standard library cannot widen an open file's access"
)]

use std::fs::{File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_ATTRIBUTES, ReOpenFile,
};

use super::cache_folder::TEMPORARY_PREFIX;
use super::handle::owned;
use crate::Stamp;

/// Whether any user can make symbolic links. Here that takes a privilege, or developer mode.
pub const HAS_SYMLINKS: bool = false;

/// How the file of a program starts, unless it is a script.
pub const PROGRAM_SIGNATURE: &[u8] = b"MZ";

/// How long another program may keep a name busy: a virus scanner, or a reader of a removed file.
const BUSY_FOR: Duration = Duration::from_secs(2);

/// NTFS's usual unit of disk space.
const CLUSTER: u64 = 4096;

/// Makes a file that must not exist yet. Whoever may enter its folder may read it.
pub(crate) fn create_readable(path: &Path) -> io::Result<File> {
    when_free(path, || File::create_new(path))
}

/// Removes a file, unless another process just has. It is renamed first, since on some file systems
/// a removed file keeps its name for as long as anyone has it open.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let unique = RandomState::new().hash_one(std::process::id());
    let aside = path.with_file_name(format!("{TEMPORARY_PREFIX}{unique:x}"));
    let renamed = when_free(path, || std::fs::rename(path, &aside));
    match renamed.and_then(|()| fs_err::remove_file(&aside)) {
        Err(error) if is_gone(&error) => Ok(()),
        removed => removed,
    }
}

/// Whether an error says that the file has been removed.
pub(crate) fn is_gone(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound
}

/// Whether `path` still leads to the open `file`.
pub(crate) fn is_named(file: &File, path: &Path) -> bool {
    Stamp::of_file(file).is_ok_and(|open| identity(path) == Some(open.identity()))
}

/// Whether both paths lead to one file.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

/// The volume and the id of the file or folder that `path` leads to.
pub(crate) fn identity(path: &Path) -> Option<(u64, u64)> {
    Some(Stamp::at(path).ok()?.identity())
}

/// The disk space that a file takes.
pub(crate) fn size_on_disk(metadata: &Metadata) -> u64 {
    metadata.len().next_multiple_of(CLUSTER)
}

/// Sets a file's modification time to the present, although it is open only for reading.
pub(crate) fn touch(file: &File) -> io::Result<()> {
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the file is open, and the call makes a new handle.
    let again = unsafe {
        owned(ReOpenFile(
            file.as_raw_handle(),
            FILE_WRITE_ATTRIBUTES,
            sharing,
            0,
        ))
    };
    File::from(again?).set_modified(SystemTime::now())
}

/// An output needs no permissions of its own.
pub(crate) fn as_output(_builder: &mut tempfile::Builder<'_, '_>, _executable: bool) {}

/// Puts a temporary file in the place of `path`, in one step.
pub(crate) fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    // This takes away the attribute by which the system puts off writing a temporary file.
    let temporary = file.into_temp_path().keep()?;
    when_free(path, || std::fs::rename(&temporary, path))
        .inspect_err(|_| drop(std::fs::remove_file(&temporary)))
}

/// A file's name alone makes it a program.
pub fn is_executable(_metadata: &Metadata) -> bool {
    false
}

/// Makes `link` a symbolic link to `target`, if this user may.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let (target, link) = (target.as_ref(), link.as_ref());
    match link.with_file_name(target).is_dir() {
        true => fs_err::os::windows::fs::symlink_dir(target, link)?,
        false => fs_err::os::windows::fs::symlink_file(target, link)?,
    }
    // Wine reports success, and makes none.
    fs_err::read_link(link).map(drop)
}

/// Makes `link` a symbolic link to `target`, replacing any file that was there.
pub fn replace_link(link: &Path, target: &Path) -> io::Result<()> {
    if link.symlink_metadata().is_ok() {
        fs_err::remove_file(link).or_else(|_| fs_err::remove_dir(link))?;
    }
    symlink(target, link)
}

/// An installed file has the permissions of its folder.
pub fn make_public(_path: &Path, _executable: bool) -> io::Result<()> {
    Ok(())
}

/// Makes a folder and its parents.
pub fn make_public_folder(folder: &Path) -> io::Result<()> {
    fs_err::create_dir_all(folder)
}

/// Repeats a change to the name `path` for as long as another program may be about to release it.
pub(super) fn when_free<T>(path: &Path, change: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let is_busy = |error: &io::Error| {
        error.kind() == io::ErrorKind::PermissionDenied
            || error.raw_os_error() == Some(ERROR_SHARING_VIOLATION.cast_signed())
    };
    let began = Instant::now();
    loop {
        match change() {
            Err(error) if is_busy(&error) && began.elapsed() < BUSY_FOR => {
                std::thread::sleep(Duration::from_millis(1) + began.elapsed() / 4);
            }
            Err(error) => {
                return Err(io::Error::new(
                    error.kind(),
                    format!("`{}`: {error}", path.display()),
                ));
            }
            done => return done,
        }
    }
}
