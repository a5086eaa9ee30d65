//! The content-addressable storage: small blobs travel in batches, large ones as streams.

use std::collections::HashSet;
use std::io::Write;

use super::blob::{Blob, DIGEST_FUNCTION, Digest};
use super::connection::Connection;
use super::retry::check;
use super::wire::content_addressable_storage_client::ContentAddressableStorageClient as Client;
use super::wire::{self, batch_update_blobs_request};
use crate::error::Error;

/// A bound on the bytes that a blob's digest and framing add to a message.
const OVERHEAD: u64 = 128;

impl Connection {
    /// Those of `blobs` that the server lacks, once each.
    pub(crate) fn missing<'a>(
        &self,
        blobs: impl IntoIterator<Item = &'a Blob>,
    ) -> Result<Vec<&'a Blob>, Error> {
        // Every server has the empty blob.
        let mut seen = HashSet::new();
        let wanted = |blob: &&'a Blob| blob.digest.size > 0 && seen.insert(&blob.digest);
        let mut blobs: Vec<_> = blobs.into_iter().filter(wanted).collect();
        let mut missing = HashSet::new();
        for batch in batches(&blobs, self.capabilities()?.largest_batch, |_| 0) {
            let response = self.call(async |transport| {
                let request = wire::FindMissingBlobsRequest {
                    digest_function: DIGEST_FUNCTION,
                    instance_name: self.instance(),
                    blob_digests: batch.iter().map(|blob| blob.digest.to_wire()).collect(),
                };
                Client::new(transport).find_missing_blobs(request).await
            })?;
            for digest in response.missing_blob_digests {
                missing.insert(Digest::received(Some(digest))?);
            }
        }
        blobs.retain(|blob| missing.contains(&blob.digest));
        Ok(blobs)
    }

    /// Sends those of `blobs` that the server lacks.
    pub(crate) fn upload<'a>(
        &self,
        blobs: impl IntoIterator<Item = &'a Blob>,
    ) -> Result<(), Error> {
        self.send(self.missing(blobs)?)
    }

    /// Sends `blobs`, whether or not the server claims to have them.
    pub(super) fn send(&self, blobs: Vec<&Blob>) -> Result<(), Error> {
        let limits = self.capabilities()?;
        let size = |blob: &&Blob| blob.digest.size;
        if blobs.iter().any(|blob| size(blob) > limits.largest_blob) {
            return Err(Error::TooLarge);
        }
        let (small, large): (Vec<_>, Vec<_>) = blobs
            .into_iter()
            .partition(|blob| size(blob) + OVERHEAD <= limits.largest_batch);
        for batch in batches(&small, limits.largest_batch, size) {
            self.send_batch(batch)?;
        }
        large
            .into_iter()
            .try_for_each(|blob| self.write_stream(blob))
    }

    /// Writes each blob to its destination. After an error, the destinations are incomplete.
    pub(crate) fn download<W: Write>(&self, wanted: &mut [(&Digest, W)]) -> Result<(), Error> {
        let largest_batch = self.capabilities()?.largest_batch;
        let mut small = Vec::new();
        for (index, (digest, destination)) in wanted.iter_mut().enumerate() {
            if digest.size == 0 {
                digest.verify(&Digest::of(&[]))?;
            } else if digest.size + OVERHEAD <= largest_batch {
                small.push((index, *digest));
            } else {
                self.read_stream(digest, destination)?;
            }
        }
        for batch in batches(&small, largest_batch, |(_, digest)| digest.size) {
            let digests: Vec<_> = batch.iter().map(|(_, digest)| *digest).collect();
            for ((index, _), bytes) in batch.iter().zip(self.read_batch(&digests)?) {
                wanted[*index].1.write_all(&bytes)?;
            }
        }
        Ok(())
    }

    fn send_batch(&self, batch: &[&Blob]) -> Result<(), Error> {
        let mut request = wire::BatchUpdateBlobsRequest {
            digest_function: DIGEST_FUNCTION,
            instance_name: self.instance(),
            ..Default::default()
        };
        for blob in batch {
            request.requests.push(batch_update_blobs_request::Request {
                digest: Some(blob.digest.to_wire()),
                data: blob.read(0, u64::MAX)?,
                ..Default::default()
            });
        }
        let bytes = batch.iter().map(|blob| blob.digest.size).sum();
        self.backoff().retry(|| {
            let client = &mut Client::new(self.transport.clone());
            let response =
                self.await_transfer(bytes, client.batch_update_blobs(request.clone()))?;
            response
                .into_inner()
                .responses
                .into_iter()
                .try_for_each(|each| check(each.status))
        })
    }

    /// The blobs' contents, in the order of `digests`; a server may answer in any order.
    fn read_batch(&self, digests: &[&Digest]) -> Result<Vec<Vec<u8>>, Error> {
        let request = wire::BatchReadBlobsRequest {
            digest_function: DIGEST_FUNCTION,
            instance_name: self.instance(),
            digests: digests.iter().map(|digest| digest.to_wire()).collect(),
            ..Default::default()
        };
        let bytes = digests.iter().map(|digest| digest.size).sum();
        self.backoff().retry(|| {
            let client = &mut Client::new(self.transport.clone());
            let response = self.await_transfer(bytes, client.batch_read_blobs(request.clone()))?;
            let responses = response.into_inner().responses;
            let contents = digests.iter().map(|digest| {
                let wanted = Some(digest.to_wire());
                let found = responses.iter().find(|each| each.digest == wanted);
                let found = found.ok_or(Error::Invalid("a batch that lacks a file"))?;
                check(found.status.clone())?;
                digest.verify(&Digest::of(&found.data))?;
                Ok(found.data.clone())
            });
            contents.collect()
        })
    }
}

/// Splits `items` into runs whose sizes, with their overhead, stay within `limit`.
fn batches<T>(mut items: &[T], limit: u64, size: impl Fn(&T) -> u64) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let totals = items.iter().scan(0, |total, item| {
            *total += size(item) + OVERHEAD;
            Some(*total)
        });
        let count = totals.take_while(|&total| total <= limit).count();
        items.split_off(..count.max(1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_keep_the_limit_and_lose_nothing() {
        let limit = 100 + 2 * OVERHEAD;
        let found: Vec<_> = batches(&[60, 40, 41, 60, 900, 1], limit, |&size| size).collect();
        assert_eq!(found, [&[60, 40][..], &[41], &[60], &[900], &[1]]);
    }
}
