//! Looks up processes by their ids.

#![allow(
    unsafe_code,
    reason = "the standard library knows only its own children"
)]

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{ERROR_INVALID_PARAMETER, FILETIME, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_SYNCHRONIZE, QueryFullProcessImageNameW, WaitForSingleObject,
};

use super::handle::{check, owned};
pub use crate::sys::records::ProcessInfo;

const LONGEST_PATH: usize = 1024;

impl ProcessInfo {
    /// This process.
    pub fn current() -> Option<Self> {
        Self::of(std::process::id())
    }

    /// The process with this id, if it exists and this user may see it. If its parent has gone, the
    /// parent's id is 0.
    pub fn of(id: u32) -> Option<Self> {
        let process = open(id).ok()?;
        let started = start_of(&process)?;
        // The parent's id stays as it was, and may by now be that of a later process.
        let is_older = |parent: &u32| {
            (open(*parent).ok())
                .and_then(|it| start_of(&it))
                .is_some_and(|it| it <= started)
        };
        Some(Self {
            id,
            name: name_of(&process).unwrap_or_default(),
            parent: parent_of(&process).filter(is_older).unwrap_or(0),
            started,
            // SAFETY: the handle is open.
            has_exited: unsafe { WaitForSingleObject(process.as_raw_handle(), 0) } != WAIT_TIMEOUT,
        })
    }
}

/// Whether it is certain that no process has this id.
pub(crate) fn is_unused(id: u32) -> bool {
    open(id).is_err_and(|error| error.raw_os_error() == Some(ERROR_INVALID_PARAMETER.cast_signed()))
}

/// Process ids mean the same everywhere on the machine.
pub(crate) fn namespaces() -> Option<String> {
    Some(String::new())
}

/// Tells users apart in a temporary folder. Here each user has a folder of their own.
pub(crate) fn user_id() -> u32 {
    0
}

/// Opens a process, to ask about it and to wait for it.
pub(super) fn open(id: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the call makes a new handle.
    unsafe {
        owned(OpenProcess(
            PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE,
            0,
            id,
        ))
    }
}

fn start_of(process: &OwnedHandle) -> Option<u64> {
    let mut times = [FILETIME::default(); 4];
    let [start, end, kernel, user] = &mut times;
    // SAFETY: the handle is open, and the pointers are to locals.
    check(unsafe { GetProcessTimes(process.as_raw_handle(), start, end, kernel, user) }).ok()?;
    Some(u64::from(start.dwHighDateTime) << 32 | u64::from(start.dwLowDateTime))
}

fn parent_of(process: &OwnedHandle) -> Option<u32> {
    let mut facts = PROCESS_BASIC_INFORMATION::default();
    let (handle, class) = (process.as_raw_handle(), ProcessBasicInformation);
    let (place, size) = ((&raw mut facts).cast(), size_of_val(&facts) as u32);
    // SAFETY: the handle is open, and `place` is the structure of that class.
    let status = unsafe { NtQueryInformationProcess(handle, class, place, size, null_mut()) };
    (status >= 0).then_some(facts.InheritedFromUniqueProcessId as u32)
}

/// The name of its program, in lower case and without the extension.
fn name_of(process: &OwnedHandle) -> Option<String> {
    let (mut path, mut length) = ([0; LONGEST_PATH], LONGEST_PATH as u32);
    let handle = process.as_raw_handle();
    // SAFETY: the handle is open, and `path` has room for `length` characters.
    check(unsafe { QueryFullProcessImageNameW(handle, 0, path.as_mut_ptr(), &mut length) }).ok()?;
    let path = String::from_utf16_lossy(&path[..length as usize]).to_lowercase();
    Some(Path::new(&path).file_stem()?.to_str()?.to_owned())
}
