//! Plans the runs of clang on HIP and CUDA sources, and the device links of HIP.

use gpumake_engine::Command;
use gpumake_toolchain::clang::ClangError;
use gpumake_toolchain::commands::{CompileOptions, DeviceLinking, GpuClang, Offload};
use gpumake_toolchain::{Dialect, Language};

use super::context::CompileContext;
use super::planner::Planner;
use super::step::{BuildStepId, Compiler, Tool, ToolCall, Work};
use crate::manifest::{Mistake, strings};
use crate::target::{Flags, TargetId};

impl Planner<'_> {
    /// `clang` for a source with these `flags`. `mode` adds what it makes.
    pub(super) fn clang_compiler(
        &self,
        clang: &GpuClang,
        context: &CompileContext<'_>,
        mut options: CompileOptions,
        flags: &Flags,
        archs: Offload<'_>,
        mode: impl FnOnce(&GpuClang) -> Result<Command, ClangError>,
    ) -> Result<Compiler, Mistake> {
        let language = match archs {
            Offload::Cuda(_) => Language::Cuda,
            Offload::Hip(_) => Language::Hip,
        };
        options.keep_intermediates = (flags.switches.keep_intermediates)
            .filter(|&is_on| is_on)
            .map(|_| Default::default());
        let blame = |error: ClangError| {
            let at_fault = flags.own(language).find(|it| error.flag() == Some(it));
            Mistake::unlocated(error).at(at_fault.map(|flag| flag.offset).or(context.offset))
        };
        let clang = clang.with_options(&options).map_err(blame)?;
        let for_editor = clang.for_editor(archs).map_err(blame)?;
        let command = mode(&clang).map_err(blame)?;
        Ok(Compiler::new(language, Dialect::Clang, command, for_editor))
    }

    /// The step whose object replaces the relocatable HIP objects that a target links, if any.
    pub(super) fn hip_device_link(&mut self, id: TargetId) -> Option<BuildStepId> {
        let objects = self.relocatable_objects(id, Language::Hip);
        let steps = Vec::from_iter(objects.iter().map(|object| object.step));
        let hip = (!steps.is_empty()).then(|| self.hip())?;
        let mut flags = hip.flags.clone();
        flags.extend(strings(self.flags_of(id).own(Language::Hip)));
        DeviceLinking::remove_from(&mut flags);
        let folder = self.inputs.layout.objects(&self.inputs.targets[id].name);
        let output = folder.join(self.platform.object("+hip-device-link"));
        let inputs = self.outputs(&steps);
        let (command, tools) = (hip.clang).hip_device_link(&hip.archs, &flags, &inputs, &output);
        let call = ToolCall::new(command, [inputs, tools].concat());
        Some(self.add(Work::Tool(Tool::HipDeviceLink, call), output, steps))
    }
}
