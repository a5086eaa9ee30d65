//! Entries and blobs in an object store, as `PREFIX/FORMAT/entries/KEY` and `PREFIX/FORMAT/blobs/SHA256`.

use std::collections::HashSet;
use std::error::Error as _;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, RetryError};
use tonic::{Code, Status};

use super::{FORMAT, check_size, clouds};
use crate::backend::Backend;
use crate::error::Error;
use crate::protocol::Digest;
use crate::runtime::Runtime;
use crate::settings::{Scheme, Settings};

pub(crate) struct Bucket {
    settings: Arc<Settings>,
    store: Box<dyn ObjectStore>,
    /// A compile stores its object under several keys.
    uploaded: Mutex<HashSet<String>>,
    runtime: Runtime,
}

impl Backend for Bucket {
    fn connect(settings: Arc<Settings>) -> Result<Self, Error> {
        Ok(Self {
            store: clouds::open(&settings)?,
            settings,
            uploaded: Mutex::default(),
            runtime: Runtime::new()?,
        })
    }

    fn get_entry(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.get(&self.path("entries", key))
    }

    fn get_blob(&self, digest: &Digest) -> Result<Option<Vec<u8>>, Error> {
        let bytes = self.get(&self.path("blobs", &digest.hash))?;
        (bytes.iter()).try_for_each(|bytes| digest.verify(&Digest::of(bytes)))?;
        Ok(bytes)
    }

    /// A blob is sent even if the store has it, which mends a damaged one and renews its age.
    fn put_entry(
        &self,
        key: &str,
        entry: &[u8],
        _: &[&Digest],
        new: Vec<Vec<u8>>,
    ) -> Result<(), Error> {
        let uploaded = || self.uploaded.lock().expect("no holder of this lock panics");
        for blob in new {
            let hash = Digest::of(&blob).hash;
            if !uploaded().contains(&hash) {
                self.put(&self.path("blobs", &hash), blob)?;
                uploaded().insert(hash);
            }
        }
        self.put(&self.path("entries", key), entry.to_vec())
    }
}

impl Bucket {
    fn path(&self, kind: &str, name: &str) -> Path {
        let address = &self.settings.address;
        // The client of a plain server has the prefix in its URL.
        let is_plain = matches!(address.scheme, Scheme::Http | Scheme::Https);
        let prefix = if is_plain { "" } else { &address.prefix };
        Path::from(format!("{prefix}/{FORMAT}/{kind}/{name}"))
    }

    fn get(&self, path: &Path) -> Result<Option<Vec<u8>>, Error> {
        let found = match self.wait(self.settings.timeout, self.store.get(path)) {
            Err(error) if error.code() == Some(Code::NotFound) => return Ok(None),
            found => found?,
        };
        check_size(found.meta.size)?;
        let limit = self.settings.transfer_timeout(found.meta.size);
        Ok(Some(self.wait(limit, found.bytes())?.into()))
    }

    fn put(&self, path: &Path, bytes: Vec<u8>) -> Result<(), Error> {
        let limit = self.settings.transfer_timeout(bytes.len() as u64);
        self.wait(limit, self.store.put(path, bytes.into()))
            .map(drop)
    }

    fn wait<T>(
        &self,
        limit: Duration,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Error> {
        let answer = self.runtime.block_on_for(limit, request);
        answer
            .ok_or(Error::TimedOut(limit))?
            .map_err(|error| described(&error))
    }
}

/// The clouds' codes for a bucket that does not exist, or whose name no bucket can have.
const NO_BUCKET: [&str; 4] = [
    "NoSuchBucket",
    "InvalidBucketName",
    "ContainerNotFound",
    "InvalidResourceName",
];

/// Only the status of an answer is kept, since its text and its URL may hold credentials.
fn described(error: &object_store::Error) -> Error {
    let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
    let refused = causes.find_map(|cause| cause.downcast_ref::<RetryError>());
    let Some((status, refused)) = refused.and_then(|it| Some((it.status()?, it))) else {
        return Error::connection(error);
    };
    let says = |code| refused.body().is_some_and(|body| body.contains(code));
    let code = match status.as_u16() {
        400 | 404 if NO_BUCKET.into_iter().any(says) => {
            return Error::Unsupported("have that bucket");
        }
        404 => Code::NotFound,
        401 => Code::Unauthenticated,
        403 | 405 => Code::PermissionDenied,
        413 => return Error::TooLarge,
        429 => Code::ResourceExhausted,
        500.. => Code::Unavailable,
        _ => Code::InvalidArgument,
    };
    Status::new(code, format!("HTTP {status}")).into()
}
