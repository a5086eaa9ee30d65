//! Starts a worker process, such as the tuner's, and connects it to its parent.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};

pub use std::os::unix::net::UnixStream as Channel;

/// Starts a worker whose standard input is a two-way channel, so that nothing it prints can mix
/// with its replies. It gets its own process group, so that Ctrl-C does not look like its crash.
pub fn spawn(mut command: Command) -> io::Result<(Child, Channel)> {
    let (ours, theirs) = Channel::pair()?;
    command
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Ok((command.process_group(0).spawn()?, ours))
}

/// The worker's end of the channel.
pub fn channel_to_parent() -> io::Result<Channel> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Makes this process die with its parent, even if a GPU kernel hangs, and leave no core file.
pub fn bind_to_parent() -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    let none = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    Ok(setrlimit(Resource::Core, none)?)
}
