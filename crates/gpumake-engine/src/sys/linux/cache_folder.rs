//! Who owns the files of the cache, and who may use them.
//!
//! Permissions come from the cache's folder, never from the umask. If the folder is group-writable
//! and setgid, everything in it is open to that group; otherwise, to its owner alone. What root
//! makes goes to the owner of the folder that it is made in, so `sudo` leaves a user's cache usable.
//!
//! In both cases a file or folder is created under a temporary name, given its owner and
//! permissions, and then renamed, so no other user ever sees it with the wrong ones.

use std::fs::{DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use fs_err::os::unix::fs::OpenOptionsExt;
use rustix::fs::{Access, AtFlags, CWD, RenameFlags, accessat, renameat_with};
use rustix::io::Errno;
use rustix::process::geteuid;
use tempfile::{NamedTempFile, TempDir};

use crate::config::default_cache_directory;

pub(crate) const TEMPORARY_PREFIX: &str = ".tmp";

const SETGID_AND_GROUP_WRITABLE: u32 = 0o2020;

/// The cache's folder, which makes files and folders that all its users can use.
#[derive(Debug)]
pub struct CacheFolder {
    pub(crate) path: PathBuf,
    is_shared: OnceLock<bool>,
}

impl CacheFolder {
    /// The cache at `path`, which need not exist.
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            is_shared: OnceLock::new(),
        }
    }

    /// A folder that every user of the cache may write to, made if it is missing.
    pub fn subfolder(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.path.join(name);
        self.create_all(&folder)?;
        Ok(folder)
    }

    /// The path for a folder of this user's own, in which other programs may write. The caller
    /// creates it.
    pub fn personal(&self, name: &str) -> PathBuf {
        // Creating the folder fails with the same error, and the caller can explain it.
        let _ = self.create_all(&self.path);
        let user = geteuid().as_raw();
        match self.path.metadata() {
            Ok(folder) if folder.uid() != user => self.path.join(format!("{name}-{user}")),
            _ => self.path.join(name),
        }
    }

    /// Whether a group shares the cache. The default cache is never shared, since it can inherit
    /// the setgid bit from a home folder.
    fn is_shared(&self) -> bool {
        *self.is_shared.get_or_init(|| {
            let mode = self.path.metadata().map_or(0, |folder| folder.mode());
            mode & SETGID_AND_GROUP_WRITABLE == SETGID_AND_GROUP_WRITABLE
                && self.path != default_cache_directory()
        })
    }

    /// Makes a folder and its missing parents.
    pub(crate) fn create_all(&self, folder: &Path) -> io::Result<()> {
        let Some(parent) = folder.parent().filter(|_| !folder.is_dir()) else {
            return Ok(());
        };
        if !parent.exists() && parent != Path::new("") {
            self.create_all(parent)?;
        }
        let made = if self.needs_permissions(parent) {
            self.create_with_permissions(folder, parent)
        } else {
            DirBuilder::new().mode(0o700).create(folder)
        };
        match made {
            Err(_) if folder.is_dir() => Ok(()),
            made => made.map_err(|error| with_path(folder, &error)),
        }
    }

    fn create_with_permissions(&self, folder: &Path, parent: &Path) -> io::Result<()> {
        let mut staged = TempDir::with_prefix_in(TEMPORARY_PREFIX, parent)?;
        let opened = (fs_err::OpenOptions::new().read(true))
            .custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW)
            .open(staged.path())?;
        self.set_permissions(opened.file(), parent, [0o700, 0o2770]);
        match renameat_with(CWD, staged.path(), CWD, folder, RenameFlags::NOREPLACE) {
            // NFS has only the plain rename, which can replace a folder that is still empty.
            Err(Errno::INVAL | Errno::NOSYS) => std::fs::rename(staged.path(), folder)?,
            renamed => renamed?,
        }
        staged.disable_cleanup(true);
        Ok(())
    }

    /// A new file in `folder`, to be renamed into place.
    pub(crate) fn temporary_file(&self, folder: &Path) -> io::Result<NamedTempFile> {
        let file = NamedTempFile::with_prefix_in(TEMPORARY_PREFIX, folder)?;
        if self.needs_permissions(folder) {
            self.set_permissions(file.as_file(), folder, [0o600, 0o660]);
        }
        Ok(file)
    }

    /// Opens a file that is changed in place, and makes it if it is missing.
    pub(crate) fn open(
        &self,
        path: &Path,
        options: &mut fs_err::OpenOptions,
    ) -> io::Result<fs_err::File> {
        // Another user's link must not redirect this one's writes.
        options.custom_flags(libc::O_NOFOLLOW);
        match options.open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            opened => return opened,
        }
        let folder = path.parent().expect("the path is within the cache");
        if self.needs_permissions(folder) {
            // This fails only if another process creates the file first, which is as good.
            let _ = self.temporary_file(folder)?.persist_noclobber(path);
            options.open(path)
        } else {
            options.create(true).mode(0o600).open(path)
        }
    }

    fn needs_permissions(&self, parent: &Path) -> bool {
        self.is_shared() || owner_to_give_to(parent).is_some()
    }

    /// Sets the permissions and the owner. Errors are ignored, since some file systems have neither.
    fn set_permissions(&self, file: &File, parent: &Path, [private, shared]: [u32; 2]) {
        let mode = if self.is_shared() { shared } else { private };
        let _ = file.set_permissions(Permissions::from_mode(mode));
        if let Some((user, group)) = owner_to_give_to(parent) {
            let _ = fchown(file, Some(user), Some(group));
        }
    }
}

/// The user and group of `parent`, if this process runs as root and another user owns the folder.
fn owner_to_give_to(parent: &Path) -> Option<(u32, u32)> {
    let folder = geteuid().is_root().then(|| parent.metadata().ok())??;
    (folder.uid() != 0).then(|| (folder.uid(), folder.gid()))
}

/// Fails if `path` exists and this process may not change it.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    let access = if path.is_dir() {
        Access::WRITE_OK | Access::EXEC_OK
    } else {
        Access::WRITE_OK
    };
    match accessat(CWD, path, access, AtFlags::empty()) {
        Ok(()) | Err(Errno::NOENT) => Ok(()),
        Err(error) => Err(with_path(path, &error.into())),
    }
}

fn with_path(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("`{}`: {error}", path.display()))
}
