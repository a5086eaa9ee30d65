//! The results of actions, and the action cache that keeps them.

use std::collections::BTreeMap;
use std::time::Duration;

use bazel_remote_apis::google::protobuf::Timestamp;
use tonic::Code;

use super::action::EncodedAction;
use super::blob::{Blob, DIGEST_FUNCTION, Digest};
use super::connection::Connection;
use super::wire::action_cache_client::ActionCacheClient as Client;
use super::wire::{self, ActionResult};
use crate::error::Error;

/// Limits on what a server can make this machine store: files on disk, and messages in memory.
const LARGEST_FILE: u64 = 4 << 30;
const LARGEST_TEXT: u64 = 16 << 20;

/// A result that names only files that its action asked for.
#[derive(Debug)]
pub(crate) struct CheckedResult {
    pub(crate) exit_code: i32,
    pub(crate) files: BTreeMap<String, Digest>,
    /// How long the command ran on its worker, if the server says.
    pub(crate) duration: Option<Duration>,
    /// Standard output and standard error, each either inline or as a digest to download.
    messages: [(Vec<u8>, Option<wire::Digest>); 2],
}

impl CheckedResult {
    #[expect(deprecated, reason = "old servers report links in the old fields")]
    pub(super) fn check(result: ActionResult, action: &EncodedAction) -> Result<Self, Error> {
        const UNEXPECTED: Error = Error::Invalid("a path that was not asked for");
        let links = [
            &result.output_symlinks,
            &result.output_file_symlinks,
            &result.output_directory_symlinks,
        ];
        if !result.output_directories.is_empty() || links.iter().any(|links| !links.is_empty()) {
            return Err(UNEXPECTED);
        }
        let mut files = BTreeMap::new();
        for file in result.output_files {
            let digest = Digest::received(file.digest)?;
            if digest.size > LARGEST_FILE {
                return Err(Error::Invalid("a file of more than 4 GiB"));
            }
            if !action.outputs.contains(&file.path) || files.insert(file.path, digest).is_some() {
                return Err(UNEXPECTED);
            }
        }
        let times = result.execution_metadata.unwrap_or_default();
        Ok(Self {
            exit_code: result.exit_code,
            files,
            duration: between(
                times.execution_start_timestamp,
                times.execution_completed_timestamp,
            ),
            messages: [
                (result.stdout_raw, result.stdout_digest),
                (result.stderr_raw, result.stderr_digest),
            ],
        })
    }
}

fn between(start: Option<Timestamp>, end: Option<Timestamp>) -> Option<Duration> {
    let seconds = |time: Timestamp| time.seconds as f64 + f64::from(time.nanos) / 1e9;
    Duration::try_from_secs_f64(seconds(end?) - seconds(start?)).ok()
}

impl Connection {
    /// The result that the server has for `action`.
    pub(crate) fn cached_result(
        &self,
        action: &EncodedAction,
    ) -> Result<Option<CheckedResult>, Error> {
        self.capabilities()?;
        let request = wire::GetActionResultRequest {
            digest_function: DIGEST_FUNCTION,
            instance_name: self.instance(),
            action_digest: Some(action.digest.to_wire()),
            ..Default::default()
        };
        let ask = async |transport| {
            Client::new(transport)
                .get_action_result(request.clone())
                .await
        };
        match self.call(ask) {
            Err(error) if error.code() == Some(Code::NotFound) => Ok(None),
            response => CheckedResult::check(response?, action).map(Some),
        }
    }

    /// Stores `files` as the result of `action`. The `new` ones are uploaded first, so that no reader
    /// finds a result with missing files.
    pub(crate) fn store_result(
        &self,
        action: &EncodedAction,
        files: &BTreeMap<String, Digest>,
        new: &[Blob],
    ) -> Result<(), Error> {
        if !self.capabilities()?.accepts_results {
            return Err(Error::Unsupported("accept results from this client"));
        }
        self.upload(action.blobs.iter().chain(new))?;
        let output_files = files.iter().map(|(path, digest)| wire::OutputFile {
            path: path.clone(),
            digest: Some(digest.to_wire()),
            ..Default::default()
        });
        let request = wire::UpdateActionResultRequest {
            digest_function: DIGEST_FUNCTION,
            instance_name: self.instance(),
            action_digest: Some(action.digest.to_wire()),
            action_result: Some(ActionResult {
                output_files: output_files.collect(),
                ..Default::default()
            }),
            ..Default::default()
        };
        self.call(async |transport| {
            Client::new(transport)
                .update_action_result(request.clone())
                .await
        })?;
        Ok(())
    }

    /// What the command wrote to standard output and to standard error.
    pub(crate) fn messages(&self, result: &CheckedResult) -> Result<(Vec<u8>, Vec<u8>), Error> {
        let [stdout, stderr] = result.messages.clone().map(|(mut bytes, digest)| {
            if digest.is_none() {
                return Ok(bytes);
            }
            let digest = Digest::received(digest)?;
            if digest.size > LARGEST_TEXT {
                return Err(Error::Invalid("more than 16 MiB of messages"));
            } else if bytes.is_empty() {
                self.download(&mut [(&digest, &mut bytes)])?;
            } else {
                digest.verify(&Digest::of(&bytes))?;
            }
            Ok(bytes)
        });
        Ok((stdout?, stderr?))
    }
}
