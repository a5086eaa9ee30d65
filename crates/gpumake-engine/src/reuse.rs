//! Looks a result up, restores or verifies it, and stores a new one. All reuse goes through here.
//!
//! A key holds several results, each with *evidence*: what must still be true for it to be right.
//! A [`Validator`] names the keys and judges the evidence. For [`ExactMatch`](crate::exact_match)
//! the evidence is the files that were read; for a compiler's cut-off it is a fingerprint.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::journal::Outcome;
use crate::sys::files::is_executable;
use crate::{Cache, Digest, Engine, Error, Key, Output, Product, Reach, Result};

/// One way of knowing that a stored result is still right.
pub trait Validator {
    /// What is stored beside a result's outputs.
    type Evidence: Serialize + DeserializeOwned + Clone + PartialEq;

    /// Whether a new run gives the very messages of a valid result. A tool's own may hold times.
    const HAS_EXACT_MESSAGES: bool = true;

    /// The next key to look under. It is asked for only when the last one had no valid result, so
    /// it may be costly to work out.
    fn next_key(&mut self) -> Result<Option<(Key, Reach)>>;

    /// The product of the result that has this evidence, if that result is right here and now.
    /// Evidence that is changed is stored again.
    fn validate(&mut self, evidence: &mut Self::Evidence) -> Option<Product>;

    /// The blob to use for an `output` of the result that has just been found valid.
    fn adapt(&mut self, output: Digest) -> Option<Digest> {
        Some(output)
    }

    /// How to store the work that has just succeeded, if it may be reused.
    fn describe(&mut self, product: &Product) -> Result<Option<Description<Self::Evidence>>>;
}

/// The key and evidence of a new result.
pub struct Description<E> {
    /// Where it is stored.
    pub key: Key,
    /// What a later validation needs.
    pub evidence: E,
    /// The blobs that the evidence names.
    pub blobs: Vec<Digest>,
}

/// A product, and where it came from.
pub(crate) struct Finished {
    pub(crate) product: Product,
    /// If a stored result was valid: where it was, and how long its programs once ran. Under
    /// `GPUMAKE_VERIFY` they have run again all the same.
    pub(crate) found: Option<(Outcome, Duration)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Record<E> {
    /// Each output's contents, and whether it is executable. A compiler may leave a side file unwritten.
    outputs: Vec<Option<(Digest, bool)>>,
    work: Duration,
    evidence: E,
}

/// A record that has been validated.
struct Found {
    finished: Finished,
    contents: Vec<Option<Digest>>,
}

impl Engine {
    /// Restores `outputs` from a result that `validator` accepts, or has `produce` write them and
    /// stores that. `produce` also says how long its programs ran. Failures are never stored.
    pub(crate) fn reuse<V: Validator, E: From<Error>>(
        &self,
        validator: &mut V,
        outputs: &[PathBuf],
        produce: impl FnOnce() -> Result<(Product, Duration), E>,
    ) -> Result<Finished, E> {
        let mut finished = self.reuse_staged(validator, (outputs, outputs), produce)?;
        if let Some(staged) = finished.product.staged.take() {
            staged.deliver(outputs).map_err(Error::from)?;
        }
        Ok(finished)
    }

    /// As [`Self::reuse`], but outputs that `produce` has staged stay where they are. An error
    /// calls the `outputs` by their `names`.
    pub(crate) fn reuse_staged<V: Validator, E: From<Error>>(
        &self,
        validator: &mut V,
        (outputs, names): (&[PathBuf], &[PathBuf]),
        produce: impl FnOnce() -> Result<(Product, Duration), E>,
    ) -> Result<Finished, E> {
        let is_enabled = !self.config().disabled;
        let found = match is_enabled.then(|| self.look_up(validator, outputs)) {
            Some(Ok(Some(found))) if !self.config().verify => return Ok(found.finished),
            looked_up => looked_up.transpose()?.flatten(),
        };

        let (product, work) = produce()?;
        let made = (product.staged.as_ref()).map_or(outputs, |staged| &staged.files);
        // A product that cannot be relied on, such as one made during an edit, proves nothing.
        let found = found.filter(|_| product.observations.is_ok());
        if let Some(Found { finished, contents }) = &found {
            let messages = V::HAS_EXACT_MESSAGES.then_some(&finished.product.output);
            compare((contents, messages), (made, &product.output), names)?;
        } else if is_enabled
            && product.output.status.success()
            && let Some(description) = validator.describe(&product)?
        {
            // Only a whole call has side files, and those follow its main output.
            let required = if product.staged.is_some() {
                1
            } else {
                made.len()
            };
            store(self.cache(), description, (made, required), work);
        }
        let found = found.and_then(|found| found.finished.found);
        Ok(Finished { product, found })
    }

