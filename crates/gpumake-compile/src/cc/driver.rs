//! A call of gcc or clang: its key, and its plan.

use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Job, Key, Moment, Observer, Staged};

use super::arguments::Arguments;
use super::steps;
use crate::driver::{Driver, source_fact, text_args};
use crate::formats::options_file::OptionsFiles;
use crate::headers::Installation;
use crate::pass_through::Stop;
use crate::plan::{Artifact, Plan};
use crate::{identity, scratch};

pub(crate) struct CcDriver {
    command: Command,
    arguments: Arguments,
    options_files: OptionsFiles,
}

impl CcDriver {
    pub(crate) fn read(command: &Command) -> Result<Self, Stop> {
        let mut options_files = OptionsFiles::new(&command.directory);
        let mut expanded = Vec::new();
        expand(text_args(command)?, &mut options_files, &mut expanded)?;
        Arguments::check_mode(&expanded)?;
        Ok(Self {
            command: command.clone(),
            arguments: Arguments::read(&expanded, &command.directory)?.run_by(&command.program),
            options_files,
        })
    }

    fn object(&self) -> PathBuf {
        let default =
            || Path::new(self.source().file_name().unwrap_or_default()).with_extension("o");
        self.arguments.output.clone().unwrap_or_else(default)
    }

    /// The user's depfile flags, with the target that the compiler would derive from the output.
    fn depfile_flags(&self) -> Vec<String> {
        let mut flags = self.arguments.depfile_flags.clone();
        let has_target =
            (flags.iter()).any(|flag| flag.starts_with("-MT") || flag.starts_with("-MQ"));
        if self.arguments.depfile_scope.is_some() && !has_target {
            flags.extend(["-MQ".to_owned(), self.object().display().to_string()]);
        }
        flags
    }

    fn installation(&self, job: &Job<'_>) -> Result<Installation, Stop> {
        Installation::of(job, &self.command, &self.arguments.setup_flags())
    }
}

impl Driver for CcDriver {
    fn source(&self) -> &Path {
        &self.arguments.source
    }

    fn outputs(&self) -> Vec<PathBuf> {
        let beside_object = || self.object().with_extension("d");
        let depfile = (self.arguments.depfile_scope)
            .map(|_| self.arguments.depfile.clone().unwrap_or_else(beside_object));
        [self.object()].into_iter().chain(depfile).collect()
    }

    fn key(&self, job: &Job<'_>) -> Result<Key, Stop> {
        let (command, cache) = (&self.command, job.engine().cache());
        let key = identity::host_facts(Key::new("cc call"), &command.program, command, cache)
            .arguments(&self.arguments.kept)
            .arguments(self.depfile_flags());
        let key = source_fact(key, job)?;
        Ok(match self.is_probed() {
            true => key.setting("processor", self.installation(job)?.processor.join(" ")),
            false => key,
        })
    }

    fn is_probed(&self) -> bool {
        self.arguments.setup_flags().is_native()
    }

    fn plan(&self, job: &Job<'_>) -> Result<Plan<'_>, Stop> {
        let (started, installation) = (Moment::after_all_writes(), self.installation(job)?);
        let scratch = scratch::for_command(&self.command)?;
        let [object, depfile] = ["object.o", "user.d"].map(|name| scratch.path().join(name));
        let source = self.command.without_args().args(&self.arguments.kept);
        let mut compile = source.clone().args(self.depfile_flags());
        let mut files = vec![object.clone()];
        if self.arguments.depfile_scope.is_some() {
            compile = compile.arg("-MF").arg(&depfile);
            files.push(depfile);
        }
        let compile = compile.arg("-o").arg(&object);
        let scratch = scratch.into();
        Ok(Plan {
            steps: steps::compile(compile, source, &Artifact::at(object)),
            outputs: Staged { scratch, files },
            warnings: String::new(),
            is_split: false,
            installation,
            started,
        })
    }

    fn observe(&self, _: &Job<'_>, observer: &mut Observer<'_>) -> Result<(), Stop> {
        self.options_files.observe(observer);
        Ok(())
    }
}

/// Adds `args` to `into`, with the contents of each `@file` in its place.
fn expand(args: Vec<String>, files: &mut OptionsFiles, into: &mut Vec<String>) -> Result<(), Stop> {
    for arg in args {
        match arg.strip_prefix('@') {
            Some(name) => files.expand(name, |files, args| expand(args, files, into))?,
            None => into.push(arg),
        }
    }
    Ok(())
}
