//! A call of gcc or clang on C or C++: its key, and its plan.

use std::path::{Path, PathBuf};

use gpumake_engine::{Job, Key, Moment, Observer, Output, Staged};
use gpumake_toolchain::Dialect;

use super::call::Call;
use super::named_files;
use super::options::{PREFIX_MAPS, Role};
use super::source_kind::SourceKind;
use super::steps::Compile;
use super::{inputs, settings};
use crate::driver::{Driver, source_digest};
use crate::formats::options_file::OptionsFiles;
use crate::headers::Installation;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Artifact, OwnMessages, Plan};
use crate::relocation::call::Relocatable;
use crate::relocation::folders::Folders;
use crate::{identity, scratch};

pub(crate) struct CcDriver(pub(crate) Call);

impl CcDriver {
    fn installation(&self, job: &Job<'_>) -> Result<Installation, Stop> {
        settings::installation(job, &self.0.command, &self.0.arguments)
    }

    /// The facts that hold no folder of the call's, and its depfile's target if that can be changed.
    fn common_facts(&self, key: Key, job: &Job<'_>) -> Result<(Key, Option<String>), Stop> {
        let (command, arguments, cache) =
            (&self.0.command, &self.0.arguments, job.engine().cache());
        let mut key = identity::host_program_facts(key, &command.program, command, cache);
        if self.is_probed() {
            key = self.installation(job)?.facts(key);
        }
        if arguments.depfile_path().is_none() {
            return Ok((key, None));
        }
        let (target, form) = arguments.depfile.facts(&arguments.default_target());
        Ok((key.setting("depfile's form", form), target))
    }

    fn is_header(&self) -> bool {
        matches!(self.0.arguments.kind, SourceKind::Header(_))
    }
}

impl Driver for CcDriver {
    fn source(&self) -> &Path {
        &self.0.arguments.source
    }

    fn outputs(&self) -> Vec<PathBuf> {
        self.0.arguments.outputs()
    }

    fn options_files(&self) -> &OptionsFiles {
        &self.0.options_files
    }

    fn key(&self, job: &Job<'_>) -> Result<Key, Stop> {
        if named_files::has_old_counts(&self.0.arguments, &self.0.command.directory) {
            return Err(Reason::SideFiles.of("coverage, with the .gcda file of an earlier run"));
        }
        let (key, target) = self.common_facts(Key::new("cc call"), job)?;
        let mut key = identity::folder_facts(key, &self.0.command)
            .arguments(self.0.arguments.kept())
            .file(job.subject(), source_digest(job)?);
        if let Some(target) = target {
            key = key.setting("depfile's target", target);
        }
        Ok(match self.0.arguments.is_compiled_in_place() {
            true => key.setting("output", self.0.arguments.output()),
            false => key,
        })
    }

    fn relocatable(&self, job: &Job<'_>) -> Result<Option<Relocatable>, Stop> {
        if self.0.arguments.option_with_files().is_some()
            || self.is_header()
            // Folders are compared by their spelling, of which Windows has many.
            || cfg!(windows)
            || self.0.arguments.discards_output()
        {
            return Ok(None);
        }
        let (mut key, target) = self.common_facts(Key::new("cc call anywhere"), job)?;
        let mut folders = Folders::of(&self.0.command);
        for argument in &self.0.arguments.all {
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
        self.0.arguments.setup_flags().is_probed()
    }

    fn plan(&self, job: &Job<'_>) -> Result<Plan<'_>, Stop> {
        let (started, installation) = (Moment::after_all_writes(), self.installation(job)?);
        let (arguments, dialect) = (&self.0.arguments, installation.dialect);
        // clang refuses a precompiled header once the times that it has recorded are out of date.
        if self.is_header() && dialect == Dialect::Clang && !arguments.has("-fno-pch-timestamp") {
            return Err(Reason::SideFiles.of("a precompiled header without -fno-pch-timestamp"));
        }
        let scratch = scratch::for_command(&self.0.command)?;
        let staged = |number| scratch.path().join(format!("output-{number}.o"));
        let mut files = Vec::from_iter((0..arguments.compiled_files().len()).map(staged));
        let compile = Compile::new(
            &self.0.command,
            arguments.clone(),
            files.iter().map(Artifact::at).collect(),
        )
        .in_colour(self.0.colour_option());
        let depfile = arguments
            .depfile_path()
            .map(|_| scratch.path().join("user.d"));
        files.extend(depfile.clone());
        let options = |path: &Path| {
            arguments
                .depfile
                .options(path, &arguments.default_target(), dialect)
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
        self.0.present(output);
    }

    fn observe(&self, _: &Job<'_>, _: &mut Observer<'_>) -> Result<(), Stop> {
        Ok(())
    }
}
