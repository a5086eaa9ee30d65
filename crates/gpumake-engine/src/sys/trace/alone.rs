//! Tells a program that does its own work from one that starts another, without tracing it.

use std::ffi::OsStr;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use rustix::io::retry_on_intr;
use rustix::net::sockopt::set_socket_passcred;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// Runs the binary `program` with `args`, and gives its status if it did the work itself: it did
/// not become another program, wait for a child, or have another process print for it.
pub fn run_alone(program: &Path, args: &[&OsStr]) -> io::Result<Option<ExitStatus>> {
    // The kernel names a process after the file that it last executed, and this name is ours.
    let file = fs_err::File::open(program)?;
    let name = file.as_raw_fd().to_string();
    let (ours, theirs) = UnixStream::pair()?;
    set_socket_passcred(&ours, true)?;
    let mut child = Command::new(fs_err::canonicalize("/proc/self/fd")?.join(&name))
        .arg0(program)
        .args(args)
        .stdin(Stdio::null())
        .stdout(OwnedFd::from(theirs.try_clone()?))
        .stderr(OwnedFd::from(theirs))
        .spawn()?;
    let pid = Pid::from_child(&child);
    // The socket is read meanwhile: clang writes a byte at a time, which soon fills it.
    let is_alone = std::thread::scope(|scope| {
        let reader = std::thread::Builder::new().spawn_scoped(scope, || is_only_writer(pid, &ours));
        let reader = reader.inspect_err(|_| drop(child.kill()))?;
        let ends_alone = ends_alone(pid, &name);
        // A daemon may keep the socket open for ever.
        ours.shutdown(Shutdown::Read)?;
        io::Result::Ok(reader.join().expect("the reader does not panic")? && ends_alone?)
    });
    let status = child.wait()?;
    Ok(is_alone?.then_some(status))
}

/// Whether all that is in the socket came from `pid`. This shows a child even under gVisor, which
/// counts no page faults.
fn is_only_writer(pid: Pid, socket: &UnixStream) -> io::Result<bool> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmCredentials(1))];
    let mut has_other_writer = false;
    loop {
        let (mut text, mut senders) = ([0; 4096], RecvAncillaryBuffer::new(&mut space));
        let buffers = &mut [IoSliceMut::new(&mut text)];
        if retry_on_intr(|| recvmsg(socket, buffers, &mut senders, RecvFlags::empty()))?.bytes == 0
        {
            return Ok(!has_other_writer);
        }
        let is_other = |sender| matches!(sender, RecvAncillaryMessage::ScmCredentials(from) if from.pid != pid);
        has_other_writer |= senders.drain().any(is_other);
    }
}

/// Waits for the process to end, and looks at it before it is reaped.
fn ends_alone(pid: Pid, name: &str) -> io::Result<bool> {
    retry_on_intr(|| {
        waitid(
            WaitId::Pid(pid),
            WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
        )
    })?;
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

    #[test]
    fn a_program_may_print_more_than_the_socket_holds() {
        let script = "i=0; while [ $i != 5000 ]; do printf a || exit; i=$((i + 1)); done";
        let status = run_alone(Path::new("/bin/sh"), &["-c", script].map(OsStr::new));
        assert!(status.unwrap().unwrap().success());
    }
}
