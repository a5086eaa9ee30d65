//! Collects what a program prints.
//!
//! The output goes through pipes rather than files: a full disk would cut a file short, and a
//! script's `> /dev/stderr` would truncate it.

use std::io::{self, PipeReader, PipeWriter, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};

/// How often to check whether the program has ended. A daemon that it started can keep the pipes
/// open after that.
pub(super) const POLL_INTERVAL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 50_000_000,
};

/// The reading ends of a program's standard output and error.
pub(super) struct Capture([PipeReader; 2]);

impl Capture {
    /// Creates the pipes, and also returns their writing ends.
    pub(super) fn new() -> io::Result<(Self, [PipeWriter; 2])> {
        let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
        Ok((Self([stdout, stderr]), [to_stdout, to_stderr]))
    }

    /// Reads both pipes until they are closed, or the program `has_ended`.
    pub(super) fn collect(self, mut has_ended: impl FnMut() -> bool) -> io::Result<[Vec<u8>; 2]> {
        let mut texts = [Vec::new(), Vec::new()];
        let mut open = Vec::from_iter(self.0.iter().zip(&mut texts));
        while !open.is_empty() {
            let mut polled = Vec::from_iter(
                open.iter()
                    .map(|(pipe, _)| PollFd::new(*pipe, PollFlags::IN)),
            );
            retry_on_intr(|| poll(&mut polled, Some(&POLL_INTERVAL)))?;
            // The exit and the hang-up are checked before the read, so the last read gets everything.
            let is_last = has_ended();
            let mut stays_open = Vec::from_iter(
                polled
                    .iter()
                    .map(|pipe| !is_last && !pipe.revents().contains(PollFlags::HUP)),
            )
            .into_iter();
            for (pipe, text) in &mut open {
                pipe.take(ioctl_fionread(*pipe)?).read_to_end(text)?;
            }
            open.retain(|_| stays_open.next() == Some(true));
        }
        Ok(texts)
    }
}
