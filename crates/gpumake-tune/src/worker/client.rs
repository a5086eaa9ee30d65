//! The tuner's handle on a worker.

use std::io::{self, ErrorKind};
use std::process::Child;
use std::time::Duration;

use gpumake_engine::Command;
use gpumake_engine::sys::worker::{self, Channel};

use super::protocol::{self, Reply, Request};
use crate::device::DeviceError;
use crate::trial::{Status, TrialResult};

/// A running worker. Dropping it kills the process.
pub(crate) struct Worker {
    child: Child,
    channel: Channel,
}

impl Worker {
    pub(crate) fn start(command: &Command) -> io::Result<Self> {
        let (child, channel) = worker::spawn(command.to_process())?;
        Ok(Self { child, channel })
    }

    /// Sends a request. After [`Status::CannotLaunch`], the worker is still usable.
    pub(crate) fn ask(
        &mut self,
        request: &Request,
        deadline: Duration,
    ) -> Result<Reply, TrialResult> {
        let (status, message) = match self.exchange(request, deadline) {
            Ok(Ok(reply)) => return Ok(reply),
            Ok(Err(DeviceError::Refused(message))) => (Status::CannotLaunch, message),
            Ok(Err(DeviceError::Failed(message))) => (Status::Crashed, message),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                let seconds = deadline.as_secs();
                (Status::TimedOut, format!("no answer in {seconds} s"))
            }
            Err(error) => match self.end() {
                Ok(status) => (Status::Crashed, format!("the process ended with {status}")),
                Err(_) => (Status::Crashed, error.to_string()),
            },
        };
        Err(TrialResult::failure(status, message))
    }

    fn exchange(
        &self,
        request: &Request,
        deadline: Duration,
    ) -> io::Result<Result<Reply, DeviceError>> {
        self.channel.set_write_timeout(Some(deadline))?;
        self.channel.set_read_timeout(Some(deadline))?;
        protocol::send(&self.channel, request)?;
        protocol::receive(&self.channel)
    }

    fn end(&mut self) -> io::Result<std::process::ExitStatus> {
        self.child.kill()?;
        self.child.wait()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
