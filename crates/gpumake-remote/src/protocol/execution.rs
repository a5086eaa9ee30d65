//! Runs an action on a worker, and follows its operation across broken connections.

use std::time::Instant;

use bazel_remote_apis::google::longrunning::{Operation, operation};
use bazel_remote_apis::google::rpc;
use prost::Message;
use tonic::{Code, Status, Streaming};

use super::action::Action;
use super::connection::Connection;
use super::results::Finished;
use super::retry::{Backoff, check};
use super::wire::execution_client::ExecutionClient as Client;
use super::wire::execution_stage::Value as Stage;
use super::wire::{self, ExecuteResponse};
use crate::fault::Fault;

/// How often an action is started: each start may waste a whole run.
const MOST_STARTS: u32 = 3;

/// `google.rpc.PreconditionFailure`, which the generated bindings lack.
#[derive(Message)]
struct PreconditionFailure {
    #[prost(message, repeated, tag = "1")]
    violations: Vec<Violation>,
}

#[derive(Message)]
struct Violation {
    #[prost(string, tag = "2")]
    subject: String,
}

/// One action on its way through a server.
struct Execution<'a> {
    connection: &'a Connection,
    action: &'a Action,
    started: Instant,
    /// The operation's name, while there is one to come back to.
    operation: Option<String>,
    starts: u32,
    is_queued: bool,
    skip_cache: bool,
    backoff: Backoff,
}

impl Connection {
    /// Uploads what the server lacks of `action`, and waits for its result.
    pub(crate) fn execute(&self, action: &Action) -> Result<Finished, Fault> {
        self.upload(&action.blobs)?;
        let mut execution = Execution {
            connection: self,
            action,
            started: Instant::now(),
            operation: None,
            starts: 0,
            is_queued: false,
            skip_cache: false,
            backoff: self.backoff(),
        };
        loop {
            match execution.attempt() {
                Ok(Some(finished)) => return Ok(finished),
                Ok(None) => {}
                Err(fault) => execution.recover(fault)?,
            }
        }
    }
}

impl Execution<'_> {
    /// `None` asks for another attempt.
    fn attempt(&mut self) -> Result<Option<Finished>, Fault> {
        let response = self.follow()?;
        self.operation = None;
        check(response.status)?;
        let result = response
            .result
            .ok_or(Fault::Invalid("an execution without a result"))?;
        // Some servers cache failures, even those of a worker that ran out of memory.
        if result.exit_code != 0 && response.cached_result && !self.skip_cache {
            self.skip_cache = true;
            return Ok(None);
        }
        Finished::check(result, self.action).map(Some)
    }

    /// Does what may cure `fault`, or gives it back.
    fn recover(&mut self, fault: Fault) -> Result<(), Fault> {
        let was_forgotten = fault.code() == Some(Code::NotFound) && self.operation.is_some();
        if was_forgotten || fault.code() == Some(Code::FailedPrecondition) {
            self.operation = None;
        }
        match &fault {
            _ if self.operation.is_none() && self.starts >= MOST_STARTS => Err(fault),
            Fault::Refused(status) if status.code() == Code::FailedPrecondition => {
                let named = missing_subjects(status);
                self.backoff.pause(fault)?;
                self.upload_again(&named)
            }
            _ if was_forgotten || fault.is_transient() => self.backoff.pause(fault),
            _ => Err(fault),
        }
    }

    /// Inputs can be evicted while an action waits. A server need not say which.
    fn upload_again(&self, subjects: &[String]) -> Result<(), Fault> {
        let blobs = &self.action.blobs;
        let named = blobs
            .iter()
            .filter(|blob| subjects.contains(&format!("blobs/{}", blob.digest())));
        self.connection.send(named.collect())?;
        self.connection.upload(blobs)
    }

    /// Starts the operation or rejoins it, and reads its updates until it is done.
    fn follow(&mut self) -> Result<ExecuteResponse, Fault> {
        self.starts += u32::from(self.operation.is_none());
        let mut stream = self.open()?;
        while let Some(update) = self.wait(std::pin::pin!(stream.message()))? {
            if update.done {
                return response_of(update);
            }
            self.operation = Some(update.name).filter(|name| !name.is_empty());
            self.is_queued = update.metadata.is_some_and(|any| {
                let metadata = wire::ExecuteOperationMetadata::decode(any.value.as_slice());
                metadata.is_ok_and(|metadata| {
                    matches!(metadata.stage(), Stage::CacheCheck | Stage::Queued)
                })
            });
        }
        Err(Fault::Connection(
            "an operation's stream ended early".into(),
        ))
    }

    fn open(&mut self) -> Result<Streaming<Operation>, Fault> {
        let mut client = Client::new(self.connection.transport());
        let response = match self.operation.clone() {
            Some(name) => self.wait(std::pin::pin!(
                client.wait_execution(wire::WaitExecutionRequest { name })
            )),
            None => self.wait(std::pin::pin!(client.execute(wire::ExecuteRequest {
                instance_name: self.connection.instance(),
                action_digest: Some(self.action.digest.to_wire()),
                skip_cache_lookup: self.skip_cache,
                ..Default::default()
            }))),
        };
        Ok(response?.into_inner())
    }

    /// A running operation may be silent for minutes, so silence is met with a question. Pings
    /// would not do: gRPC servers hang up on clients that send them often.
    fn wait<T>(
        &mut self,
        mut future: impl Future<Output = Result<T, Status>> + Unpin,
    ) -> Result<T, Fault> {
        let settings = &self.connection.settings;
        loop {
            let waited = self.started.elapsed();
            if waited > settings.execution_timeout {
                return Err(Fault::Overdue(settings.execution_timeout));
            } else if self.is_queued && waited > settings.queue_timeout {
                return Err(Fault::NoWorker(settings.queue_timeout));
            }
            if let Some(answer) = self.connection.within(settings.timeout, &mut future) {
                return Ok(answer?);
            }
            self.connection.ask_capabilities()?;
            // A stream that has lasted earns new retries: proxies cut long ones as a matter of course.
            self.backoff = self.connection.backoff();
        }
    }
}

fn response_of(operation: Operation) -> Result<ExecuteResponse, Fault> {
    match operation.result {
        Some(operation::Result::Response(any)) => ExecuteResponse::decode(any.value.as_slice())
            .map_err(|_| Fault::Invalid("an unreadable result")),
        Some(operation::Result::Error(status)) => Ok(ExecuteResponse {
            status: Some(status),
            ..Default::default()
        }),
        None => Ok(ExecuteResponse::default()),
    }
}

/// The resources that a `FAILED_PRECONDITION` names.
fn missing_subjects(status: &Status) -> Vec<String> {
    let details = rpc::Status::decode(status.details())
        .unwrap_or_default()
        .details;
    details
        .iter()
        .filter(|any| any.type_url.ends_with("/google.rpc.PreconditionFailure"))
        .filter_map(|any| PreconditionFailure::decode(any.value.as_slice()).ok())
        .flat_map(|failure| failure.violations)
        .map(|violation| violation.subject)
        .collect()
}
