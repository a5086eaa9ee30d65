//! Retries after a transient error, with exponential back-off.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use bazel_remote_apis::google::rpc;
use prost::Message;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::error::Error;

/// The jitter keeps the launchers of a build, which all fail together, from retrying together.
const SCHEDULE: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_times(3)
    .with_jitter();

/// The retries that one operation has left.
pub(super) struct Backoff {
    pauses: ExponentialBackoff,
    /// The total that the remaining pauses may take, including those that a server asks for.
    time_left: Duration,
}

impl Backoff {
    pub(super) fn new(time_left: Duration) -> Self {
        let pauses = SCHEDULE.build();
        Self { pauses, time_left }
    }

    /// Repeats `attempt` while it fails with a transient error.
    pub(super) fn retry<T>(
        mut self,
        mut attempt: impl FnMut() -> Result<T, Error>,
    ) -> Result<T, Error> {
        loop {
            match attempt() {
                Err(error) if error.is_transient() => self.pause(error)?,
                outcome => return outcome,
            }
        }
    }

    /// Sleeps before another attempt, or returns `error` if the retries or the time are used up.
    pub(super) fn pause(&mut self, error: Error) -> Result<(), Error> {
        let requested = requested_pause(&error).unwrap_or_default();
        let pause = self.pauses.next().map(|pause| pause.max(requested));
        let pause = pause.filter(|&it| it <= self.time_left).ok_or(error)?;
        self.time_left -= pause;
        std::thread::sleep(pause);
        Ok(())
    }
}

fn requested_pause(error: &Error) -> Option<Duration> {
    let Error::Refused(status) = error else {
        return None;
    };
    status.get_details_retry_info()?.retry_delay
}

/// Converts a status inside a response message to an error, like the status of a request.
pub(super) fn check(status: Option<rpc::Status>) -> Result<(), Error> {
    let status = status.unwrap_or_default();
    match Code::from_i32(status.code) {
        Code::Ok => Ok(()),
        code => {
            let details = status.encode_to_vec().into();
            Err(Status::with_details(code, status.message, details).into())
        }
    }
}
