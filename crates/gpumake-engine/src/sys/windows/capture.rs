//! Collects what a program prints, without waiting for a server that it leaves behind with the
//! pipes open.

#![allow(unsafe_code, reason = "the standard library cannot look into a pipe")]

use std::fs::File;
use std::io::{self, Read};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::Pipes::{CreatePipe, PeekNamedPipe};

use super::handle::{check, owned};

/// A program can print this much between two looks without waiting.
const PIPE_SIZE: u32 = 1 << 20;

/// The reading end of a pipe, with all that has come through it.
pub(super) struct Capture {
    pipe: File,
    pub(super) text: Vec<u8>,
}

impl Capture {
    /// Creates the pipe, and also returns its writing end.
    pub(super) fn new() -> io::Result<(Self, OwnedHandle)> {
        let (mut reader, mut writer) = (null_mut(), null_mut());
        // SAFETY: the pointers are to locals, which hold two new handles after a success.
        let (reader, writer) = unsafe {
            check(CreatePipe(&mut reader, &mut writer, null(), PIPE_SIZE))?;
            (owned(reader)?, owned(writer)?)
        };
        let (pipe, text) = (reader.into(), Vec::new());
        Ok((Self { pipe, text }, writer))
    }

    /// Reads what is in the pipe now, and says whether there was anything.
    pub(super) fn drain(&mut self) -> io::Result<bool> {
        let (pipe, mut waiting) = (self.pipe.as_raw_handle(), 0);
        // SAFETY: the pipe is open, and the other pointers may be null.
        let peeked =
            unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut waiting, null_mut()) };
        match check(peeked) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            peeked => {
                peeked?;
                Ok((&self.pipe)
                    .take(waiting.into())
                    .read_to_end(&mut self.text)?
                    > 0)
            }
        }
    }
}
