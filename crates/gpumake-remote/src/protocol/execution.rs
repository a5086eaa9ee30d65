//! Runs an action on a worker, and follows its operation across broken connections.

use std::time::Instant;

use bazel_remote_apis::google::longrunning::{Operation, operation};
use prost::Message;
use tonic::{Code, Status, Streaming};
use tonic_types::StatusExt;

use super::action::EncodedAction;
use super::blob::DIGEST_FUNCTION;
use super::connection::Connection;
use super::results::CheckedResult;
use super::retry::{Backoff, check};
use super::wire::execution_client::ExecutionClient as Client;
use super::wire::execution_stage::Value as Stage;
use super::wire::{self, ExecuteResponse};
use crate::error::Error;

/// How many times an action may be submitted. Each time may waste a whole run.
const MAX_STARTS: u32 = 3;

/// Whether a server may answer an execution from its cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lookup {
    Allowed,
    Skipped,
}

/// The result of an execution, and whether it came from the server's cache.
pub(crate) struct ExecutionResult {
    pub(crate) result: CheckedResult,
    pub(crate) was_cached: bool,
}

/// The state of one action's execution, across retries.
struct Execution<'a> {
    connection: &'a Connection,
    action: &'a EncodedAction,
    lookup: Lookup,
    started: Instant,
    /// The operation's name, while the server has one that `WaitExecution` can rejoin.
    operation: Option<String>,
    starts: u32,
    /// Set for as long as no worker is known to have the action.
    queue: Option<Queue>,
    backoff: Backoff,
}

struct Queue {
    joined: Instant,
    /// Whether the server has been asked if the action is still there.
    was_confirmed: bool,
}

impl Connection {
    /// Uploads what the server lacks of `action`, and waits for its result.
    pub(crate) fn execute(
        &self,
        action: &EncodedAction,
        lookup: Lookup,
    ) -> Result<ExecutionResult, Error> {
        self.upload(&action.blobs)?;
        let mut execution = Execution {
            connection: self,
            action,
            lookup,
            started: Instant::now(),
            operation: None,
            starts: 0,
            queue: None,
            backoff: self.backoff(),
        };
        loop {
            execution.check_total_time()?;
            let opened = Instant::now();
            let error = match execution.attempt() {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            // Proxies routinely cut long streams, so one that lasted resets the retries.
            if opened.elapsed() > self.settings.timeout {
                execution.backoff = self.backoff();
            }
            execution.recover(error)?;
        }
    }
}

impl Execution<'_> {
    fn attempt(&mut self) -> Result<ExecutionResult, Error> {
        let response = self.follow()?;
        self.operation = None;
        check(response.status).map_err(|error| match error.code() {
            Some(Code::DeadlineExceeded) => Error::ExecutionTimedOut(self.started.elapsed()),
            _ => error,
        })?;
        let result = response
            .result
            .ok_or(Error::Invalid("an execution without a result"))?;
        Ok(ExecutionResult {
            result: CheckedResult::check(result, self.action)?,
            was_cached: response.cached_result,
        })
    }

    /// Prepares another attempt after `error`, or returns `error` if none could succeed.
    fn recover(&mut self, error: Error) -> Result<(), Error> {
        let of_operation = error.code().filter(|_| self.operation.is_some());
        let was_forgotten = of_operation == Some(Code::NotFound);
        let was_cut = matches!(of_operation, Some(Code::Cancelled | Code::DeadlineExceeded));
        if was_forgotten || error.code() == Some(Code::FailedPrecondition) {
            self.operation = None;
        }
        match &error {
            Error::NoWorker(_) => self.confirm_queue().ok_or(error),
            _ if self.operation.is_none() && self.starts >= MAX_STARTS => Err(error),
            Error::Refused(status) if status.code() == Code::FailedPrecondition => {
                let named = missing_subjects(status);
                self.backoff.pause(error)?;
                self.upload_again(&named)
            }
            _ if was_forgotten || was_cut || error.is_transient() => self.backoff.pause(error),
            _ => Err(error),
        }
    }

    /// Allows one rejoin before the queue times out: a server need not announce that a worker has
    /// taken an action, but it sends the current stage to a client that rejoins. `None` if there is
    /// nothing to rejoin, or if that has been tried.
    fn confirm_queue(&mut self) -> Option<()> {
        self.operation.as_ref()?;
        let queue = self.queue.as_mut().filter(|queue| !queue.was_confirmed)?;
        queue.was_confirmed = true;
        Some(())
    }

