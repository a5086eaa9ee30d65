//! Starts a worker with a socket to the tuner, and ties its lifetime to the tuner's.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};

pub(super) use std::os::unix::net::UnixStream as Channel;

/// Starts a worker whose standard input is a socket for both requests and replies, so that a
/// kernel's `printf` cannot mix with them. The worker has its own process group, so that Ctrl-C
/// does not kill it and look like a crashed kernel.
pub(super) fn spawn(mut command: Command) -> io::Result<(Child, Channel)> {
    let (ours, theirs) = Channel::pair()?;
    command
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Ok((command.process_group(0).spawn()?, ours))
}

/// The worker's end of the channel.
pub(super) fn channel_to_tuner() -> io::Result<Channel> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Makes this process end with its parent, even in a kernel that hangs, and leave no core file.
pub(super) fn bind_to_parent() -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    let none = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    Ok(setrlimit(Resource::Core, none)?)
}
