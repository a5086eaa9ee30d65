//! A call of gcc or clang: its key, and its plan.

use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Job, Key, Moment, Observer, Output, Staged};
use gpumake_toolchain::{Dialect, program};

use super::arguments::Arguments;
use super::options::{PREFIX_MAPS, Role};
use super::source_kind::SourceKind;
use super::steps::Compile;
use super::{colour, inputs};
use crate::driver::{Driver, source_digest, text_args};
use crate::formats::options_file::OptionsFiles;
use crate::headers::Installation;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Artifact, OwnMessages, Plan};
use crate::relocation::{Folders, Relocatable};
use crate::{identity, scratch};

pub(crate) struct CcDriver {
    command: Command,
    arguments: Arguments,
    options_files: OptionsFiles,
    wants_colour: bool,
}

impl CcDriver {
    /// Its messages are shown on a terminal if it `has_terminal`.
    pub(crate) fn read(command: &Command, has_terminal: bool) -> Result<Self, Stop> {
        let mut options_files = OptionsFiles::new(&command.directory);
        let mut expanded = Vec::new();
        expand(text_args(command)?, &mut options_files, &mut expanded)?;
        Arguments::check_mode(&expanded)?;
        let arguments = Arguments::read(&expanded, &command.directory)?.run_by(&command.program);
        let name = program::file_name(&command.program).to_ascii_lowercase();
        if cfg!(windows) && !name.contains("clang") {
            return Err(Reason::NotOnWindows.of(name));
        }
        Ok(Self {
            command: command.clone(),
            wants_colour: colour::is_wanted(&arguments, command, has_terminal),
            arguments,
            options_files,
        })
    }

    fn installation(&self, job: &Job<'_>) -> Result<Installation, Stop> {
        Installation::of(job, &self.command, &self.arguments.setup_flags())
    }

    /// The facts that hold no folder of the call's, and its depfile's target if that can be changed.
    fn common_facts(&self, key: Key, job: &Job<'_>) -> Result<(Key, Option<String>), Stop> {
        let (command, arguments, cache) = (&self.command, &self.arguments, job.engine().cache());
        let mut key = identity::host_program_facts(key, &command.program, command, cache);
        if self.is_probed() {
            key = self.installation(job)?.facts(key);
        }
        if arguments.depfile_path().is_none() {
            return Ok((key, None));
        }
        let (target, form) = arguments.depfile.facts(&arguments.output());
        Ok((key.setting("depfile's form", form), target))
    }

    fn is_header(&self) -> bool {
        matches!(self.arguments.kind, SourceKind::Header(_))
    }
}

impl Driver for CcDriver {
    fn source(&self) -> &Path {
        &self.arguments.source
    }

    fn outputs(&self) -> Vec<PathBuf> {
        self.arguments.outputs()
    }

    fn options_files(&self) -> &OptionsFiles {
        &self.options_files
    }

    fn key(&self, job: &Job<'_>) -> Result<Key, Stop> {
        let (key, target) = self.common_facts(Key::new("cc call"), job)?;
        let mut key = identity::folder_facts(key, &self.command)
            .arguments(self.arguments.kept())
            .file(job.subject(), source_digest(job)?);
        if let Some(target) = target {
            key = key.setting("depfile's target", target);
        }
        Ok(match self.arguments.is_compiled_in_place() {
            true => key.setting("output", self.arguments.output()),
            false => key,
        })
    }

    fn relocatable(&self, job: &Job<'_>) -> Result<Option<Relocatable>, Stop> {
        if self.arguments.option_with_files().is_some()
            || self.is_header()
            // Folders are compared by their spelling, of which Windows has many.
            || cfg!(windows)
            // It puts a hash of the path into names.
            || self.arguments.has("-funique-internal-linkage-names")
            || self.arguments.discards_output()
        {
            return Ok(None);
        }
        let (mut key, target) = self.common_facts(Key::new("cc call anywhere"), job)?;
        let mut folders = Folders::of(&self.command);
        for argument in &self.arguments.all {
            let (name, value) = (argument.name, &argument.value);
            match argument.role {
                None => key = key.file(folders.file(value), source_digest(job)?),
                Some(Role::Folder) => key = key.setting(name, folders.folder(value)),
                // gcc refuses clang's spelling of it.
                Some(Role::Colour) if !name.ends_with("color-diagnostics") => {}
                _ if PREFIX_MAPS.contains(&name) => key = key.setting(name, folders.map(value)),
                _ => key = key.arguments(&argument.typed),
            }
        }
        Ok(Some(Relocatable {
            key,
            folders,
            target,
        }))
    }

    fn is_probed(&self) -> bool {
        self.arguments.setup_flags().is_probed()
    }

    fn plan(&self, job: &Job<'_>) -> Result<Plan<'_>, Stop> {
        let (started, installation) = (Moment::after_all_writes(), self.installation(job)?);
        let (arguments, dialect) = (&self.arguments, installation.dialect);
        // clang refuses a precompiled header once the times that it has recorded are out of date.
        if self.is_header() && dialect == Dialect::Clang && !arguments.has("-fno-pch-timestamp") {
            return Err(Reason::SideFiles.of("a precompiled header without -fno-pch-timestamp"));
        }
        let scratch = scratch::for_command(&self.command)?;
        let staged = |number| scratch.path().join(format!("output-{number}.o"));
        let mut files = Vec::from_iter((0..arguments.compiled_files().len()).map(staged));
        let compile = Compile::new(
            &self.command,
            arguments.clone(),
            files.iter().map(Artifact::at).collect(),
        );
        let compile = match arguments.can_remove_colours() {
            true => compile.in_colour(),
            false => compile,
        };
        let depfile = arguments
            .depfile_path()
            .map(|_| scratch.path().join("user.d"));
        files.extend(depfile.clone());
        let options = |path: &Path| {
            arguments
                .depfile
                .options(path, &arguments.output(), dialect)
        };
        Ok(Plan {
            steps: vec![
                compile
                    .with_depfile(depfile.map(|it| (options(&it), it)))
                    .step(),
            ],
            preprocessed: vec![scratch.path().join(inputs::TEXT)],
            outputs: Staged {
                scratch: scratch.into(),
                files,
            },
            own_messages: OwnMessages::default(),
            is_split: false,
            installation,
            started,
        })
    }

    fn present(&self, output: &mut Output) {
        if !self.wants_colour && self.arguments.can_remove_colours() {
            output.stderr = colour::removed(&output.stderr);
        }
    }

    fn observe(&self, _: &Job<'_>, _: &mut Observer<'_>) -> Result<(), Stop> {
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
