//! What gpumake must know of a compiler in order to cache it.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Digest, Job, Key, Observer, Output};

use crate::formats::options_file::OptionsFiles;
use crate::pass_through::{Reason, Stop};
use crate::plan::Plan;
use crate::relocation::call::Relocatable;

/// One call of one compiler, whose arguments have been understood.
///
/// A hit uses only the key, so reading the arguments and making the key start no program unless the
/// call [is probed](Self::is_probed). Any method can still have the call passed through.
pub(crate) trait Driver {
    /// The file that it compiles.
    fn source(&self) -> &Path;

    /// The files that it writes, the main output first.
    fn outputs(&self) -> Vec<PathBuf>;

    /// The options files that its arguments were read from.
    fn options_files(&self) -> &OptionsFiles;

    /// All that decides the result and can be known without compiling.
    fn key(&self, job: &Job<'_>) -> Result<Key, Stop>;

    /// The same without the call's folders, unless its result is sure to depend on them.
    fn relocatable(&self, _: &Job<'_>) -> Result<Option<Relocatable>, Stop> {
        Ok(None)
    }

    /// After the plan has run, whether `folder` is in the result where a search of the outputs
    /// would not find it.
    fn hides(&self, _folder: &Path) -> io::Result<bool> {
        Ok(false)
    }

    /// Changes the main `output` of the source at the real path `earlier` to that of this call, and
    /// says whether it could.
    fn relocate(&self, _output: &mut [u8], _earlier: &Path, _: &Job<'_>) -> bool {
        true
    }

    /// Whether the key holds what a wrapper or this machine answered, which no file shows.
    fn is_probed(&self) -> bool;

    /// The steps that make the outputs.
    fn plan(&self, job: &Job<'_>) -> Result<Plan<'_>, Stop>;

    /// Changes stored or new messages to what this caller expects.
    fn present(&self, _: &mut Output) {}

    /// Notes what the plan itself depended on, once its steps have run.
    fn observe(&self, job: &Job<'_>, observer: &mut Observer<'_>) -> Result<(), Stop>;
}

/// The contents of the job's source. They are in its key, so that each version has results of its own.
pub(crate) fn source_digest(job: &Job<'_>) -> Result<Digest, Stop> {
    let digest = job.engine().cache().digest(job.subject());
    digest.map_err(|_| Reason::SpecialInput.of(job.subject().display()))
}

/// A command's arguments as text, which every grammar of options needs.
pub(crate) fn text_args(command: &Command) -> Result<Vec<String>, Stop> {
    let text = |arg: &std::ffi::OsString| match arg.to_str() {
        Some(text) => Ok(text.to_owned()),
        None => Err(Reason::NotText.of(arg.display())),
    };
    command.args.iter().map(text).collect()
}
