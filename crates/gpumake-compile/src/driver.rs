//! What gpumake must know of a compiler in order to cache it.

use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Job, Key, Observer};

use crate::pass_through::{Reason, Stop};
use crate::plan::Plan;

/// One call of one compiler, whose arguments have been understood.
///
/// A hit uses only the key, so reading the arguments and making the key start no program unless the
/// call [is probed](Self::is_probed). Any method can still have the call passed through.
pub(crate) trait Driver {
    /// The file that it compiles.
    fn source(&self) -> &Path;

    /// The files that it writes, the main output first.
    fn outputs(&self) -> Vec<PathBuf>;

    /// All that decides the result and can be known without compiling.
    fn key(&self, job: &Job<'_>) -> Result<Key, Stop>;

    /// Whether the key holds what a wrapper or this machine answered, which no file shows.
    fn is_probed(&self) -> bool;

    /// The steps that make the outputs.
    fn plan(&self, job: &Job<'_>) -> Result<Plan<'_>, Stop>;

    /// Notes what the plan itself depended on, once its steps have run.
    fn observe(&self, job: &Job<'_>, observer: &mut Observer<'_>) -> Result<(), Stop>;
}

/// Adds the contents of the job's source, so that each version of it has results of its own.
pub(crate) fn source_fact(key: Key, job: &Job<'_>) -> Result<Key, Stop> {
    let source = job.subject();
    let digest = job.engine().cache().digest(source);
    let digest = digest.map_err(|_| Reason::SpecialInput.of(source.display()))?;
    Ok(key.file(source, digest))
}

/// A command's arguments as text, which every grammar of options needs.
pub(crate) fn text_args(command: &Command) -> Result<Vec<String>, Stop> {
    let text = |arg: &std::ffi::OsString| match arg.to_str() {
        Some(text) => Ok(text.to_owned()),
        None => Err(Reason::NotText.of(arg.display())),
    };
    command.args.iter().map(text).collect()
}
