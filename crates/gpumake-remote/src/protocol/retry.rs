//! Trying again after a transient fault, with growing pauses.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use bazel_remote_apis::google::rpc;
use prost::Message;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::fault::Fault;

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

    /// Repeats `attempt` while it fails in a way that may pass.
    pub(super) fn retry<T>(
        mut self,
        mut attempt: impl FnMut() -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        loop {
            match attempt() {
                Err(fault) if fault.is_transient() => self.pause(fault)?,
                outcome => return outcome,
            }
        }
    }

    /// Sleeps before another attempt, or gives `fault` back if there is to be none.
    pub(super) fn pause(&mut self, fault: Fault) -> Result<(), Fault> {
        let requested = requested_pause(&fault).unwrap_or_default();
        let pause = self.pauses.next().map(|pause| pause.max(requested));
        let pause = pause.filter(|&it| it <= self.time_left).ok_or(fault)?;
        self.time_left -= pause;
        std::thread::sleep(pause);
        Ok(())
    }
}

fn requested_pause(fault: &Fault) -> Option<Duration> {
    let Fault::Refused(status) = fault else {
        return None;
    };
    status.get_details_retry_info()?.retry_delay
}

/// Treats a status that came inside a message like one that ended a request.
pub(super) fn check(status: Option<rpc::Status>) -> Result<(), Fault> {
    let status = status.unwrap_or_default();
    match Code::from_i32(status.code) {
        Code::Ok => Ok(()),
        code => {
            let details = status.encode_to_vec().into();
            Err(Status::with_details(code, status.message, details).into())
        }
    }
}
