//! What a remote has for one key: its latest values, each with the blobs that it names.
//!
//! ```text
//! the SHA-256 of the rest, in hexadecimal | the key | the values, in postcard's encoding
//! ```

use gpumake_engine::remote::{Bundle, Offer};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::protocol::Digest;

/// Enough for the branches on which a header differs.
const MAX_VALUES: usize = 8;
/// For all of an entry's values.
pub(super) const MAX_BLOBS: usize = 64;
/// For one value with its blobs, which are held in memory.
pub(super) const MAX_BYTES: u64 = 512 << 20;

const HASH_LENGTH: usize = 64;

/// A blob as the engine names it, and the digest of its frame.
type Listed = (gpumake_engine::Digest, Digest);

/// The newest value is first.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Entry(Vec<(Vec<u8>, Vec<Listed>)>);

impl Entry {
    pub(super) fn can_hold(bundle: &Bundle) -> bool {
        let frames = bundle.blobs.iter().map(|(_, frame)| frame.len());
        bundle.blobs.len() <= MAX_BLOBS
            && (bundle.value.len() + frames.sum::<usize>()) as u64 <= MAX_BYTES
    }

    /// The entry with a new value, and with as many of the old ones as fit.
    pub(super) fn with(mut self, bundle: &Bundle) -> Self {
        let blobs = (bundle.blobs.iter()).map(|(blob, frame)| (*blob, Digest::of(frame)));
        self.0.retain(|(value, _)| *value != bundle.value);
        self.0.insert(0, (bundle.value.clone(), blobs.collect()));
        while self.0.len() > MAX_VALUES || self.blobs().count() > MAX_BLOBS {
            self.0.pop();
        }
        self
    }

    pub(super) fn blobs(&self) -> impl Iterator<Item = &Listed> {
        self.0.iter().flat_map(|(_, blobs)| blobs)
    }

    pub(super) fn into_offers(self) -> Vec<Offer> {
        let offer = |(value, blobs): (_, Vec<Listed>)| Offer {
            value,
            blobs: blobs.into_iter().map(|(blob, _)| blob).collect(),
        };
        self.0.into_iter().map(offer).collect()
    }

    pub(super) fn encode(&self, key: &str) -> Vec<u8> {
        let rest = postcard::to_extend(self, key.as_bytes().to_vec());
        let rest = rest.expect("an entry holds only strings, numbers and bytes");
        [Digest::of(&rest).hash.into_bytes(), rest].concat()
    }

    pub(super) fn decode(key: &str, bytes: &[u8]) -> Result<Self, Error> {
        const FOREIGN: Error = Error::Invalid("a result that belongs to other work");
        let (_, rest) = (bytes.split_at_checked(HASH_LENGTH))
            .filter(|(hash, rest)| Digest::of(rest).hash.as_bytes() == *hash)
            .ok_or(Error::Invalid("bytes that do not match their digest"))?;
        let values = rest.strip_prefix(key.as_bytes()).ok_or(FOREIGN)?;
        let entry: Self = postcard::from_bytes(values).map_err(|_| FOREIGN)?;
        for (_, digest) in entry.blobs() {
            Digest::received(Some(digest.to_wire()))?;
        }
        Ok(entry)
    }
}
