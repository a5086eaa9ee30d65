//! The ordinary cache hit: the key is the same, and every observation still holds.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::observation::WORTH_RESTAMPING;
use crate::reuse::{Description, Validator};
use crate::sys::encoded::Bytes;
use crate::{Digest, Engine, Key, Lock, Observations, Output, Product, Reach, Result};

/// Validates the results of one key.
pub(crate) struct ExactMatch<'a> {
    engine: &'a Engine,
    key: &'a Key,
    outputs: &'a [PathBuf],
    /// The look-ups to come, the last first.
    reaches: Vec<Reach>,
    /// Held until the result is stored, so that others with this key wait and then find it.
    _lock: Option<Lock>,
    /// Whether a result that has messages may be stored.
    pub(crate) stores_messages: bool,
    /// The blob of the observations of the result that was found or stored.
    pub(crate) observed: Option<Digest>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    observed: Option<Digest>,
    /// The only outputs that the result is right for, if it is tied to some.
    tied_to: Option<Vec<Bytes>>,
}

impl<'a> ExactMatch<'a> {
    pub(crate) fn new(engine: &'a Engine, key: &'a Key, outputs: &'a [PathBuf]) -> Self {
        Self {
            engine,
            key,
            outputs,
            reaches: vec![Reach::Shared, Reach::Local],
            _lock: None,
            stores_messages: true,
            observed: None,
        }
    }
}

impl Validator for ExactMatch<'_> {
    type Evidence = Evidence;
    const HAS_EXACT_MESSAGES: bool = false;

    /// A local hit takes no lock. The second look-up, under the lock, finds what its last holder made.
    fn next_key(&mut self) -> Result<Option<(Key, Reach)>> {
        let reach = self.reaches.pop();
        if reach == Some(Reach::Shared) && !self.engine.config().verify {
            self._lock = self.engine.cache().lock(self.key.digest());
        }
        Ok(reach.map(|reach| (self.key.clone(), reach)))
    }

    fn validate(&mut self, evidence: &mut Evidence) -> Option<Product> {
        let cache = self.engine.cache();
        let are_others =
            |tied: &Vec<Bytes>| tied.iter().map(|it| Path::new(&it.0)).ne(self.outputs);
        let mut observations = match evidence.observed {
            _ if evidence.tied_to.as_ref().is_some_and(are_others) => return None,
            Some(blob) => Observations::load(cache, blob)?,
            None => Observations::default(),
        };
        // After a fresh checkout every file has to be read, which the next hit is then spared.
        if observations.renew(cache)? >= WORTH_RESTAMPING {
            evidence.observed = observations.store(cache).or(evidence.observed);
        }
        self.observed = evidence.observed;
        let output = Output {
            stdout: evidence.stdout.clone(),
            stderr: evidence.stderr.clone(),
            ..Output::default()
        };
        Some(Product::new(output, Ok(observations)))
    }

    fn describe(&mut self, product: &Product) -> Result<Option<Description<Evidence>>> {
        self.observed = None;
        let observations = match &product.observations {
            Ok(observations) if self.stores_messages || product.output.stderr.is_empty() => {
                observations
            }
            _ => return Ok(None),
        };
        if !observations.is_empty() {
            let Some(blob) = observations.store(self.engine.cache()) else {
                return Ok(None);
            };
            self.observed = Some(blob);
        }
        let paths = self.outputs.iter().map(|path| Bytes(path.into()));
        Ok(Some(Description {
            key: self.key.clone(),
            evidence: Evidence {
                stdout: product.output.stdout.clone(),
                stderr: product.output.stderr.clone(),
                observed: self.observed,
                tied_to: product.is_tied_to_outputs.then(|| paths.collect()),
            },
            blobs: Vec::from_iter(self.observed),
        }))
    }
}
