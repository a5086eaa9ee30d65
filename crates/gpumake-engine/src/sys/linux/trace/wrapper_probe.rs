//! Tells a program that does its own work from a wrapper that starts another, without `ptrace`.

use std::ffi::OsStr;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use rustix::io::{Errno, retry_on_intr};
use rustix::net::sockopt::set_socket_passcred;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::super::capture::POLL_INTERVAL;
use super::super::process::has_ended;

/// Runs the binary `program` with `args`, and returns its status. Returns `None` for a wrapper:
/// a program that calls `exec`, waits for a child, or has another process print for it.
pub fn status_unless_wrapper(program: &Path, args: &[&OsStr]) -> io::Result<Option<ExitStatus>> {
    // The kernel names a process after the file that it last executed. Started as /proc/self/fd/N,
    // the process is called N until it executes something else.
    let file = fs_err::File::open(program)?;
    let name = file.as_raw_fd().to_string();
    let (ours, theirs) = UnixStream::pair()?;
    set_socket_passcred(&ours, true)?;
    ours.set_read_timeout(POLL_INTERVAL.try_into().ok())?;
    let mut child = Command::new(fs_err::canonicalize("/proc/self/fd")?.join(&name))
        .arg0(program)
        .args(args)
        .stdin(Stdio::null())
        .stdout(OwnedFd::from(theirs.try_clone()?))
        .stderr(OwnedFd::from(theirs))
        .spawn()?;
    let pid = Pid::from_child(&child);
    let is_self_contained = is_only_writer(pid, ours)
        .and_then(|is_only| Ok(is_only && exits_without_helpers(pid, &name)?));
    let status = child.wait()?;
    Ok(is_self_contained?.then_some(status))
}

/// Reads all that the process prints, and returns whether it all came from `pid`. This reveals a
/// child even under gVisor, which counts no page faults.
fn is_only_writer(pid: Pid, socket: UnixStream) -> io::Result<bool> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmCredentials(1))];
    let mut is_only = true;
    loop {
        let is_over = has_ended(pid);
        let (mut text, mut senders) = ([0; 4096], RecvAncillaryBuffer::new(&mut space));
        let buffers = &mut [IoSliceMut::new(&mut text)];
        match recvmsg(&socket, buffers, &mut senders, RecvFlags::empty()).map(|read| read.bytes) {
            Ok(0) => return Ok(is_only),
            Err(Errno::AGAIN) if is_over => return Ok(is_only),
            Ok(_) | Err(Errno::AGAIN | Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let is_other = |sender| matches!(sender, RecvAncillaryMessage::ScmCredentials(from) if from.pid != pid);
        is_only &= !senders.drain().any(is_other);
        if is_over && !is_only {
            return Ok(false);
        }
    }
}

/// Waits for the process to exit, and checks that it kept its `name` and waited for no child. The
/// process is not reaped.
fn exits_without_helpers(pid: Pid, name: &str) -> io::Result<bool> {
    let without_reaping = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    retry_on_intr(|| waitid(WaitId::Pid(pid), without_reaping))?;
    let stat = fs_err::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero()))?;
    // After the name come eight fields, and then the page faults of the children that it waited for.
    let fields = stat
        .split_once(&format!(" ({name}) "))
        .map(|(_, fields)| fields);
    Ok(fields.is_some_and(|fields| fields.split(' ').nth(8) == Some("0")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// clang writes its messages a byte at a time, which soon fills a socket.
    #[test]
    fn a_program_may_print_more_than_the_socket_holds() {
        let script = "i=0; while [ $i != 5000 ]; do printf a || exit; i=$((i + 1)); done";
        let status = status_unless_wrapper(Path::new("/bin/sh"), &["-c", script].map(OsStr::new));
        assert!(status.unwrap().unwrap().success());
    }
}
