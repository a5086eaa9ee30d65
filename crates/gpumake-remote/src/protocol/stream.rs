//! The ByteStream service, for blobs too large for a batch. A broken transfer resumes.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient as Client;
use bazel_remote_apis::google::bytestream::{QueryWriteStatusRequest, ReadRequest, WriteRequest};
use uuid::Uuid;

use super::blob::{Blob, Digest, Hasher};
use super::connection::Connection;
use crate::error::Error;

const CHUNK: u64 = 128 * 1024;
/// What may still sit in buffers, here and in the network, once the last chunk is handed over.
const IN_FLIGHT: u64 = 2 << 20;

impl Connection {
    pub(super) fn read_stream(
        &self,
        digest: &Digest,
        destination: impl Write,
    ) -> Result<(), Error> {
        let started = Instant::now();
        let mut received = Hasher::new(destination);
        self.backoff().retry(|| {
            let request = ReadRequest {
                resource_name: self.resource(&format!("blobs/{digest}")),
                read_offset: received.size.cast_signed(),
                read_limit: 0,
            };
            let mut stream = self
                .await_transfer(0, Client::new(self.transport.clone()).read(request))?
                .into_inner();
            // Servers send messages of a megabyte or more.
            while let Some(message) =
                self.await_transfer(digest.size.min(IN_FLIGHT), stream.message())?
            {
                received.write_all(&message.data)?;
                if received.size > digest.size {
                    return Err(Error::Invalid("more bytes than a file has"));
                }
                if started.elapsed() > self.settings.transfer_timeout(received.size + IN_FLIGHT) {
                    return Err(Error::TooSlow);
                }
            }
            Ok(())
        })?;
        digest.verify(&received.digest())
    }

    pub(super) fn write_stream(&self, blob: &Blob) -> Result<(), Error> {
        let size = blob.digest.size;
        let mut name = None;
        self.backoff().retry(|| {
            let (resource, offset) = match name.take().and_then(|name| self.resume(name, size)) {
                Some(resumed) => resumed,
                None => {
                    let path = format!("uploads/{}/blobs/{}", Uuid::new_v4(), blob.digest);
                    (self.resource(&path), 0)
                }
            };
            self.write_from(blob, name.insert(resource), offset)
        })
    }

    /// The upload called `name` and its committed size, if the server can resume it.
    fn resume(&self, name: String, size: u64) -> Option<(String, u64)> {
        let request = QueryWriteStatusRequest {
            resource_name: name.clone(),
        };
        let status = self
            .await_transfer(
                0,
                Client::new(self.transport.clone()).query_write_status(request),
            )
            .ok()?;
        let committed = u64::try_from(status.get_ref().committed_size).ok()?;
        (1..size).contains(&committed).then_some((name, committed))
    }

    fn write_from(&self, blob: &Blob, name: &str, offset: u64) -> Result<(), Error> {
        let started = Instant::now();
        let progress = Arc::new(Mutex::new(Progress {
            offset,
            moved: started,
            error: None,
        }));
        let chunks = chunks(blob.clone(), name.to_owned(), progress.clone());
        let mut client = Client::new(self.transport.clone());
        let mut call = std::pin::pin!(client.write(tokio_stream::iter(chunks)));
        loop {
            let response = self.block_on_for(self.settings.timeout, &mut call);
            let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(error) = progress.error.take() {
                return Err(error.into());
            }
            match response.transpose()? {
                // The server may answer early, if another client has just sent the same blob.
                Some(done) if done.get_ref().committed_size.cast_unsigned() == blob.digest.size => {
                    return Ok(());
                }
                Some(_) => return Err(Error::Invalid("a receipt for only a part of a file")),
                None => self.check_progress(progress.offset - offset, started, progress.moved)?,
            }
        }
    }

    /// Fails if an upload has stalled, however fast it was before, or if it is too slow overall.
    fn check_progress(&self, sent: u64, started: Instant, moved: Instant) -> Result<(), Error> {
        let longest_stop = self.settings.transfer_timeout(sent.min(IN_FLIGHT));
        if moved.elapsed() > longest_stop {
            Err(Error::TimedOut(longest_stop))
        } else if started.elapsed() > self.settings.transfer_timeout(sent) {
            Err(Error::TooSlow)
        } else {
            Ok(())
        }
    }

    fn resource(&self, path: &str) -> String {
        match self.settings.instance.as_str() {
            "" => path.to_owned(),
            instance => format!("{instance}/{path}"),
        }
    }
}

/// How far the transport has read a blob, which it does on a thread of its own.
struct Progress {
    offset: u64,
    /// When `offset` last grew.
    moved: Instant,
    error: Option<io::Error>,
}

fn chunks(
    blob: Blob,
    name: String,
    progress: Arc<Mutex<Progress>>,
) -> impl Iterator<Item = WriteRequest> {
    let size = blob.digest.size;
    std::iter::from_fn(move || {
        let mut progress = progress
            .lock()
            .ok()
            .filter(|progress| progress.offset < size)?;
        let start = progress.offset;
        let data = blob
            .read(start, CHUNK)
            .map_err(|error| progress.error = Some(error))
            .ok()?;
        progress.offset += data.len() as u64;
        progress.moved = Instant::now();
        Some(WriteRequest {
            resource_name: name.clone(),
            write_offset: start.cast_signed(),
            finish_write: progress.offset == size,
            data,
        })
    })
}
