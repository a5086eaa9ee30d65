//! What one step makes for another.

use std::any::{Any, type_name};
use std::collections::HashMap;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// A file of the kind `K` in the scratch folder, such as PTX or a cubin.
///
/// The step that makes it may also give it a value of the type `K`, such as the module id that it
/// holds. A few artifacts are only such a value, and their path is only a name.
pub(crate) struct Artifact<K> {
    path: PathBuf,
    kind: PhantomData<fn() -> K>,
}

impl<K> Artifact<K> {
    pub(crate) fn at(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            kind: PhantomData,
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn edge(&self) -> Edge {
        Edge {
            kind: type_name::<K>().rsplit("::").next().unwrap_or_default(),
            path: self.path.clone(),
        }
    }
}

impl<K> Clone for Artifact<K> {
    fn clone(&self) -> Self {
        Self::at(&self.path)
    }
}

/// An artifact of any kind, as a step declares it.
pub(crate) struct Edge {
    pub(crate) kind: &'static str,
    pub(crate) path: PathBuf,
}

/// The values of the artifacts that have been made so far.
#[derive(Default)]
pub(crate) struct Values(Mutex<HashMap<PathBuf, Arc<dyn Any + Send + Sync>>>);

impl Values {
    pub(crate) fn set<K: Any + Send + Sync>(&self, artifact: &Artifact<K>, value: K) {
        let mut values = self.0.lock().expect("no holder of this lock panics");
        values.insert(artifact.path.clone(), Arc::new(value));
    }

    /// The value of an artifact that the step needs. `None` if its maker had none to give.
    pub(crate) fn get<K: Any + Send + Sync>(&self, artifact: &Artifact<K>) -> Option<Arc<K>> {
        let values = self.0.lock().expect("no holder of this lock panics");
        values.get(&artifact.path)?.clone().downcast().ok()
    }
}
