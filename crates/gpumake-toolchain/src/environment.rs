//! What toolchain discovery works with: environment variables, and a cache for its probes. Every
//! variable is read through here, so that a build script can tell Cargo which ones to watch.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use gpumake_engine::{Cache, Engine};

use crate::text::{self, NotText};

/// What replaces each variable of the same name without the ending, as with Autoconf.
const FOR_BUILD: [&str; 10] = [
    "AR_FOR_BUILD",
    "CC_FOR_BUILD",
    "CFLAGS_FOR_BUILD",
    "CMAKE_PREFIX_PATH_FOR_BUILD",
    "CPPFLAGS_FOR_BUILD",
    "CUDAHOSTCXX_FOR_BUILD",
    "CXX_FOR_BUILD",
    "CXXFLAGS_FOR_BUILD",
    "LDFLAGS_FOR_BUILD",
    "PKG_CONFIG_PATH_FOR_BUILD",
];

/// This process's variables, with a record of which ones were read.
#[derive(Default)]
pub struct Environment<'e> {
    pub(crate) cache: Option<&'e Cache>,
    overrides: BTreeMap<String, OsString>,
    read: Mutex<BTreeSet<String>>,
}

impl<'e> Environment<'e> {
    /// With an `engine`, each compiler is probed once and the result is kept in the engine's cache.
    pub fn new(engine: impl Into<Option<&'e Engine>>) -> Self {
        let enabled = engine.into().filter(|engine| !engine.config().disabled);
        enabled.map_or_else(Self::default, |engine| Self::with_cache(engine.cache()))
    }

    /// As [`Self::new`], for a caller that knows that caching is enabled.
    pub fn with_cache(cache: &'e Cache) -> Self {
        Self {
            cache: Some(cache),
            ..Self::default()
        }
    }

    /// Gives a variable another value. An empty value unsets it.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.overrides.insert(name.to_owned(), value.into());
        self
    }

    /// The environment of the programs that a cross build runs itself. The variables that choose
    /// compilers, flags and libraries are the target's, so `NAME_FOR_BUILD` replaces each.
    #[must_use]
    pub fn for_build_machine(self) -> Self {
        FOR_BUILD.iter().fold(self, |environment, name| {
            let value = environment.get(name);
            environment.with(
                name.trim_end_matches("_FOR_BUILD"),
                value.unwrap_or_default(),
            )
        })
    }

    /// A variable's value. Scripts clear a variable by emptying it, so an empty one is unset.
    pub fn get(&self, name: &str) -> Option<OsString> {
        self.note(name);
        let value = self.overrides.get(name).cloned();
        value
            .or_else(|| std::env::var_os(name))
            .filter(|value| !value.is_empty())
    }

    /// A variable's value as text, for one that may name files.
    pub fn exact_text(&self, name: &str) -> Result<Option<String>, NotText> {
        let value = self.get(name);
        value.map(|value| text::require(name, value)).transpose()
    }

    /// A variable's value as text, with any bytes that are not UTF-8 replaced.
    pub fn text(&self, name: &str) -> Option<String> {
        Some(self.get(name)?.to_string_lossy().into_owned())
    }

    /// Records a variable that a library or a child process reads on gpumake's behalf.
    pub fn note(&self, name: &str) {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        read.insert(name.to_owned());
    }

    /// The names of all variables asked for so far, sorted.
    pub fn names_read(&self) -> Vec<String> {
        let read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        read.iter().cloned().collect()
    }

    /// The folders of `PATH`.
    pub(crate) fn search_path(&self) -> Vec<PathBuf> {
        std::env::split_paths(&self.get("PATH").unwrap_or_default()).collect()
    }

    /// The folder that holds the toolkits that gpumake has installed.
    pub(crate) fn toolkits_directory(&self) -> Option<PathBuf> {
        self.note("XDG_DATA_HOME");
        Some(dirs::data_local_dir()?.join("gpumake").join("toolkits"))
    }
}
