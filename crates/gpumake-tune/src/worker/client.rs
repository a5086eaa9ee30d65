//! The tuner's handle on a worker.

use std::io::{self, ErrorKind};
use std::process::Child;
use std::time::Duration;

use gpumake_engine::Command;
use gpumake_engine::sys::worker::{self, Channel};

use super::protocol::{self, Reply, Request};
use crate::device::DeviceError;

/// A running worker. Dropping it kills the process.
pub(crate) struct Worker {
    child: Child,
    channel: Channel,
}

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum WorkerError {
    /// The worker is still usable.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Crashed(String),
    #[error("no answer in {} s", .0.as_secs())]
    TimedOut(Duration),
}

impl Worker {
    pub(crate) fn start(command: &Command) -> io::Result<Self> {
        let (child, channel) = worker::spawn(command.to_process())?;
        Ok(Self { child, channel })
    }

    pub(crate) fn ask(
        &mut self,
        request: &Request,
        deadline: Duration,
    ) -> Result<Reply, WorkerError> {
        match self.exchange(request, deadline) {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(DeviceError::Refused(message))) => Err(WorkerError::Refused(message)),
            Ok(Err(DeviceError::Failed(message))) => Err(WorkerError::Crashed(message)),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                Err(WorkerError::TimedOut(deadline))
            }
            Err(error) => Err(WorkerError::Crashed(match self.end() {
                Ok(status) => format!("the process ended with {status}"),
                Err(_) => error.to_string(),
            })),
        }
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
