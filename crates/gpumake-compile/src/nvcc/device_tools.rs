//! Keys the runs of nvcc's own tools, and has the steps of those that need no more than that.

use std::path::PathBuf;

use gpumake_engine::remote::Portable;
use gpumake_engine::{Action, Key, Result};

use super::dry_run::DryRun;
use super::invocation::Fatbinary;
use crate::command_line::CommandLine;
use crate::formats::completeness;
use crate::identity;
use crate::plan::{Context, Step};
use crate::stages;
use gpumake_toolchain::folder;

const LIBDEVICE_VARIABLE: &str = "NVVMIR_LIBRARY_DIR";

#[derive(Clone)]
pub(super) struct DeviceTools {
    libdevice_folder: Option<PathBuf>,
    /// Whether the device code records the files and lines that it came from.
    pub(super) records_lines: bool,
}

impl DeviceTools {
    pub(super) fn new(dry_run: &DryRun, records_lines: bool) -> Self {
        Self {
            libdevice_folder: dry_run.variable(LIBDEVICE_VARIABLE).map(PathBuf::from),
            records_lines,
        }
    }

    pub(super) fn fatbinary_step(&self, action: &Action, files: &Fatbinary) -> Step<'_> {
        let step = Step::new("fatbinary", action).reads(&files.images);
        (step.writes(&files.fatbin))
            .does(|context, action| Ok(context.job.run(&self.keyed(context, action)?)?))
    }

    /// Adds to a device tool's action all that decides it besides its arguments and inputs. Tools
    /// count by their contents alone, so a machine with the toolkit elsewhere has the same keys.
    pub(super) fn keyed(&self, context: &Context<'_>, mut action: Action) -> Result<Action> {
        let (command, tools, cache) = (&action.command, self.files(&action), context.cache());
        let loaded = cache.loaded_by(command)?;
        let mut files = Vec::from_iter(tools.iter().map(PathBuf::as_path).chain(loaded.files()));
        files.sort_by_key(|file| file.file_name());
        let mut key = identity::tool_facts(Key::new("device tool"), command);
        for file in files {
            key = key.file(file.file_name().unwrap_or_default(), cache.digest(file)?);
        }
        if self.records_lines {
            key = key.setting("working folder", &command.directory);
        } else if [stages::CICC, stages::PTXAS].contains(&action.stage)
            && !identity::has_tool_variable(command)
            && !action.outputs.is_empty()
            // Workers are asked for Linux's programs.
            && !cfg!(windows)
        {
            let folder = (self.libdevice_folder.clone()).filter(|_| action.stage == stages::CICC);
            let folder_variables = Vec::from_iter(folder.map(|it| (LIBDEVICE_VARIABLE, it)));
            action.portable = Some(Portable {
                tools,
                folder_variables,
            });
        }
        action.context = key;
        action.is_whole = Some(completeness::is_whole);
        Ok(action)
    }

    /// An action's program, and the toolkit's files that it loads.
    pub(super) fn files(&self, action: &Action) -> Vec<PathBuf> {
        let mut files = vec![action.command.program.clone()];
        let nvvm = action.command.path("-nvvmpath");
        if let Some(folder) = &self.libdevice_folder
            && (action.stage == stages::CICC || nvvm.is_some())
        {
            files.extend(folder::entries(folder, "libdevice"));
        }
        if let Some(nvvm) = nvvm {
            files.extend(folder::entries(&nvvm.join("lib64"), "libnvvm.so"));
            files.extend(folder::entries(&nvvm.join("../lib"), "libnvvm.so"));
        }
        files
    }
}
