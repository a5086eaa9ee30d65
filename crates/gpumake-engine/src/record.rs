//! Stored results: how one is kept, found, checked and restored.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::cache::encode;
use crate::journal::Outcome;
use crate::observation::WORTH_RESTAMPING;
use crate::sys::files::is_executable;
use crate::sys::paths::Bytes;
use crate::{ActionKey, Cache, Digest, Engine, Error, Key, Observations, Output, Reach, Result};
use crate::{Scratch, copy_atomically};

/// What some work gave, besides its output files.
#[derive(Clone, Debug)]
pub struct Product {
    /// Its status and messages.
    pub output: Output,
    /// What it read beyond the inputs in its key, or the reason that it must not be reused.
    pub observations: Result<Observations, String>,
    /// Whether the result is only right for outputs at these very paths.
    pub is_tied_to_outputs: bool,
    /// Where it left its outputs, unless their own paths are private to this process.
    pub staged: Option<Staged>,
}

/// Outputs in a scratch folder. They are stored from there and then copied to their paths, which
/// another process may be writing too.
#[derive(Clone, Debug)]
pub struct Staged {
    /// Keeps the files until they are stored.
    pub scratch: Arc<Scratch>,
    /// A path for each output. Work that fails may leave some of them missing.
    pub files: Vec<PathBuf>,
}

impl Staged {
    /// The main output goes last: a build tool takes it as the sign that all are there.
    fn deliver(&self, outputs: &[PathBuf]) -> io::Result<()> {
        let pairs = self.files.iter().zip(outputs).rev();
        (pairs.filter(|(file, _)| file.exists()))
            .try_for_each(|(file, output)| copy_atomically(file, output))
    }
}

impl Product {
    /// A product that is right wherever its outputs are put.
    pub fn new(output: Output, observations: Result<Observations, String>) -> Self {
        Self {
            output,
            observations,
            is_tied_to_outputs: false,
            staged: None,
        }
    }
}

/// The product of work that read nothing but the inputs in its key.
impl From<Output> for Product {
    fn from(output: Output) -> Self {
        Self::new(output, Ok(Observations::default()))
    }
}

/// A product, and where it came from.
#[derive(Clone, Debug)]
pub struct Finished {
    /// The product.
    pub product: Product,
    /// [`Outcome::Ran`], [`Outcome::Reused`] or [`Outcome::Downloaded`].
    pub outcome: Outcome,
    /// How long its programs ran when it was first made.
    pub work: Duration,
    /// The blob that holds its observations.
    pub(crate) observed: Option<Digest>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    /// Each output's contents, and whether it is executable.
    outputs: Vec<(Digest, bool)>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    observed: Option<Digest>,
    work: Duration,
    /// The only outputs that it is right for, if it is tied to some.
    tied_to: Option<Vec<Bytes>>,
}

impl Record {
    /// The record's observations, if they all hold now. After a fresh checkout or on another
    /// machine that takes reading every file, which the next hit under `key` is then spared.
    fn current(
        &mut self,
        cache: &Cache,
        key: ActionKey,
        outputs: &[PathBuf],
    ) -> Option<Observations> {
        let are_others = |tied: &Vec<Bytes>| tied.iter().map(|path| Path::new(&path.0)).ne(outputs);
        let mut observations = match self.observed {
            _ if self.tied_to.as_ref().is_some_and(are_others) => return None,
            Some(blob) => load_observations(cache, blob)?,
            None => Observations::default(),
        };
        if observations.renew(cache)? >= WORTH_RESTAMPING
            && let Some(blob) = store_observations(cache, &observations)
        {
            let outdated = self.clone();
            self.observed = Some(blob);
            cache.replace(key, &outdated, self);
        }
        Some(observations)
    }

    fn restore(
        mut self,
        cache: &Cache,
        key: ActionKey,
        outputs: &[PathBuf],
        outcome: Outcome,
    ) -> Option<Finished> {
        let observations = self.current(cache, key, outputs)?;
        if self.outputs.len() != outputs.len() {
            return None;
        }
        // The main output goes last: a build tool takes it as the sign that all are there.
        for (&(blob, executable), path) in self.outputs.iter().zip(outputs).rev() {
            cache.restore(blob, path, executable)?;
        }
        let output = Output {
            stdout: self.stdout,
            stderr: self.stderr,
            ..Output::default()
        };
        Some(Finished {
            product: Product::new(output, Ok(observations)),
            outcome,
            work: self.work,
            observed: self.observed,
        })
    }

