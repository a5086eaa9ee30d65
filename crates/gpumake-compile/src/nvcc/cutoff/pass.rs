//! One pass of cicc while it runs: its actions, its keys and its files.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gpumake_engine::{Action, Cache, Digest, Key, Output, Result, search};

use super::commands;
use super::layout::Layout;
use super::outline::Outline;
use super::support::CiccSupport;
use crate::command_line::CommandLine;
use crate::cutoff_policy::CutoffPolicy;
use crate::formats::text;
use crate::nvcc::device_c::DeviceC;
use crate::nvcc::device_tools::DeviceTools;
use crate::nvcc::invocation::Cicc;
use crate::nvcc::module_id::{ModuleId, ModuleIdPolicy};
use crate::nvcc::preprocessed::SourceLocationUse;
use crate::nvcc::tool_options::{
    DEBUGS, DEVICE_C, GENERATED_C, LTO_OUTPUT, MAKES_IR, MAKES_MODULE_ID, MODULE_ID, SOURCE_NAME,
    SOURCE_PATH, STUB, WRAPPER_NAME,
};
use crate::plan::Context;
use crate::stages;

/// What all the passes of one call share. It plans their [steps](super::steps).
pub(crate) struct Cutoff {
    pub(crate) support: CiccSupport,
    pub(crate) policy: CutoffPolicy,
    pub(crate) is_incremental: bool,
    pub(crate) tools: DeviceTools,
    pub(crate) module_ids: ModuleIdPolicy,
    /// The file name of the call's output, which tells apart the variants of one source.
    pub(crate) output_name: OsString,
}

/// A finished run of cicc, or of its front end alone, under a module id that may not be the right one.
#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) module_id: ModuleId,
    /// The text of its stub, if it succeeded.
    pub(crate) stub: Option<Vec<u8>>,
    pub(super) output: Output,
}

