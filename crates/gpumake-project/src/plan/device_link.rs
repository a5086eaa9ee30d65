//! Plans device links. Device code is linked exactly once, in the program or shared library where
//! it ends up. A static library keeps it relocatable.

use gpumake_toolchain::arch::Archs;
use indexmap::IndexSet;

use super::link::linked_objects;
use super::{BuildStepId, DeviceCode, Planner, Tool, ToolCall, Work};
use crate::target::TargetId;

impl Planner<'_> {
    /// `None` for a target that takes in no relocatable device code.
    pub(super) fn device_link(&mut self, id: TargetId) -> Option<BuildStepId> {
        let target = &self.inputs.targets[id];
        let mut objects = linked_objects(id, self.inputs.targets, &self.plan);
        objects.retain(|object| object.device != DeviceCode::Whole);
        let optimises = objects.iter().map(|object| object.device).max()? == DeviceCode::Lto;
        let objects: IndexSet<BuildStepId> = objects.iter().map(|object| object.step).collect();

        let cuda = self.cuda();
        let switches = self
            .inputs
            .profile
            .flags
            .switches
            .then(target.settings.flags.switches);
        let optional = [
            (optimises, "-dlto"),
            (switches.device_debug == Some(true), "-G"),
            (
                switches.allow_unsupported_compiler == Some(true),
                "--allow-unsupported-compiler",
            ),
        ];
        let output = self
            .inputs
            .layout
            .objects(&target.name)
            .join("+device-link.o");
        let mut call = ToolCall::new(
            cuda.lto_nvcc
                .as_ref()
                .filter(|_| optimises)
                .unwrap_or(&cuda.nvcc),
        );
        call.args(&cuda.host_args)
            .args(["-dlink", "-Xcompiler=-fPIC"]);
        call.args(self.device_link_archs(&objects).args());
        call.args(
            optional
                .into_iter()
                .filter_map(|(is_on, arg)| is_on.then_some(arg)),
        );
        for &object in &objects {
            call.input(self.output(object));
        }
        call.args(&cuda.device_link_args)
            .args(["-o"])
            .args([&output]);
        let work = Work::Tool(Tool::DeviceLink, call);
        Some(self.add(work, output, objects.into_iter().collect()))
    }

    fn device_link_archs(&self, objects: &IndexSet<BuildStepId>) -> Archs {
        let compiled = objects
            .iter()
            .flat_map(|&object| match &self.plan.step(object).work {
                Work::Compile { compiler, .. } => compiler.machine_code.as_slice(),
                _ => &[],
            });
        self.cuda().archs.for_device_link(compiled.copied())
    }
}
