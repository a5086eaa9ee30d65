//! Collects what a program prints.
//!
//! It takes pipes, since a full disk would cut a file short, and a script's `> /dev/stderr` would
//! empty it.

use std::io::{self, PipeReader, PipeWriter, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};

/// How often to ask whether the program has ended, while a daemon of its own keeps the pipes open.
const PATIENCE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

/// The reading ends of a program's standard output and error.
pub(super) struct Capture([PipeReader; 2]);

impl Capture {
    /// Makes the pipes, and gives their writing ends too.
    pub(super) fn new() -> io::Result<(Self, [PipeWriter; 2])> {
        let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
        Ok((Self([stdout, stderr]), [to_stdout, to_stderr]))
    }

    /// Reads both pipes until they are closed, or the program `has_ended`.
    pub(super) fn collect(self, has_ended: impl Fn() -> bool) -> io::Result<[Vec<u8>; 2]> {
        let mut texts = [Vec::new(), Vec::new()];
        let mut open = Vec::from_iter(self.0.iter().zip(&mut texts));
        while !open.is_empty() {
            let mut polled = Vec::from_iter(
                open.iter()
                    .map(|(pipe, _)| PollFd::new(*pipe, PollFlags::IN)),
            );
            retry_on_intr(|| poll(&mut polled, Some(&PATIENCE)))?;
            // Both are known before the read, so that it leaves nothing behind.
            let is_last = has_ended();
            let mut stays = Vec::from_iter(
                polled
                    .iter()
                    .map(|pipe| !is_last && !pipe.revents().contains(PollFlags::HUP)),
            )
            .into_iter();
            for (pipe, text) in &mut open {
                pipe.take(ioctl_fionread(*pipe)?).read_to_end(text)?;
            }
            open.retain(|_| stays.next() == Some(true));
        }
        Ok(texts)
    }
}
