//! Entries on a server of the Remote Execution API, as the results of actions that never run.
//!
//! A key is encoded as the arguments of a command. The command's result has the file `value`, which is
//! the entry, and a numbered file for each blob, so that the server keeps those as long as the entry.

use std::collections::BTreeMap;
use std::sync::Arc;

use tonic::Code;

use super::entry::MAX_BLOBS;
use super::{FORMAT, check_size};
use crate::backend::Backend;
use crate::error::Error;
use crate::protocol::{ActionSpec, Blob, Connection, Digest, EncodedAction};
use crate::settings::Settings;

const ENTRY: &str = "value";

impl Backend for Connection {
    fn connect(settings: Arc<Settings>) -> Result<Self, Error> {
        Self::new(settings)
    }

    fn get_entry(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        let Some(result) = self.cached_result(&action_of(key))? else {
            return Ok(None);
        };
        let entry = result.files.get(ENTRY);
        self.get_blob(entry.ok_or(Error::Invalid("a result that belongs to other work"))?)
    }

    fn get_blob(&self, digest: &Digest) -> Result<Option<Vec<u8>>, Error> {
        check_size(digest.size)?;
        let mut bytes = Vec::new();
        match self.download(&mut [(digest, &mut bytes)]) {
            Err(error) if error.code() == Some(Code::NotFound) => Ok(None),
            downloaded => downloaded.map(|()| Some(bytes)),
        }
    }

    fn put_entry(
        &self,
        key: &str,
        entry: &[u8],
        listed: &[&Digest],
        new: Vec<Vec<u8>>,
    ) -> Result<(), Error> {
        let mut files =
            BTreeMap::from_iter(blob_names().zip(listed.iter().map(|it| (*it).clone())));
        files.insert(ENTRY.into(), Digest::of(entry));
        let blobs = new.into_iter().map(Blob::bytes).chain([Blob::bytes(entry)]);
        self.store_result(&action_of(key), &files, &Vec::from_iter(blobs))
    }
}

/// The action has no platform, so that machines share results whichever workers they use.
fn action_of(key: &str) -> EncodedAction {
    ActionSpec {
        arguments: vec![FORMAT.into(), key.into()],
        outputs: blob_names().chain([ENTRY.into()]).collect(),
        ..ActionSpec::default()
    }
    .encode()
}

fn blob_names() -> impl Iterator<Item = String> {
    (0..MAX_BLOBS).map(|number| format!("blob-{number:02}"))
}
