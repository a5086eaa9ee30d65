//! Takes the stamps of files.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, StatxFlags, makedev, open, statx};
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::io::Errno;

use super::time::{self, SECOND, nanoseconds};
use crate::{Digest, Hasher, Moment, Stamp};

/// The magic numbers of file systems that can be prebuilt images. The tool that builds an image
/// chooses all its file times, the change time included.
const IMAGE_FILE_SYSTEMS: [u32; 6] = [
    0x0000_9660, // ISO 9660
    0x28cd_3d45, // cramfs
    0x6573_5546, // FUSE, as under squashfuse
    0x7371_7368, // SquashFS
    0x794c_7630, // OverlayFS, which may lie over any of these
    0xe0f5_e1e2, // EROFS
];

impl Stamp {
    /// The stamp of the entry at `path` itself, whose `metadata` has just been read.
    pub fn of_entry(metadata: &Metadata, _path: &Path) -> io::Result<Self> {
        Ok(Self::of(metadata))
    }

    /// The stamp in `metadata`, which a network file system may have taken from its own cache.
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            mode: metadata.mode(),
            size: metadata.size(),
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
            contents: None,
        }
    }

    /// The present stamp at `path`, with links followed.
    pub fn at(path: &Path) -> io::Result<Self> {
        Self::within(CWD, path.as_os_str(), path)
            .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    }

    /// The stamp of `name` in `folder`, which together are `path`.
    fn within(folder: impl AsFd, name: &OsStr, path: &Path) -> io::Result<Self> {
        // NFS answers a plain `stat` with attributes up to a minute old, though `open` sees an edit
        // from another host at once.
        let fresh = AtFlags::STATX_FORCE_SYNC;
        let stamp = match statx(folder, name, fresh, StatxFlags::BASIC_STATS) {
            Ok(found) => Self {
                device: makedev(found.stx_dev_major, found.stx_dev_minor),
                inode: found.stx_ino,
                mode: found.stx_mode.into(),
                size: found.stx_size,
                modified: nanoseconds(found.stx_mtime.tv_sec, found.stx_mtime.tv_nsec.into()),
                changed: nanoseconds(found.stx_ctime.tv_sec, found.stx_ctime.tv_nsec.into()),
                contents: None,
            },
            // Before Linux 4.11, only opening a file makes NFS ask the server.
            Err(Errno::NOSYS) => {
                let opened = path.is_file().then(|| std::fs::File::open(path));
                Self::of(&opened.map_or_else(|| path.metadata(), |file| file?.metadata())?)
            }
            Err(error) => return Err(error.into()),
        };
        Ok(Self {
            contents: stamp.contents_in_image(path),
            ..stamp
        })
    }

    /// Identifies a file whose times look artificial: by its contents if it may be in an image, and
    /// otherwise by its file system's id. Two images can hold different files with the same size,
    /// inode and times.
    fn contents_in_image(&self, path: &Path) -> Option<Digest> {
        static READ: LazyLock<Mutex<HashMap<Stamp, Digest>>> = LazyLock::new(Mutex::default);
        if self.changed != self.modified || self.changed % SECOND != 0 {
            return None;
        }
        if let Some(identity) = ordinary_file_system_id(self.device, path) {
            return Some(identity);
        }
        let read = || READ.lock().expect("no holder of this lock panics");
        if let Some(digest) = read().get(self) {
            return Some(*digest);
        }
        let digest = if self.is_file() {
            Digest::of_file(path).ok()?
        } else {
            let mut names = Hasher::default();
            for entry in path.read_dir().ok()? {
                names.add(entry.ok()?.file_name().as_encoded_bytes());
            }
            names.finish()
        };
        if !self.changed_since(Moment::now()) {
            read().insert(*self, digest);
        }
        Some(digest)
    }
}

/// The id of the file system on `device`, which holds `path`, or `None` if it may be an image.
fn ordinary_file_system_id(device: u64, path: &Path) -> Option<Digest> {
    static KNOWN: Mutex<BTreeMap<u64, Option<Digest>>> = Mutex::new(BTreeMap::new());
    let ask = || {
        let (kind, mount) = (time::file_system(path)?, statvfs(path).ok()?);
        let is_image = IMAGE_FILE_SYSTEMS.contains(&kind)
            || (mount.f_flag.contains(StatVfsMountFlags::RDONLY)
                && !time::NETWORKED.contains(&kind));
        (!is_image).then(|| Digest::of(mount.f_fsid.to_le_bytes()))
    };
    let mut known = KNOWN.lock().expect("no holder of this lock panics");
    *known.entry(device).or_insert_with(ask)
}

/// Takes the stamps of sorted paths. It opens each folder once for all the files in it, which saves
/// resolving the same symbolic links for every header of a toolkit.
#[derive(Default)]
pub(crate) struct Stamper<'a>(Option<(&'a OsStr, OwnedFd)>);

impl<'a> Stamper<'a> {
    /// The stamp at `path`, with links followed.
    pub(crate) fn stamp(&mut self, path: &'a OsStr) -> Option<Stamp> {
        let (folder, name) = split(path)?;
        if self.0.as_ref().is_none_or(|(last, _)| *last != folder) {
            let opened = open(folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
            self.0 = Some((folder, opened.ok()?));
        }
        let (_, folder) = self.0.as_ref()?;
        Stamp::within(folder, name, Path::new(path)).ok()
    }
}

/// The folder of `path`, with its slash, and the name of the entry in that folder.
fn split(path: &OsStr) -> Option<(&OsStr, &OsStr)> {
    let bytes = path.as_bytes();
    let (folder, name) = bytes.split_at(bytes.iter().rposition(|byte| *byte == b'/')? + 1);
    let is_entry = !matches!(name, b"" | b"." | b"..");
    is_entry.then(|| (OsStr::from_bytes(folder), OsStr::from_bytes(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_the_same_by_the_path_and_by_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        let paths = [
            "a.h", "link.h", "gone.h", "gone/a.h", "up/a.h", "a.h/", "a.h/a.h",
        ];
        let paths = paths.map(|name| folder.path().join(name));
        fs_err::write(&paths[0], "a").unwrap();
        std::os::unix::fs::symlink("a.h", &paths[1]).unwrap();
        std::os::unix::fs::symlink(".", folder.path().join("up")).unwrap();
        let mut stamper = Stamper::default();
        for path in &paths {
            let expected = path.metadata().ok().map(|found| Stamp::of(&found));
            assert_eq!(stamper.stamp(path.as_os_str()), expected, "{path:?}");
        }
    }
}
