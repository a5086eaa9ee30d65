//! Remote execution: runs a stage on a worker that has no CUDA toolkit.

mod layout;

use std::path::PathBuf;
use std::sync::Arc;

use gpumake_engine::remote::{Executed, Portable, RemoteExecutor};
use gpumake_engine::{Action, Output};
use tonic::Code;

use crate::error::{Error, Service};
use crate::protocol::{Blob, CheckedResult, Connection, Lookup};
use crate::server::Server;
use layout::Layout;
pub(crate) use layout::system_root;

/// With less input than this, a stage finishes locally sooner than a worker could start it.
const MIN_INPUT_BYTES: u64 = 32 * 1024;

pub(crate) struct Executor {
    server: Arc<Server>,
    lookup: Lookup,
}

impl Executor {
    /// A build that `verifies` bypasses the server's cache, so that every stage really runs.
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
    ) -> Result<Option<Executed>, Error> {
        connection.require_execution()?;
        let Some(layout) = Layout::of(action, portable, &self.server.settings)? else {
            return Ok(None);
        };
        if !self.upload_tools(connection, &layout.tools)? {
            return Ok(None);
        }
        let encoded = layout.spec.encode();
        let answer = connection.execute(&encoded, self.lookup)?;
        let outcome = receive(connection, &answer.result, &layout.outputs);
        if !answer.was_cached || !needs_rerun(&outcome) {
            return outcome.map(Some);
        }
        let answer = connection.execute(&encoded, Lookup::Skipped)?;
        receive(connection, &answer.result, &layout.outputs).map(Some)
    }

    /// In a first build, every launcher finds the compiler missing at once. One uploads it while
    /// the others wait. Returns `false` if the upload failed.
    fn upload_tools(&self, connection: &Connection, tools: &[Blob]) -> Result<bool, Error> {
        if connection.missing(tools)?.is_empty() {
            return Ok(true);
        }
        let _only_sender = self.server.health.lock_tools();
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
        if sizes.sum::<Option<u64>>()? < MIN_INPUT_BYTES {
            return None;
        }
        self.server.attempt(Service::Execution, |connection| {
            self.run(connection, action, portable)
        })?
    }

    fn slots(&self) -> usize {
        self.server.settings.jobs
    }

    fn failed_only_there(&self, action: &Action, exit_code: i32, stderr: &[u8]) {
        let error = Error::Worker {
            program: action.stage.name,
            exit_code,
            message: String::from_utf8_lossy(stderr).into_owned(),
        };
        self.server.report(Service::Execution, &error);
    }
}

/// Servers cache failures, even those of a worker that ran out of memory, and keep results whose
/// files they have lost or damaged. Only a new run replaces such a result.
fn needs_rerun(cached: &Result<Executed, Error>) -> bool {
    match cached {
        Ok(Executed::Succeeded { .. }) => false,
        Ok(Executed::Failed { .. }) | Err(Error::Invalid(_)) => true,
        Err(error) => error.code() == Some(Code::NotFound),
    }
}

/// Fetches what a worker has printed and, if it succeeded, written.
fn receive(
    connection: &Connection,
    result: &CheckedResult,
    outputs: &[(String, PathBuf)],
) -> Result<Executed, Error> {
    let (stdout, stderr) = connection.messages(result)?;
    if result.exit_code != 0 {
        return Ok(Executed::Failed {
            exit_code: result.exit_code,
            stderr,
        });
    }
    download(connection, result, outputs)?;
    Ok(Executed::Succeeded {
        output: Output {
            stdout,
            stderr,
            ..Output::default()
        },
        duration: result.duration,
    })
}

/// Moves the outputs into place only after all of them have arrived and been checked.
fn download(
    connection: &Connection,
    result: &CheckedResult,
    outputs: &[(String, PathBuf)],
) -> Result<(), Error> {
    let mut arriving = Vec::new();
    for (name, path) in outputs {
        let digest =
            (result.files.get(name)).ok_or(Error::Invalid("a result that lacks a file"))?;
        let file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
        arriving.push((digest, file));
    }
    connection.download(&mut arriving)?;
    for ((_, file), (_, path)) in arriving.into_iter().zip(outputs) {
        file.persist(path).map_err(|failure| failure.error)?;
    }
    Ok(())
}
