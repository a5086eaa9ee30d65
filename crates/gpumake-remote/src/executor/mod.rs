//! Remote execution: runs a stage on a worker that has nothing of CUDA's.

mod layout;

use std::path::PathBuf;
use std::sync::Arc;

use gpumake_engine::remote::{Executed, Portable, RemoteExecutor};
use gpumake_engine::{Action, Output};
use tonic::Code;

use crate::fault::Fault;
use crate::health::Service;
use crate::protocol::{Blob, Connection, Finished, Lookup};
use crate::server::Server;
use layout::Layout;
pub(crate) use layout::system_root;

/// With less input than this, a stage ends here sooner than a worker could start it.
const LEAST_INPUT_BYTES: u64 = 32 * 1024;

pub(crate) struct Executor {
    server: Arc<Server>,
    lookup: Lookup,
}

impl Executor {
    /// A build that `verifies` wants every stage really run.
    pub(crate) fn new(server: Arc<Server>, verifies: bool) -> Self {
        let lookup = if verifies {
            Lookup::Skipped
        } else {
            Lookup::Allowed
        };
        Self { server, lookup }
    }

    fn run(
        &self,
        connection: &Connection,
        action: &Action,
        portable: &Portable,
    ) -> Result<Option<Executed>, Fault> {
        connection.require_execution()?;
        let Some(layout) = Layout::of(action, portable, self.server.settings())? else {
            return Ok(None);
        };
        if !self.upload_tools(connection, &layout.tools)? {
            return Ok(None);
        }
        let encoded = layout.description.encode();
        let answer = connection.execute(&encoded, self.lookup)?;
        let outcome = receive(connection, &answer.finished, &layout.outputs);
        if !answer.was_cached || !is_worth_replacing(&outcome) {
            return outcome.map(Some);
        }
        let answer = connection.execute(&encoded, Lookup::Skipped)?;
        receive(connection, &answer.finished, &layout.outputs).map(Some)
    }

    /// A first build's launchers all find the compiler missing at once; one sends it, and the
    /// rest wait. `false` if that one has failed.
    fn upload_tools(&self, connection: &Connection, tools: &[Blob]) -> Result<bool, Fault> {
        if connection.missing(tools)?.is_empty() {
            return Ok(true);
        }
        let _only_sender = self.server.health().lock_tools();
        let sent = self
            .server
            .attempt(Service::Execution, |connection| connection.upload(tools));
        Ok(sent.is_some())
    }
}

impl RemoteExecutor for Executor {
    fn execute(&self, action: &Action, portable: &Portable) -> Option<Executed> {
        let sizes = action
            .inputs
            .iter()
            .map(|path| Some(path.metadata().ok()?.len()));
        if sizes.sum::<Option<u64>>()? < LEAST_INPUT_BYTES {
            return None;
        }
        self.server.attempt(Service::Execution, |connection| {
            self.run(connection, action, portable)
        })?
    }

    fn slots(&self) -> usize {
        self.server.settings().jobs
    }

    fn failed_only_there(&self, action: &Action, exit_code: i32, stderr: &[u8]) {
        let fault = Fault::Worker {
            program: action.stage.name,
            exit_code,
            message: String::from_utf8_lossy(stderr).into_owned(),
        };
        self.server.report(Service::Execution, &fault);
    }
}

/// Servers cache failures, even those of a worker that ran out of memory, and keep results whose
/// files they have lost or damaged. Only a new run replaces such a result.
fn is_worth_replacing(cached: &Result<Executed, Fault>) -> bool {
    match cached {
        Ok(Executed::Succeeded { .. }) => false,
        Ok(Executed::Failed { .. }) | Err(Fault::Invalid(_)) => true,
        Err(fault) => fault.code() == Some(Code::NotFound),
    }
}

/// Fetches what a worker has printed and, if it succeeded, written.
fn receive(
    connection: &Connection,
    finished: &Finished,
    outputs: &[(String, PathBuf)],
) -> Result<Executed, Fault> {
    let (stdout, stderr) = connection.printed(finished)?;
    if finished.exit_code != 0 {
        return Ok(Executed::Failed {
            exit_code: finished.exit_code,
            stderr,
        });
    }
    download(connection, finished, outputs)?;
    Ok(Executed::Succeeded {
        output: Output {
            stdout,
            stderr,
            ..Output::default()
        },
        duration: finished.duration,
    })
}

/// No output takes its place until all have arrived and been checked.
fn download(
    connection: &Connection,
    finished: &Finished,
    outputs: &[(String, PathBuf)],
) -> Result<(), Fault> {
    let mut arriving = Vec::new();
    for (name, path) in outputs {
        let digest =
            (finished.files.get(name)).ok_or(Fault::Invalid("a result that lacks a file"))?;
        arriving.push((
            digest,
            tempfile::NamedTempFile::new_in(path.with_file_name(""))?,
        ));
    }
    connection.download(&mut arriving)?;
    for ((_, file), (_, path)) in arriving.into_iter().zip(outputs) {
        file.persist(path).map_err(|failure| failure.error)?;
    }
    Ok(())
}
