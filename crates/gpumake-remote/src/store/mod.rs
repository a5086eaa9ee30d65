//! The remote cache, on any [`Backend`]: each key has an [`entry`] that lists its latest values, and
//! their blobs are stored apart, by their contents.

mod action_cache;
mod bucket;
mod clouds;
mod entry;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use gpumake_engine::ActionKey;
use gpumake_engine::remote::{Bundle, Offer, RemoteStore};

pub(crate) use bucket::Bucket;
use entry::{Entry, MAX_BYTES};

use crate::backend::Backend;
use crate::error::{Error, Service};
use crate::protocol::Digest;
use crate::server::Server;
use crate::settings::Mode;

/// Versions of gpumake share a server, but not their values, whose encoding may differ.
const FORMAT: &str = concat!("gpumake-cache-v2-", env!("CARGO_PKG_VERSION"));

pub(crate) struct Store<B> {
    server: Arc<Server<B>>,
    /// Where the server has the blobs of the entries that were read.
    offered: Mutex<HashMap<gpumake_engine::Digest, Digest>>,
}

impl<B: Backend> Store<B> {
    pub(crate) fn new(server: Arc<Server<B>>) -> Self {
        let offered = Mutex::default();
        Self { server, offered }
    }

    fn offered(&self) -> MutexGuard<'_, HashMap<gpumake_engine::Digest, Digest>> {
        self.offered.lock().expect("no holder of this lock panics")
    }
}

impl<B: Backend> RemoteStore for Store<B> {
    fn offers(&self, key: ActionKey) -> Vec<Offer> {
        let key = key.to_string();
        let entry = self.server.attempt(Service::Lookups, |backend| {
            let stored = self.server.timed_lookup(|| backend.get_entry(&key))?;
            stored.map(|bytes| Entry::decode(&key, &bytes)).transpose()
        });
        let entry = entry.flatten().unwrap_or_default();
        self.offered().extend(entry.blobs().cloned());
        entry.into_offers()
    }

    fn fetch(&self, blob: gpumake_engine::Digest) -> Option<Vec<u8>> {
        // A blob that has failed to arrive is not asked for again.
        let digest = self.offered().remove(&blob)?;
        (self.server).attempt(Service::Lookups, |backend| backend.get_blob(&digest))?
    }

    fn is_writable(&self) -> bool {
        self.server.settings.mode >= Mode::Write
    }

    /// Two machines that do this at once may lose one value, which costs a miss.
    fn publish(&self, key: ActionKey, bundle: Bundle) {
        let key = key.to_string();
        if !self.is_writable() || !Entry::can_hold(&bundle) {
            return;
        }
        self.server.attempt(Service::Uploads, |backend| {
            let earlier = match backend.get_entry(&key) {
                Err(Error::Invalid(_)) => None,
                stored => stored?.and_then(|bytes| Entry::decode(&key, &bytes).ok()),
            };
            let entry = earlier.unwrap_or_default().with(&bundle);
            let listed = Vec::from_iter(entry.blobs().map(|(_, digest)| digest));
            let frames = bundle.blobs.into_iter().map(|(_, frame)| frame);
            backend.put_entry(&key, &entry.encode(&key), &listed, frames.collect())
        });
    }
}

/// Fails for more than a launcher should hold in memory.
fn check_size(bytes: u64) -> Result<(), Error> {
    (bytes <= MAX_BYTES)
        .then_some(())
        .ok_or(Error::Invalid("a result of more than 512 MiB"))
}
