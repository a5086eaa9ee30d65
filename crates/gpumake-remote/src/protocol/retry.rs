//! Trying again after a transient fault, with growing pauses.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use bazel_remote_apis::google::{protobuf, rpc};
use prost::Message;
use tonic::{Code, Status};

use crate::fault::Fault;

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(50);

/// `google.rpc.RetryInfo`, which the generated bindings lack.
#[derive(Message)]
struct RetryInfo {
    #[prost(message, optional, tag = "1")]
    retry_delay: Option<protobuf::Duration>,
}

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
        let jitter = 1.0 + (RandomState::new().hash_one(()) % 100) as f64 / 200.0;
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
    let details = rpc::Status::decode(status.details()).ok()?.details;
    let found = details
        .iter()
        .find(|any| any.type_url.ends_with("/google.rpc.RetryInfo"))?;
    let delay = RetryInfo::decode(found.value.as_slice())
        .ok()?
        .retry_delay?;
    let seconds = Duration::from_secs(delay.seconds.try_into().ok()?);
    seconds.checked_add(Duration::from_nanos(delay.nanos.try_into().ok()?))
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
