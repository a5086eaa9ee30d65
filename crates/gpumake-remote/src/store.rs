//! The remote cache: the engine's values, kept as the results of actions that never run.
//!
//! A key is encoded as the arguments of a command. The command's result has the file `value`, which
//! is the key followed by the value, and a numbered file for each blob. Since blobs are files of
//! the result, the server keeps them for as long as the result, and stores equal ones once.

use std::collections::BTreeMap;
use std::sync::Arc;

use gpumake_engine::ActionKey;
use gpumake_engine::remote::{Bundle, RemoteStore};
use tonic::Code;

use crate::error::{Error, Service};
use crate::protocol::{ActionSpec, Blob, CheckedResult, Connection, EncodedAction};
use crate::server::Server;
use crate::settings::Mode;

/// Versions of gpumake share a server, but not their values, whose encoding may differ.
const FORMAT: &str = concat!("gpumake-cache-v1-", env!("CARGO_PKG_VERSION"));
const VALUE: &str = "value";

/// Larger bundles are not uploaded, since a bundle is held in memory.
const MAX_BLOBS: usize = 64;
const MAX_BYTES: u64 = 512 << 20;

pub(crate) struct Store {
    pub(crate) server: Arc<Server>,
}

impl RemoteStore for Store {
    fn fetch(&self, key: ActionKey) -> Option<Bundle> {
        let key = key.to_string();
        self.server.attempt(Service::Lookups, |connection| {
            let result = self.server.timed_lookup(|| look_up(connection, &key))?;
            download(connection, &key, result)
        })?
    }

    fn is_writable(&self) -> bool {
        self.server.settings.mode >= Mode::Write
    }

    fn publish(&self, key: ActionKey, bundle: Bundle) {
        let key = key.to_string();
        let bytes =
            key.len() + bundle.value.len() + bundle.blobs.iter().map(Vec::len).sum::<usize>();
        let fits = bundle.blobs.len() <= MAX_BLOBS && bytes as u64 <= MAX_BYTES;
        if self.is_writable() && fits {
            self.server.attempt(Service::Uploads, |connection| {
                publish(connection, &key, bundle)
            });
        }
    }
}

pub(crate) fn look_up(connection: &Connection, key: &str) -> Result<Option<CheckedResult>, Error> {
    connection.cached_result(&action_of(key))
}

/// The bundle in `result`, which [`look_up`] gave for `key`.
pub(crate) fn download(
    connection: &Connection,
    key: &str,
    result: Option<CheckedResult>,
) -> Result<Option<Bundle>, Error> {
    const FOREIGN: Error = Error::Invalid("a result that belongs to other work");
    let Some(result) = result else {
        return Ok(None);
    };
    if result.files.values().map(|digest| digest.size).sum::<u64>() > MAX_BYTES {
        return Err(Error::Invalid("a result of more than 512 MiB"));
    }
    let mut files: Vec<_> = result
        .files
        .values()
        .map(|digest| (digest, Vec::new()))
        .collect();
    match connection.download(&mut files) {
        // The server has evicted a part of the result.
        Err(error) if error.code() == Some(Code::NotFound) => return Ok(None),
        downloaded => downloaded?,
    }
    // The names sort as `publish` numbers them, and the value's comes last.
    let mut blobs: Vec<_> = files.into_iter().map(|(_, contents)| contents).collect();
    let keyed = blobs.pop().ok_or(FOREIGN)?;
    let value = keyed.strip_prefix(key.as_bytes()).ok_or(FOREIGN)?.to_vec();
    Ok(Some(Bundle { value, blobs }))
}

pub(crate) fn publish(connection: &Connection, key: &str, bundle: Bundle) -> Result<(), Error> {
    let mut files: BTreeMap<_, _> = blob_names()
        .zip(bundle.blobs.into_iter().map(Blob::bytes))
        .collect();
    files.insert(
        VALUE.into(),
        Blob::bytes([key.as_bytes(), &bundle.value].concat()),
    );
    connection.store_result(&action_of(key), &files)
}

/// The action has no platform, so that machines share results whichever workers they use.
fn action_of(key: &str) -> EncodedAction {
    ActionSpec {
        arguments: vec![FORMAT.into(), key.into()],
        outputs: blob_names().chain([VALUE.into()]).collect(),
        ..ActionSpec::default()
    }
    .encode()
}

fn blob_names() -> impl Iterator<Item = String> {
    (0..MAX_BLOBS).map(|number| format!("blob-{number:02}"))
}
