//! Plans the runs of nvcc: compiles and device links.

use std::path::Path;

use gpumake_engine::Command;
use gpumake_toolchain::arch::Archs;
use gpumake_toolchain::commands::{DeviceCode, Nvcc, Switches};
use gpumake_toolchain::{Dialect, Language};
use indexmap::IndexSet;

use super::context::CompileContext;
use super::link_needs::linked_objects;
use super::planner::Planner;
use super::step::{BuildStepId, Compiler, Tool, ToolCall, Work};
use super::toolset::CudaToolset;
use crate::manifest::{Mistake, strings};
use crate::target::{Flags, SourceSettings, TargetId};

impl<'a> Planner<'a> {
    pub(super) fn cuda(&self) -> &'a CudaToolset {
        let cuda = self.inputs.toolset.cuda.as_ref();
        cuda.expect("a toolkit is gathered whenever a target has CUDA sources")
    }

    /// The build's architectures, narrowed by a source's own list.
    pub(super) fn source_archs(&self, own: Option<&SourceSettings>) -> Option<&'a Archs> {
        match own.and_then(|own| own.archs.as_ref()) {
            Some(written) => self.cuda().source_archs[&written.0].as_ref(),
            None => Some(&self.cuda().archs),
        }
    }

    /// nvcc for a source with these `flags`. `mode` adds what it makes, and for which
    /// architectures.
    pub(super) fn cuda_compiler(
        &self,
        context: &CompileContext<'_>,
        flags: &Flags,
        output: &Path,
        mode: impl FnOnce(&Nvcc) -> Command,
    ) -> Result<Compiler, Mistake> {
        let (cuda, profile) = (self.cuda(), self.inputs.profile);
        let mut options = self.compile_options(context, Language::Cuda, flags);
        options.include.splice(..0, profile.cuda_include.clone());
        options.toolkit_include = cuda.includes.clone();
        options.switches = flags.switches.for_nvcc();
        options.cuda_flags = cuda.flags.clone();
        options.cuda_flags.extend(strings(&flags.cuda));
        if flags.switches.keep_intermediates == Some(true) {
            options.keep_intermediates = Some(output.with_extension("intermediates"));
        }
        let nvcc = cuda.nvcc.with_options(&options).map_err(|error| {
            // A flag that is not in the manifest came from the environment, and has no location.
            let standard =
                (flags.cxx_standard.iter()).map(|it| it.with(it.flag(Language::Cxx, cuda.dialect)));
            let mut written = flags.cxx.iter().cloned().chain(standard);
            let at_fault = written.find(|flag| error.flag() == Some(flag));
            Mistake::unlocated(error).at(at_fault.map(|flag| flag.offset))
        })?;
        let for_editor = self.editor_command(cuda, &options, &flags.cuda);
        let mut compiler = Compiler::new(Language::Cuda, Dialect::Gcc, mode(&nvcc), for_editor);
        compiler.warnings = nvcc.warnings;
        compiler.intermediates = options.keep_intermediates;
        Ok(compiler)
    }

    /// The device link of a target, if it links relocatable device code. Such code is linked
    /// exactly once, in the program or shared library where it ends up. A static library leaves it
    /// as it is.
    pub(super) fn device_link(&mut self, id: TargetId) -> Option<BuildStepId> {
        let mut objects = linked_objects(id, self.inputs.targets, &self.plan);
        objects.retain(|object| object.device != DeviceCode::Whole);
        let is_lto = objects.iter().map(|object| object.device).max()? == DeviceCode::Lto;
        let steps: IndexSet<_> = objects.iter().map(|object| object.step).collect();
        let steps = Vec::from_iter(steps);
        let compiled = steps
            .iter()
            .flat_map(|&step| match &self.plan.step(step).work {
                Work::Compile { compiler, .. } => compiler.machine_code.as_slice(),
                _ => &[],
            });

        let (cuda, switches) = (self.cuda(), self.flags_of(id).switches.for_nvcc());
        let nvcc = cuda.nvcc.with_switches(Switches {
            device_debug: switches.device_debug,
            allow_unsupported_compiler: switches.allow_unsupported_compiler,
            ..Switches::default()
        });
        let archs = cuda.archs.for_device_link(compiled.copied());
        let lto_nvcc = cuda.lto_nvcc.as_deref().filter(|_| is_lto);
        let folder = self.inputs.layout.objects(&self.inputs.targets[id].name);
        let output = folder.join(self.platform.object("+device-link"));
        let inputs = self.outputs(&steps);
        let call = ToolCall::new(nvcc.device_link(&archs, lto_nvcc, &inputs, &output), inputs);
        Some(self.add(Work::Tool(Tool::DeviceLink, call), output, steps))
    }
}
