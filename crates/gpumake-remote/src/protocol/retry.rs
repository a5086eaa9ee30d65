//! Trying again after a transient fault, with growing pauses.

use std::time::Duration;

use bazel_remote_apis::google::rpc;
use prost::Message;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::fault::Fault;

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(50);

/// The retries that one operation has left.
pub(super) struct Backoff {
    retries: u32,
    /// The time that the remaining pauses may take together.
    patience: Duration,
}

impl Backoff {
    pub(super) fn new(patience: Duration) -> Self {
        Self {
            retries: 0,
            patience,
        }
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
        // A build's launchers meet a fault together, and must not all return together.
        let jitter = 1.0 + fastrand::f64() / 2.0;
        let pause = (FIRST_PAUSE * (1 << self.retries)).mul_f64(jitter);
        let pause = pause.max(requested_pause(&fault).unwrap_or_default());
        if self.retries == RETRIES || pause > self.patience {
            return Err(fault);
        }
        self.retries += 1;
        self.patience -= pause;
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