    /// Inputs can be evicted while an action waits. A server need not say which.
    fn upload_again(&self, subjects: &[String]) -> Result<(), Error> {
        let blobs = &self.action.blobs;
        let named = blobs
            .iter()
            .filter(|blob| subjects.contains(&format!("blobs/{}", blob.digest)));
        self.connection.send(named.collect())?;
        self.connection.upload(blobs)
    }

    /// Starts the operation or rejoins it, and reads its updates until it is done.
    fn follow(&mut self) -> Result<ExecuteResponse, Error> {
        if self.operation.is_none() {
            self.starts += 1;
            self.note_queued(true);
        }
        let mut stream = self.open()?;
        while let Some(update) = self.wait(stream.message())? {
            if update.done {
                return response_of(update);
            }
            self.note_queued(is_queued(&update));
            self.operation = Some(update.name).filter(|name| !name.is_empty());
            self.check_time()?;
        }
        Err(Error::Connection(
            "an operation's stream ended early".into(),
        ))
    }

    fn open(&self) -> Result<Streaming<Operation>, Error> {
        let mut client = Client::new(self.connection.operations.clone());
        let response = match self.operation.clone() {
            Some(name) => self.wait(client.wait_execution(wire::WaitExecutionRequest { name })),
            None => self.wait(client.execute(wire::ExecuteRequest {
                digest_function: DIGEST_FUNCTION,
                instance_name: self.connection.instance(),
                action_digest: Some(self.action.digest.to_wire()),
                skip_cache_lookup: self.lookup == Lookup::Skipped,
                ..Default::default()
            })),
        };
        Ok(response?.into_inner())
    }

    /// A running operation may send nothing for minutes, so after each time-out a separate request
    /// checks that the server is alive. gRPC servers disconnect clients that often send pings.
    fn wait<T>(&self, future: impl Future<Output = Result<T, Status>>) -> Result<T, Error> {
        let mut future = std::pin::pin!(future);
        let timeout = self.connection.settings.timeout;
        loop {
            if let Some(answer) = self.connection.block_on_for(timeout, &mut future) {
                return Ok(answer?);
            }
            self.connection.ask_capabilities()?;
            self.check_time()?;
        }
    }

    fn note_queued(&mut self, is_queued: bool) {
        let queue = self.queue.take().unwrap_or_else(|| Queue {
            joined: Instant::now(),
            was_confirmed: false,
        });
        self.queue = is_queued.then_some(queue);
    }

    fn check_time(&self) -> Result<(), Error> {
        let settings = &self.connection.settings;
        let is_late = |queue: &Queue| queue.joined.elapsed() > settings.queue_timeout;
        if self.queue.as_ref().is_some_and(is_late) {
            return Err(Error::NoWorker(settings.queue_timeout));
        }
        self.check_total_time()
    }

    fn check_total_time(&self) -> Result<(), Error> {
        let limit = self.connection.settings.execution_timeout;
        if self.started.elapsed() > limit {
            return Err(Error::ExecutionTimedOut(limit));
        }
        Ok(())
    }
}

fn is_queued(update: &Operation) -> bool {
    update.metadata.as_ref().is_some_and(|any| {
        let metadata = wire::ExecuteOperationMetadata::decode(any.value.as_slice());
        metadata.is_ok_and(|metadata| matches!(metadata.stage(), Stage::CacheCheck | Stage::Queued))
    })
}

fn response_of(operation: Operation) -> Result<ExecuteResponse, Error> {
    match operation.result {
        Some(operation::Result::Response(any)) => ExecuteResponse::decode(any.value.as_slice())
            .map_err(|_| Error::Invalid("an unreadable result")),
        Some(operation::Result::Error(status)) => Ok(ExecuteResponse {
            status: Some(status),
            ..Default::default()
        }),
        None => Ok(ExecuteResponse::default()),
    }
}

/// The resources that a `FAILED_PRECONDITION` names.
fn missing_subjects(status: &Status) -> Vec<String> {
    let failure = status.get_details_precondition_failure();
    let violations = failure.into_iter().flat_map(|failure| failure.violations);
    violations.map(|violation| violation.subject).collect()
}
