//! Takes the stamps of files.

#![allow(
    unsafe_code,
    reason = "the standard library has no file id or change time"
)]

use std::ffi::OsStr;
use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_DIRECTORY, FILE_BASIC_INFO,
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FileBasicInfo,
    GetFileInformationByHandle, GetFileInformationByHandleEx,
};

use super::handle::check;
use crate::Stamp;
use crate::sys::stamp::{FILE, FOLDER};

/// File times count 100 nanoseconds at a time from 1601, and this many until 1970.
const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;

impl Stamp {
    /// The stamp of the entry at `path` itself, whose `metadata` has just been read.
    pub fn of_entry(_metadata: &Metadata, path: &Path) -> io::Result<Self> {
        Self::of_file(&open(path, FILE_FLAG_OPEN_REPARSE_POINT)?)
    }

    /// The present stamp at `path`, with links followed. It is taken from the open file, since the
    /// entry in a folder is brought up to date only lazily.
    pub fn at(path: &Path) -> io::Result<Self> {
        (open(path, 0).and_then(|file| Self::of_file(&file)))
            .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    }

    pub(super) fn of_file(file: &File) -> io::Result<Self> {
        let mut facts = BY_HANDLE_FILE_INFORMATION::default();
        let mut times = FILE_BASIC_INFO::default();
        let (handle, size) = (file.as_raw_handle(), size_of_val(&times) as u32);
        // SAFETY: the file is open, and each pointer is to a local of the type that is asked for.
        unsafe {
            check(GetFileInformationByHandle(handle, &mut facts))?;
            let times = (&raw mut times).cast();
            check(GetFileInformationByHandleEx(
                handle,
                FileBasicInfo,
                times,
                size,
            ))?;
        }
        let whole = |high, low| u64::from(high) << 32 | u64::from(low);
        let nanoseconds = |ticks: i64| (ticks - TICKS_BEFORE_1970).saturating_mul(100);
        let is_folder = facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY != 0;
        Ok(Self {
            device: facts.dwVolumeSerialNumber.into(),
            inode: whole(facts.nFileIndexHigh, facts.nFileIndexLow),
            mode: if is_folder { FOLDER } else { FILE },
            size: whole(facts.nFileSizeHigh, facts.nFileSizeLow),
            modified: nanoseconds(times.LastWriteTime),
            // FAT keeps no change time.
            changed: nanoseconds(match times.ChangeTime {
                0 => times.LastWriteTime,
                changed => changed,
            }),
            contents: None,
        })
    }
}

/// Opens a file or a folder in a way that hinders no other program.
fn open(path: &Path, flags: u32) -> io::Result<File> {
    OpenOptions::new()
        .access_mode(FILE_READ_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags)
        .open(path)
}

/// Takes the stamps of sorted paths.
#[derive(Default)]
pub(crate) struct Stamper {}

impl Stamper {
    /// The stamp at `path`, with links followed.
    pub(crate) fn stamp(&mut self, path: &OsStr) -> Option<Stamp> {
        Stamp::at(Path::new(path)).ok()
    }
}
