//! What all the steps of one nvcc call share.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use gpumake_engine::remote::Portable;
use gpumake_engine::{Action, Job, Key, Result};

use super::cutoff::Policy;
use super::host_names::Renaming;
use super::module_id::ModuleId;
use super::options::Making;
use super::plan::Plan;
use super::sharing::{Linked, Sharing};
use super::step::{
    FOR_DEVICE_LINK, Kind, MAKES_IR, MAKES_MODULE_ID, MODULE_ID, SOURCE_PATH, STUB, Step,
};
use super::words::Words;
use super::{Arguments, completeness};
use crate::identity;
use crate::text;

const LIBDEVICE_VARIABLE: &str = "NVVMIR_LIBRARY_DIR";

pub(super) struct Workspace<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) plan: &'a Plan,
    pub(super) scratch: &'a Path,
    pub(super) policy: Policy,
    pub(super) sharing: Sharing,
    /// Whether the device code records the files and lines that it came from.
    pub(super) records_lines: bool,
}

impl<'a> Workspace<'a> {
    pub(super) fn new(
        job: &'a Job<'a>,
        plan: &'a Plan,
        scratch: &'a Path,
        arguments: &Arguments,
    ) -> Result<Self> {
        let any_pass_has = |options: &[&str]| {
            (plan.of_kind(Kind::Cicc))
                .any(|pass| options.iter().any(|option| pass.command.has(option)))
        };
        // IR holds source positions for the optimiser that runs later.
        let records_lines =
            any_pass_has(&["-g", "--debug_mode", "-generate-line-info", "-show-src"])
                || any_pass_has(&MAKES_IR);
        let is_object = arguments.making() == Making::Object;
        let is_relocatable = any_pass_has(&FOR_DEVICE_LINK);
        let sharing = Sharing {
            across_paths: !(records_lines || is_relocatable || any_pass_has(&["--frandom-seed"])),
            linked_as: (is_object || is_relocatable).then(|| Linked {
                output: plan.steps[0].command.directory.join(arguments.output()),
                arguments: arguments.canonical.join(" "),
                code: OnceLock::new(),
            }),
        };
        Ok(Self {
            job,
            plan,
            scratch,
            policy: Policy::of(&plan.steps[0].command)?,
            sharing,
            records_lines,
        })
    }

    /// Whether the output has a module id that no other may have.
    pub(super) fn has_own_id(&self) -> bool {
        self.module_id()
            .is_some_and(|id| self.sharing.owner(&id).is_some())
    }

    /// What the host's names need, if this is an object that took another folder's module id.
    pub(super) fn renaming(&self) -> Option<Renaming> {
        let may_take = self.sharing.across_paths && self.sharing.linked_as.is_some();
        let taken = self.module_id().filter(|_| may_take)?;
        let own = taken.at(&self.path_in_plan(SOURCE_PATH)?);
        (own != taken).then_some(Renaming { taken, own })
    }

    pub(super) fn module_id(&self) -> Option<ModuleId> {
        ModuleId::read(&self.path_in_plan(MODULE_ID)?).ok()
    }

    fn path_in_plan(&self, option: &str) -> Option<PathBuf> {
        (self.plan.steps.iter()).find_map(|step| step.command.path(option))
    }

    /// A step as an action that is not keyed yet.
    pub(super) fn action(&self, step: &Step, followed_by: Duration) -> Action {
        Action {
            variant: step.variant.clone(),
            inputs: step.inputs.clone(),
            outputs: step.outputs.clone(),
            scratch: Some(self.scratch.to_owned()),
            followed_by,
            ..Action::new(step.kind.stage(), step.command.clone())
        }
    }

    /// A step of a device tool as an action. Tools count by their contents alone, so that another
    /// machine with the same toolkit elsewhere has the same keys.
    pub(super) fn tool_action(&self, step: &Step, followed_by: Duration) -> Result<Action> {
        let (command, tools) = (&step.command, self.tools(step));
        let cache = self.job.engine().cache();
        let mut context = Key::new("device tool");
        let loaded = cache.loaded_by(command)?;
        let mut files = Vec::from_iter(tools.iter().map(PathBuf::as_path).chain(loaded.files()));
        files.sort_by_key(|file| file.file_name());
        for file in files {
            context = context.file(file.file_name().unwrap_or_default(), cache.digest(file)?);
        }
        context = identity::tool_facts(context, command);
        if let Some(linked) = &self.sharing.linked_as
            && command.has(MAKES_MODULE_ID)
        {
            context = linked.facts(context);
        }
        if self.records_lines {
            context = context.setting("working folder", &command.directory);
        }
        if self.records_lines && step.kind == Kind::Ptxas {
            context = with_source_stamps(context, &step.inputs[0])?;
        }
        let travels = matches!(step.kind, Kind::Cicc | Kind::Ptxas)
            && !self.records_lines
            && !identity::has_tool_variable(command)
            && !step.outputs.is_empty();
        let folder_variables = (self.libdevice_folder().filter(|_| step.kind == Kind::Cicc))
            .map(|folder| (LIBDEVICE_VARIABLE, folder));
        Ok(Action {
            context,
            scrubbed: Vec::from_iter(
                command
                    .path(STUB)
                    .filter(|stub| stub.starts_with(self.scratch)),
            ),
            is_whole: Some(completeness::is_whole),
            portable: travels.then(|| Portable {
                tools,
                folder_variables: Vec::from_iter(folder_variables),
            }),
            ..self.action(step, followed_by)
        })
    }

    /// A step's program, and the toolkit's files that it loads.
    pub(super) fn tools(&self, step: &Step) -> Vec<PathBuf> {
        let libraries = |folder: Option<PathBuf>, start: &str| {
            let files = folder.and_then(|folder| std::fs::read_dir(folder).ok());
            let mut paths: Vec<_> = (files.into_iter().flatten().flatten())
                .filter(|file| file.file_name().to_string_lossy().starts_with(start))
                .map(|file| file.path())
                .collect();
            paths.sort();
            paths
        };
        let mut tools = vec![step.command.program.clone()];
        let nvvm = step.command.path("-nvvmpath");
        if matches!(step.kind, Kind::Cicc | Kind::ModuleId | Kind::Anticipate) || nvvm.is_some() {
            tools.extend(libraries(self.libdevice_folder(), "libdevice"));
        }
        if let Some(nvvm) = nvvm {
            for folder in ["lib64", "../lib"] {
                tools.extend(libraries(Some(nvvm.join(folder)), "libnvvm.so"));
            }
        }
        tools
    }

    fn libdevice_folder(&self) -> Option<PathBuf> {
        self.plan
            .listing
            .variable(LIBDEVICE_VARIABLE)
            .map(PathBuf::from)
    }
}

/// ptxas puts the size and time of each source that the PTX names into its line table.
fn with_source_stamps(context: Key, ptx: &Path) -> Result<Key> {
    let mut stamps = Vec::new();
    text::for_each_line(ptx, |line| {
        if line.trim_ascii_start().starts_with(b".file")
            && let Some(name) = line.split(|byte| *byte == b'"').nth(1)
        {
            let source = std::fs::metadata(OsStr::from_bytes(&text::unescape(name)));
            let stamp = source
                .ok()
                .map(|source| (source.len(), source.modified().ok()));
            stamps.push(format!("{stamp:?}"));
        }
        Ok(())
    })?;
    Ok(context.setting("sources' times", stamps.join(" ")))
}
