//! Turns the results of the system's functions into those of Rust.

#![allow(unsafe_code, reason = "a handle is owned only on its caller's word")]

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle, RawHandle};

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;

/// The error of a function that has returned `succeeded`.
pub(super) fn check(succeeded: i32) -> io::Result<()> {
    match succeeded {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// # Safety
///
/// `handle` is what a function that makes a handle has just returned.
pub(super) unsafe fn owned(handle: RawHandle) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is valid, and nothing else owns it yet.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
