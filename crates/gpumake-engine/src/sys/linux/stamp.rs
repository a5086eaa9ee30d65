//! Detects that a file is unchanged from its metadata, without reading it.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, StatxFlags, makedev, open, statx};
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::clock::{self, Moment, SECOND, nanoseconds};
use crate::{Digest, Hasher};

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

/// No server's clock is further behind than this, even if it is set to the wrong time zone.
const MAX_CLOCK_LAG: i64 = 24 * 3600 * SECOND;

/// A file's identity, size and times.
///
/// It includes the change time, which no program can set, so a file that was replaced or rewritten
/// has another stamp even if its modification time was put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    device: u64,
    inode: u64,
    mode: u32,
    size: u64,
    modified: i64,
    changed: i64,
    /// Set if the times may have been chosen by a tool: see [`Self::contents_in_image`].
    contents: Option<Digest>,
}

impl Stamp {
    /// The stamp in `metadata`, which a network file system may have taken from its own cache.
    pub fn of(metadata: &Metadata) -> Self {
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

    /// Whether the file is a folder.
    pub fn is_folder(&self) -> bool {
        FileType::from_raw_mode(self.mode).is_dir()
    }

    /// Whether the file is a regular one, and not a folder, a device or a pipe.
    pub fn is_file(&self) -> bool {
        FileType::from_raw_mode(self.mode).is_file()
    }

    /// The file's size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The modification time, in whole seconds.
    pub(crate) fn second(self) -> i64 {
        self.modified.div_euclid(SECOND)
    }

    /// The device and inode, which stay the same whatever is written to the file.
    pub(crate) fn identity(&self) -> (u64, u64) {
        (self.device, self.inode)
    }

    /// Whether the file may have been written at or after `moment`, by this machine's clock. If
    /// not, a write after that moment is sure to give it another stamp.
    pub fn changed_since(&self, moment: Moment) -> bool {
        // A whole second suggests a file system that rounds times down, by up to two seconds.
        let rounding = if self.changed % SECOND == 0 {
            2 * SECOND
        } else {
            0
        };
        self.changed.saturating_add(rounding) >= moment.0
    }

    /// [`Self::changed_since`] for the file at `path`, by the clock of the server that holds it.
    pub fn changed_at_since(&self, path: &Path, moment: Moment) -> bool {
        self.changed_since(Moment(moment.0 - MAX_CLOCK_LAG))
            && self.changed_since(Moment(moment.0 - clock::lag(self.device, path)))
    }
}

/// The id of the file system on `device`, which holds `path`, or `None` if it may be an image.
fn ordinary_file_system_id(device: u64, path: &Path) -> Option<Digest> {
    static KNOWN: Mutex<BTreeMap<u64, Option<Digest>>> = Mutex::new(BTreeMap::new());
    let ask = || {
        let (kind, mount) = (clock::file_system(path)?, statvfs(path).ok()?);
        let is_image = IMAGE_FILE_SYSTEMS.contains(&kind)
            || (mount.f_flag.contains(StatVfsMountFlags::RDONLY)
                && !clock::NETWORKED.contains(&kind));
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