    fn check(&self, made: &[PathBuf], outputs: &[PathBuf], fresh: &Output) -> Result<()> {
        for (((stored, _), file), output) in self.outputs.iter().zip(made).zip(outputs) {
            if !fresh.status.success() || Digest::of_file(file)? != *stored {
                let output = output.clone();
                return Err(Error::Mismatch { output });
            }
        }
        Ok(())
    }
}

pub(crate) fn load_observations(cache: &Cache, blob: Digest) -> Option<Observations> {
    postcard::from_bytes(&cache.read(blob)?).ok()
}

fn store_observations(cache: &Cache, observations: &Observations) -> Option<Digest> {
    cache.put(cache.tolerate(encode(observations))?.as_slice())
}

impl Engine {
    /// Restores `outputs` from a stored result of `key`, or has `produce` write them and stores
    /// that. `produce` also says how long its programs ran. Failures are never stored.
    pub(crate) fn memoize<E: From<Error>>(
        &self,
        key: &Key,
        outputs: &[PathBuf],
        produce: impl FnOnce() -> Result<(Product, Duration), E>,
    ) -> Result<Finished, E> {
        let (cache, digest) = (self.cache(), key.digest());
        let mut _only_maker = None;
        let mut expected = None;
        if self.config().verify {
            let current =
                |mut record: Record| record.current(cache, digest, outputs).map(|_| record);
            expected = cache.find(key, Reach::Shared, current);
        } else if !self.config().disabled {
            let restore =
                |outcome| move |record: Record| record.restore(cache, digest, outputs, outcome);
            let found = cache
                .find_local(digest, restore(Outcome::Reused))
                .or_else(|| {
                    _only_maker = cache.lock(digest);
                    (cache.find_local(digest, restore(Outcome::Reused)))
                        .or_else(|| cache.find_remote(digest, restore(Outcome::Downloaded)))
                });
            if let Some(finished) = found {
                return Ok(finished);
            }
        }

        let (mut product, work) = produce()?;
        let staged = product.staged.take();
        let made = staged.as_ref().map_or(outputs, |staged| &staged.files);
        let mut finished = Finished {
            product,
            outcome: Outcome::Ran,
            work,
            observed: None,
        };
        // A product that cannot be relied on, such as one made during an edit, proves nothing.
        if let (Some(record), Ok(_)) = (expected, &finished.product.observations) {
            record.check(made, outputs, &finished.product.output)?;
        }
        if finished.product.output.status.success() && !self.config().disabled {
            keep(cache, key, made, outputs, &mut finished);
        }
        if let Some(staged) = staged {
            staged.deliver(outputs).map_err(Error::from)?;
        }
        Ok(finished)
    }
}

/// Stores the files that were `made` for `outputs`.
fn keep(
    cache: &Cache,
    key: &Key,
    made: &[PathBuf],
    outputs: &[PathBuf],
    finished: &mut Finished,
) -> Option<()> {
    let observations = finished.product.observations.as_ref().ok()?;
    if !observations.is_empty() {
        finished.observed = Some(store_observations(cache, observations)?);
    }
    let store = |path: &PathBuf| {
        let executable = is_executable(&path.metadata().ok()?);
        Some((cache.put_file(path)?, executable))
    };
    let record = Record {
        outputs: made.iter().map(store).collect::<Option<_>>()?,
        stdout: finished.product.output.stdout.clone(),
        stderr: finished.product.output.stderr.clone(),
        observed: finished.observed,
        work: finished.work,
        tied_to: (finished.product.is_tied_to_outputs)
            .then(|| outputs.iter().map(|path| Bytes(path.into())).collect()),
    };
    let contents = record.outputs.iter().map(|(blob, _)| *blob);
    let blobs: Vec<_> = contents.chain(record.observed).collect();
    cache.add(key, Reach::Shared, &record, &blobs);
    Some(())
}