pub(super) struct Pass<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) cutoff: &'a Cutoff,
    pub(super) files: &'a Cicc,
    /// The full run, without its module id or its outputs.
    pub(super) action: Action,
    pub(super) layout: Layout,
    pub(super) location_use: SourceLocationUse,
    code: OnceLock<Digest>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        context: &'a Context<'a>,
        cutoff: &'a Cutoff,
        files: &'a Cicc,
        action: &Action,
    ) -> Result<Self> {
        let mut action =
            action.with_command(action.command.clone().without_switch(MAKES_MODULE_ID));
        action.inputs = vec![files.source.path().to_owned()];
        action.outputs = Vec::from_iter(
            [&files.ptx]
                .into_iter()
                .chain(&files.lto_ir)
                .map(|it| it.path().to_owned()),
        );
        action.scrubbed = Vec::from_iter(files.stub.iter().map(|stub| stub.path().to_owned()));
        let source = context.values.get(&files.source);
        let location_use = source.map_or(SourceLocationUse::UserCode, |it| it.location_use);
        let layout = if location_use == SourceLocationUse::UserCode
            || action.command.has_any(&MAKES_IR)
            || action.command.has_any(&DEBUGS)
        {
            Layout::Kept
        } else if cutoff.tools.records_lines {
            Layout::Renumbered
        } else {
            Layout::Dropped
        };
        Ok(Self {
            context,
            cutoff,
            files,
            action: cutoff.tools.keyed(context, action)?,
            layout,
            location_use,
            code: OnceLock::new(),
        })
    }

    /// The full run as the cache stores it. With no `id`, cicc makes its own.
    pub(super) fn full_run(&self, id: Option<&ModuleId>) -> io::Result<Action> {
        let (mut action, id_file) = (self.action.clone(), self.id_file());
        action.command = action.command.with(MODULE_ID, &id_file);
        action.outputs.extend(self.action.scrubbed.iter().cloned());
        if let Some(id) = id {
            id.write(&id_file)?;
            action.inputs.push(id_file);
        } else {
            action.command = action.command.arg(MAKES_MODULE_ID);
            action.outputs.push(id_file);
        }
        Ok(action)
    }

    /// `action` as it is executed. The device code as C is an output too, but too large to store.
    pub(super) fn with_device_c(&self, action: &Action) -> Action {
        let mut action = action.clone();
        action.outputs.push(self.device_c().into());
        action
    }

    /// Writes the stub and the device code as C, as a full run would.
    pub(super) fn run_front_end(&self, id: Option<&ModuleId>) -> Result<Run> {
        let mut action = self.with_device_c(&self.full_run(id)?);
        action.command = commands::front_end(&action.command, &self.own_file("discarded"));
        action
            .outputs
            .retain(|output| !self.action.outputs.contains(output));
        (action.stage, action.portable) = (stages::FRONT_END, None);
        let output = self.context.job.execute(&action)?;
        Ok(self.finished(output)?)
    }

    /// The run that has just left its files.
    pub(super) fn finished(&self, output: Output) -> io::Result<Run> {
        let stub = (self.files.stub.as_ref()).filter(|_| output.status.success());
        let module_id = match ModuleId::read(&self.id_file()) {
            Err(_) if !output.status.success() => ModuleId::neutral(),
            id => id?,
        };
        Ok(Run {
            module_id,
            stub: stub.map(|stub| fs_err::read(stub.path())).transpose()?,
            output,
        })
    }

    /// Changes the files that `run` left to what the module id `real` gives, and says whether it
    /// could; if not, they must be made again. `has_code` is set if they include the optimiser's result.
    pub(super) fn adopt(&self, run: &Run, real: &ModuleId, has_code: bool) -> io::Result<bool> {
        let (own, stub) = (&run.module_id, self.files.stub.as_ref());
        if own == real {
            return Ok(true);
        } else if ModuleId::may_show_in(&run.output.stderr) {
            return Ok(false);
        } else if !run.output.status.success() {
            return Ok(true);
        }
        let is_in_code = has_code && self.code_holds(own)?;
        let is_in_stub = (run.stub.as_ref()).is_some_and(|it| search::contains(it, own.as_str()));
        let ptx = is_in_code.then(|| self.files.ptx.path());
        let holders = ptx
            .into_iter()
            .chain(stub.filter(|_| is_in_stub).map(|it| it.path()));
        let is_opaque = is_in_code && self.cutoff.tools.records_lines;
        for file in holders {
            if !(self.cutoff.module_ids.can_rename(own, real, is_opaque)
                && real.substitute(own, file)?)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a result with the id `own` can be given the id `real`, if it holds one.
    pub(super) fn can_rename(&self, own: &ModuleId, real: &ModuleId) -> bool {
        (self.cutoff.module_ids).can_rename(own, real, self.cutoff.tools.records_lines)
    }

    /// Whether the optimiser's result holds `id`. It errs towards yes.
    pub(super) fn code_holds(&self, id: &ModuleId) -> io::Result<bool> {
        // IR is compressed and line tables spell names as numbers, but the C has all of their names.
        match self.cutoff.tools.records_lines {
            true => Ok(!self.device_c().exists() || text::contains(self.device_c(), id.as_str())?),
            false => text::contains(self.files.ptx.path(), id.as_str()),
        }
    }

    /// The device code that the pass's latest run, under `module_id`, has written.
    pub(super) fn outline<'b>(&'b self, module_id: &'b ModuleId) -> Outline<'b> {
        Outline {
            device_c: DeviceC {
                path: self.device_c(),
                module_id,
            },
            keeps_lines: self.layout == Layout::Kept,
            keeps_unused_functions: self.location_use != SourceLocationUse::None,
        }
    }

    /// The [`Layout::hash`] of the source.
    pub(super) fn code(&self) -> io::Result<Digest> {
        if let Some(code) = self.code.get() {
            return Ok(*code);
        }
        let code = self.layout.hash(self.files.source.path())?;
        Ok(*self.code.get_or_init(|| code))
    }

    /// All that decides the pass besides its source and module id, with no file's name.
    pub(super) fn flags_key(&self, purpose: &str) -> Key {
        let mut flags = (self.action.command.clone())
            .replacing(self.files.source.path(), "")
            .without_options([MODULE_ID, GENERATED_C, STUB, DEVICE_C, WRAPPER_NAME]);
        let paths = [SOURCE_NAME, SOURCE_PATH]
            .into_iter()
            .filter(|_| !self.cutoff.tools.records_lines);
        for option in ["-o", LTO_OUTPUT].into_iter().chain(paths) {
            if flags.has(option) {
                flags = flags.with(option, "");
            }
        }
        let key = self.action.context.clone().setting("cut-off", purpose);
        (key.setting("layout", format!("{:?}", self.layout))).arguments(flags.args)
    }

    pub(super) fn device_c(&self) -> &Path {
        let file = self.files.device_c.as_ref();
        file.expect("the cut-off has asked for it").path()
    }

    /// The module id of the pass's latest run.
    pub(super) fn id_file(&self) -> PathBuf {
        self.own_file("module_id")
    }

    pub(super) fn own_file(&self, extension: &str) -> PathBuf {
        let name = format!("+{}.{extension}", self.action.variant);
        self.context.scratch.join(name)
    }

    pub(super) fn cache(&self) -> &Cache {
        self.context.cache()
    }
}
