//! What gpumake learns from the Python interpreter that modules are built for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gpumake_engine::{Cache, Command, Key, Reach};
use gpumake_toolchain::{Environment, Version, program};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::dependencies::with_stamp;
use crate::manifest::Mistake;

/// `-c` puts the current folder on the search path, where a project's files could hide a module.
const PRELUDE: &str = "import sys; sys.path[:] = filter(None, sys.path)\n";
const PROBE: &str = include_str!("probe.py");

/// The file that lets an interpreter import the modules in the folder that holds it.
pub(crate) const IMPORT_HOOK: (&str, &str) = ("sitecustomize.py", include_str!("import_hook.py"));

/// A Python interpreter in its environment.
#[derive(Debug, Deserialize)]
pub(crate) struct Interpreter {
    pub(crate) executable: PathBuf,
    version: (u32, u32),
    /// The end of the file name of a module for exactly this interpreter.
    suffix: String,
    /// The folders of its headers.
    pub(crate) includes: Vec<PathBuf>,
    pub(crate) is_free_threaded: bool,
    /// The end of the file name of a module for the stable ABI, if it can load one.
    stable_suffix: Option<String>,
    /// The folder of each binding library that is installed.
    pub(crate) packages: HashMap<String, PathBuf>,
}

/// How an installed PyTorch was built, which its extensions must match.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Torch {
    pub(crate) version: (u32, u32),
    /// The macros that choose the ABIs of the C++ library and of pybind11.
    pub(crate) defines: Vec<String>,
    /// The year of its C++ standard.
    pub(crate) standard: u32,
}

impl Interpreter {
    /// Asks the active interpreter. It is asked in every build, since a version manager's shim or
    /// an installed package may give another answer at any time.
    pub(crate) fn active(environment: &Environment<'_>, root: &Path) -> Result<Self, Mistake> {
        let program = program::python(environment).map_err(|name| {
            Mistake::of_machine(format!("cannot find the Python `{}`", name.display()))
                .hint("activate an environment, or name one in GPUMAKE_PYTHON")
        })?;
        ask(&Command::new(program, root), "interpreter")
    }

    pub(crate) fn version(&self) -> Version {
        Version::new(self.version.0, self.version.1)
    }

    /// The stable ABI that is `asked` for, if this interpreter can load modules for it. An older
    /// one gets modules for itself alone.
    pub(crate) fn stable_abi(&self, asked: Option<&Version>) -> Option<Version> {
        (asked.copied()).filter(|asked| self.stable_suffix.is_some() && *asked <= self.version())
    }

    /// The path of a module's file, from the folder that Python searches.
    pub(crate) fn module_file(&self, name: &str, stable_abi: Option<Version>) -> PathBuf {
        let suffix = stable_abi.and(self.stable_suffix.as_ref());
        (name.replace('.', "/") + suffix.unwrap_or(&self.suffix)).into()
    }

    /// Importing PyTorch takes seconds, so its answer is kept until it is installed again.
    pub(crate) fn torch(
        &self,
        folder: &Path,
        cache: &Cache,
        root: &Path,
    ) -> Result<Torch, Mistake> {
        let key = Key::new("torch").arguments([PROBE]);
        let key = with_stamp(key, &folder.join("lib/libc10.so"));
        if let Some(known) = cache.get(&key, Reach::Local) {
            return Ok(known);
        }
        ask(&Command::new(&self.executable, root), "torch").inspect(|torch| cache.set(&key, torch))
    }
}

fn ask<T: DeserializeOwned>(python: &Command, subject: &str) -> Result<T, Mistake> {
    let failure = |reason: &dyn std::fmt::Display| {
        let program = python.program.display();
        Mistake::of_machine(format!(
            "cannot ask {program} about its {subject}: {reason}"
        ))
    };
    let script = PRELUDE.to_owned() + PROBE;
    let output = python
        .clone()
        .args(["-c", &script, subject])
        .to_process()
        .output();
    let output = output.map_err(|error| failure(&error))?;
    // An environment's own start-up code may print before the probe does.
    let last_line = |bytes| {
        let text = String::from_utf8_lossy(bytes);
        text.lines().next_back().unwrap_or_default().to_owned()
    };
    if !output.status.success() {
        return Err(failure(&last_line(&output.stderr)));
    }
    serde_json::from_str(&last_line(&output.stdout)).map_err(|error| failure(&error))
}
