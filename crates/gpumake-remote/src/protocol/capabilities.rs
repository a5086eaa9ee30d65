//! What a server says that it can do.

use bazel_remote_apis::build::bazel::semver::SemVer;

use super::wire::ServerCapabilities;
use super::wire::digest_function::Value::Sha256;
use crate::error::Error;

/// Well under gRPC's usual limit of 4 MiB a message, which servers that state no limit still have.
const LARGEST_BATCH: u64 = 1 << 20;

/// The part of a server's capabilities that decides how gpumake talks to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Capabilities {
    pub(super) accepts_results: bool,
    pub(super) executes: bool,
    pub(super) largest_batch: u64,
    pub(super) largest_blob: u64,
}

impl Capabilities {
    pub(super) fn read(server: ServerCapabilities) -> Result<Self, Error> {
        let oldest = server.deprecated_api_version.or(server.low_api_version);
        // Some servers leave these fields at zero, which means unknown.
        let major =
            |version: &Option<SemVer>| version.as_ref().map(|v| v.major).filter(|&major| major > 0);
        let newest = server.high_api_version;
        if major(&oldest).is_some_and(|major| major > 2) || major(&newest) == Some(1) {
            return Err(Error::Unsupported(
                "speak version 2 of the Remote Execution API",
            ));
        }
        let sha256 = i32::from(Sha256);
        let cache = server
            .cache_capabilities
            .filter(|cache| cache.digest_functions.contains(&sha256))
            .ok_or(Error::Unsupported("offer a cache with SHA-256 digests"))?;
        let limit = |bytes: i64| u64::try_from(bytes).ok().filter(|&bytes| bytes > 0);
        Ok(Self {
            accepts_results: cache
                .action_cache_update_capabilities
                .is_some_and(|it| it.update_enabled),
            executes: server.execution_capabilities.is_some_and(|it| {
                it.exec_enabled
                    && (it.digest_function == sha256 || it.digest_functions.contains(&sha256))
            }),
            largest_batch: limit(cache.max_batch_total_size_bytes)
                .map_or(LARGEST_BATCH, |bytes| bytes.min(LARGEST_BATCH)),
            largest_blob: limit(cache.max_cas_blob_size_bytes).unwrap_or(u64::MAX),
        })
    }
}
