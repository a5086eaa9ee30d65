//! Runs an action on a worker, and follows its operation across broken connections.

use std::time::Instant;

use bazel_remote_apis::google::longrunning::{Operation, operation};
use prost::Message;
use tonic::{Code, Status, Streaming};
use tonic_types::StatusExt;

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

/// Whether a server may answer an execution from its cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lookup {
    Allowed,
    Skipped,
}

/// What an execution gave.
pub(crate) struct Answer {
    pub(crate) finished: Finished,
    pub(crate) was_cached: bool,
}

/// One action on its way through a server.
struct Execution<'a> {
    connection: &'a Connection,
    action: &'a Action,
    lookup: Lookup,
    started: Instant,
    /// The operation's name, while there is one to come back to.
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
    pub(crate) fn execute(&self, action: &Action, lookup: Lookup) -> Result<Answer, Fault> {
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
            let fault = match execution.attempt() {
                Ok(answer) => return Ok(answer),
                Err(fault) => fault,
            };
            // A stream that has lasted earns new retries: proxies cut long ones as a rule.
            if opened.elapsed() > self.settings.timeout {
                execution.backoff = self.backoff();
            }
            execution.recover(fault)?;
        }
    }
}

impl Execution<'_> {
    fn attempt(&mut self) -> Result<Answer, Fault> {
        let response = self.follow()?;
        self.operation = None;
        check(response.status)?;
        let result = response
            .result
            .ok_or(Fault::Invalid("an execution without a result"))?;
        Ok(Answer {
            finished: Finished::check(result, self.action)?,
            was_cached: response.cached_result,
        })
    }

    /// Does what may cure `fault`, or gives it back.
    fn recover(&mut self, fault: Fault) -> Result<(), Fault> {
        let of_operation = fault.code().filter(|_| self.operation.is_some());
        let was_forgotten = of_operation == Some(Code::NotFound);
        let was_cut = matches!(of_operation, Some(Code::Cancelled | Code::DeadlineExceeded));
        if was_forgotten || fault.code() == Some(Code::FailedPrecondition) {
            self.operation = None;
        }
        match &fault {
            Fault::NoWorker(_) => self.confirm_queue().ok_or(fault),
            _ if self.operation.is_none() && self.starts >= MOST_STARTS => Err(fault),
            Fault::Refused(status) if status.code() == Code::FailedPrecondition => {
                let named = missing_subjects(status);
                self.backoff.pause(fault)?;
                self.upload_again(&named)
            }
            _ if was_forgotten || was_cut || fault.is_transient() => self.backoff.pause(fault),
            _ => Err(fault),
        }
    }

    /// A server need not say when a worker takes an action, but tells a client that rejoins.
    /// `None` if there is nothing to rejoin, or that has been tried.
    fn confirm_queue(&mut self) -> Option<()> {
        self.operation.as_ref()?;
        let queue = self.queue.as_mut().filter(|queue| !queue.was_confirmed)?;
        queue.was_confirmed = true;
        Some(())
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
        Err(Fault::Connection(
            "an operation's stream ended early".into(),
        ))
    }

    fn open(&self) -> Result<Streaming<Operation>, Fault> {
        let mut client = Client::new(self.connection.transport_for_operations());
        let response = match self.operation.clone() {
            Some(name) => self.wait(client.wait_execution(wire::WaitExecutionRequest { name })),
            None => self.wait(client.execute(wire::ExecuteRequest {
                instance_name: self.connection.instance(),
                action_digest: Some(self.action.digest.to_wire()),
                skip_cache_lookup: self.lookup == Lookup::Skipped,
                ..Default::default()
            })),
        };
        Ok(response?.into_inner())
    }

    /// A running operation may be silent for minutes, so silence is met with a question. Pings
    /// would not do: gRPC servers hang up on clients that send them often.
    fn wait<T>(&self, future: impl Future<Output = Result<T, Status>>) -> Result<T, Fault> {
        let mut future = std::pin::pin!(future);
        let timeout = self.connection.settings.timeout;
        loop {
            if let Some(answer) = self.connection.within(timeout, &mut future) {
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

    fn check_time(&self) -> Result<(), Fault> {
        let settings = &self.connection.settings;
        let is_late = |queue: &Queue| queue.joined.elapsed() > settings.queue_timeout;
        if self.queue.as_ref().is_some_and(is_late) {
            return Err(Fault::NoWorker(settings.queue_timeout));
        }
        self.check_total_time()
    }

    fn check_total_time(&self) -> Result<(), Fault> {
        let limit = self.connection.settings.execution_timeout;
        if self.started.elapsed() > limit {
            return Err(Fault::Overdue(limit));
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
    let failure = status.get_details_precondition_failure();
    let violations = failure.into_iter().flat_map(|failure| failure.violations);
    violations.map(|violation| violation.subject).collect()
}
