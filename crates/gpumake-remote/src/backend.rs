//! What the remote cache needs of a server.

use std::sync::Arc;

use crate::error::Error;
use crate::protocol::Digest;
use crate::settings::Settings;

/// A server that keeps entries by their keys, and blobs by their digests.
pub(crate) trait Backend: Sized + Send + Sync {
    /// Prepares a connection. The first request opens it.
    fn connect(settings: Arc<Settings>) -> Result<Self, Error>;

    fn get_entry(&self, key: &str) -> Result<Option<Vec<u8>>, Error>;

    /// A blob that has been checked against its digest.
    fn get_blob(&self, digest: &Digest) -> Result<Option<Vec<u8>>, Error>;

    /// Stores the `new` blobs, and then an entry, which names the `listed` ones.
    fn put_entry(
        &self,
        key: &str,
        entry: &[u8],
        listed: &[&Digest],
        new: Vec<Vec<u8>>,
    ) -> Result<(), Error>;
}