    /// Vouches for `outputs` and `messages` that were derived without running their program. Under
    /// `GPUMAKE_VERIFY`, `run` runs it and must give the same.
    pub fn verify(
        &self,
        outputs: &[PathBuf],
        messages: &Output,
        run: impl FnOnce() -> Result<Output>,
    ) -> Result<()> {
        if !self.config().verify {
            return Ok(());
        }
        let contents: Result<Vec<_>, _> = outputs
            .iter()
            .map(|it| Digest::of_file(it).map(Some))
            .collect();
        compare((&contents?, Some(messages)), (outputs, &run()?), outputs)
    }

    /// The first valid result, with its outputs restored unless it is only to be verified.
    fn look_up<V: Validator>(
        &self,
        validator: &mut V,
        outputs: &[PathBuf],
    ) -> Result<Option<Found>> {
        let cache = self.cache();
        while let Some((key, reach)) = validator.next_key()? {
            let key = key.digest();
            let mut accept = |stored: Record<V::Evidence>, outcome| {
                let mut record =
                    Some(stored.clone()).filter(|it| it.outputs.len() == outputs.len())?;
                let product = validator.validate(&mut record.evidence)?;
                if record != stored {
                    cache.replace(key, &stored, &record);
                }
                for (blob, _) in record.outputs.iter_mut().flatten() {
                    *blob = validator.adapt(*blob)?;
                }
                // The main output goes last: a build tool takes it as the sign that all are there.
                let files = record.outputs.iter().zip(outputs).rev();
                let files = files.filter_map(|(output, path)| Some(((*output)?, path)));
                for ((blob, executable), path) in files.filter(|_| !self.config().verify) {
                    cache.restore(blob, path, executable)?;
                }
                let found = Some((outcome, record.work));
                Some(Found {
                    finished: Finished { product, found },
                    contents: record.outputs.iter().map(|it| it.unzip().0).collect(),
                })
            };
            let mut found = cache.find_local(key, |record| accept(record, Outcome::Reused));
            if found.is_none() && reach == Reach::Shared {
                found = cache.find_remote(key, |record| accept(record, Outcome::Downloaded));
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}

/// Fails unless a fresh run, which wrote the files `made` for `outputs`, gave what was expected.
fn compare(
    (contents, messages): (&[Option<Digest>], Option<&Output>),
    (made, fresh): (&[PathBuf], &Output),
    outputs: &[PathBuf],
) -> Result<()> {
    let ended_alike = fresh.status.success() && messages.is_none_or(|expected| expected == fresh);
    for ((expected, file), output) in contents.iter().zip(made).zip(outputs) {
        if !ended_alike || Digest::of_file(file).ok() != *expected {
            let output = output.clone();
            return Err(Error::Mismatch { output });
        }
    }
    Ok(())
}

fn store<E: Serialize>(
    cache: &Cache,
    description: Description<E>,
    (files, required): (&[PathBuf], usize),
    work: Duration,
) -> Option<()> {
    let put = |path: &PathBuf| Some((cache.put_file(path)?, is_executable(&path.metadata().ok()?)));
    let put = |(at, path): (usize, &PathBuf)| match at < required || path.exists() {
        true => put(path).map(Some),
        false => Some(None),
    };
    let record = Record {
        outputs: files.iter().enumerate().map(put).collect::<Option<_>>()?,
        work,
        evidence: description.evidence,
    };
    let contents = record.outputs.iter().flatten().map(|(blob, _)| *blob);
    let blobs = Vec::from_iter(contents.chain(description.blobs));
    cache.add(&description.key, Reach::Shared, &record, &blobs);
    Some(())
}
