//! Starts a worker process, such as the tuner's, and connects it to its parent.
//!
//! A pipe here cannot be read with a time limit, so the channel is a connection on the loopback
//! address. The worker gets the port on its standard input, with a secret by which it is known.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub use std::net::TcpStream as Channel;

use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

pub use super::process::end_with_parent as bind_to_parent;

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// How long whoever connects has to say the secret.
const GREETING_LIMIT: Duration = Duration::from_secs(10);

type Secret = [u8; 8];

/// Starts a worker. It gets its own process group, so that Ctrl-C does not look like its crash.
pub fn spawn(mut command: Command) -> io::Result<(Child, Channel)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let port = listener.local_addr()?.port();
    let secret: Secret = RandomState::new().hash_one(port).to_le_bytes();
    let (input, mut invitation) = io::pipe()?;
    invitation.write_all(&[&port.to_le_bytes()[..], &secret].concat())?;
    command
        .stdin(input)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?;
    loop {
        if let Ok((channel, _)) = listener.accept()
            && greeting(&channel).is_ok_and(|said| said == secret)
        {
            return Ok((child, channel));
        }
        if let Some(status) = child.try_wait()? {
            return Err(io::Error::other(format!("the worker ended with {status}")));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn greeting(mut channel: &Channel) -> io::Result<Secret> {
    let mut said = Secret::default();
    channel.set_nonblocking(false)?;
    channel.set_nodelay(true)?;
    channel.set_read_timeout(Some(GREETING_LIMIT))?;
    channel.read_exact(&mut said).map(|()| said)
}

/// The worker's end of the channel.
pub fn channel_to_parent() -> io::Result<Channel> {
    let (mut port, mut secret) = ([0; 2], Secret::default());
    io::stdin().read_exact(&mut port)?;
    io::stdin().read_exact(&mut secret)?;
    let mut channel = Channel::connect((Ipv4Addr::LOCALHOST, u16::from_le_bytes(port)))?;
    channel.set_nodelay(true)?;
    channel.write_all(&secret).map(|()| channel)
}
