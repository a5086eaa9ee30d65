//! Keys the runs of nvcc's own tools, and has the steps of those that need no more than that.

use std::path::{Path, PathBuf};

use gpumake_engine::remote::Portable;
use gpumake_engine::{Action, Job, Key, Result};

use super::artifacts::{Cubin, Ptx};
use super::command_line::CommandLine;
use super::completeness;
use super::dry_run::DryRun;
use super::invocation::Fatbinary;
use crate::formats::text;
use crate::plan::{Artifact, Step};
use crate::{identity, stages};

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

    pub(super) fn ptxas_step(
        &self,
        action: Action,
        ptx: Artifact<Ptx>,
        cubin: Option<Artifact<Cubin>>,
    ) -> Step {
        let (tools, path) = (self.clone(), ptx.path().to_owned());
        let step = Step::new("ptxas", action, move |context, action| {
            let mut action = tools.keyed(context.job, action)?;
            if tools.records_lines {
                action.context = action
                    .context
                    .setting("sources' times", source_stamps(&path)?);
            }
            Ok(context.job.run(&action)?)
        });
        step.reads([&ptx]).writes(&cubin)
    }

    pub(super) fn fatbinary_step(&self, action: Action, files: Fatbinary) -> Step {
        let tools = self.clone();
        let step = Step::new("fatbinary", action, move |context, action| {
            Ok(context.job.run(&tools.keyed(context.job, action)?)?)
        });
        step.reads(&files.images)
            .writes(&files.fatbin)
            .writes(&files.wrapper)
    }

    /// Adds to a device tool's action all that decides it besides its arguments and inputs. Tools
    /// count by their contents alone, so a machine with the toolkit elsewhere has the same keys.
    pub(super) fn keyed(&self, job: &Job<'_>, action: Action) -> Result<Action> {
        let (command, tools, cache) = (&action.command, self.files(&action), job.engine().cache());
        let loaded = cache.loaded_by(command)?;
        let mut files = Vec::from_iter(tools.iter().map(PathBuf::as_path).chain(loaded.files()));
        files.sort_by_key(|file| file.file_name());
        let mut context = identity::tool_facts(Key::new("device tool"), command);
        for file in files {
            context = context.file(file.file_name().unwrap_or_default(), cache.digest(file)?);
        }
        if self.records_lines {
            context = context.setting("working folder", &command.directory);
        }
        let is_portable = [stages::CICC, stages::PTXAS].contains(&action.stage)
            && !self.records_lines
            && !identity::has_tool_variable(command)
            && !action.outputs.is_empty();
        let libdevice = self
            .libdevice_folder
            .clone()
            .filter(|_| action.stage == stages::CICC);
        Ok(Action {
            context,
            is_whole: Some(completeness::is_whole),
            portable: is_portable.then(|| Portable {
                tools,
                folder_variables: Vec::from_iter(
                    libdevice.map(|folder| (LIBDEVICE_VARIABLE, folder)),
                ),
            }),
            ..action
        })
    }

    /// An action's program, and the toolkit's files that it loads.
    pub(super) fn files(&self, action: &Action) -> Vec<PathBuf> {
        let mut files = vec![action.command.program.clone()];
        let nvvm = action.command.path("-nvvmpath");
        if let Some(folder) = &self.libdevice_folder
            && (action.stage == stages::CICC || nvvm.is_some())
        {
            files.extend(files_starting_with(folder, "libdevice"));
        }
        for folder in nvvm
            .iter()
            .flat_map(|nvvm| [nvvm.join("lib64"), nvvm.join("../lib")])
        {
            files.extend(files_starting_with(&folder, "libnvvm.so"));
        }
        files
    }
}

fn files_starting_with(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    let mut paths = Vec::from_iter(named.map(|entry| entry.path()));
    paths.sort();
    paths
}

/// The size and time of each source that the PTX names, which ptxas puts into its line table.
fn source_stamps(ptx: &Path) -> std::io::Result<String> {
    let mut stamps = Vec::new();
    text::for_each_line(ptx, |line| {
        if line.trim_ascii_start().starts_with(b".file")
            && let Some(name) = line.split(|byte| *byte == b'"').nth(1)
        {
            let source = text::unescape_path(name).metadata().ok();
            stamps.push(format!(
                "{:?}",
                source.map(|it| (it.len(), it.modified().ok()))
            ));
        }
        Ok(())
    })?;
    Ok(stamps.join(" "))
}
