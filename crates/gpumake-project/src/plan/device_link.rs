//! Plans device links. Device code is linked exactly once, in the program or shared library where
//! it ends up. A static library keeps it relocatable.

use std::collections::BTreeSet;

use gpumake_toolchain::arch::Target;
use indexmap::IndexSet;

use super::link::linked_objects;
use super::{Call, DeviceCode, Planner, StepId, Tool, Work};
use crate::target::TargetId;

impl Planner<'_> {
    /// `None` for a target that takes in no relocatable device code.
    pub(super) fn device_link(&mut self, id: TargetId) -> Option<StepId> {
        let target = &self.inputs.targets[id];
        let mut objects = linked_objects(id, self.inputs.targets, &self.plan);
        objects.retain(|object| object.device != DeviceCode::Whole);
        let optimises = objects.iter().map(|object| object.device).max()? == DeviceCode::Lto;
        let objects: IndexSet<StepId> = objects.iter().map(|object| object.step).collect();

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
        let mut call = Call::new(
            cuda.lto_nvcc
                .as_ref()
                .filter(|_| optimises)
                .unwrap_or(&cuda.nvcc),
        );
        call.args(&cuda.host_args)
            .args(["-dlink", "-Xcompiler=-fPIC"]);
        call.args(self.device_link_archs(&objects));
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

    /// A link for `100` would label a source's code for `100a` as portable, and the driver would
    /// load it on GPUs that lack its instructions. So such an architecture replaces the build's.
    fn device_link_archs(&self, objects: &IndexSet<StepId>) -> IndexSet<String> {
        let own = objects
            .iter()
            .flat_map(|&object| match &self.plan.step(object).work {
                Work::Compile { compiler, .. } => compiler.machine_code.as_slice(),
                _ => &[],
            });
        let own: BTreeSet<Target> = own.copied().collect();
        let most_specific = |target: Target| {
            let rivals = own
                .iter()
                .filter(|rival| rival.arch().capability == target.arch().capability);
            let rival = rivals.max_by_key(|rival| rival.arch().suffix).copied();
            rival
                .filter(|rival| {
                    target.is_machine_code() && rival.arch().suffix > target.arch().suffix
                })
                .unwrap_or(target)
        };
        self.cuda()
            .archs
            .targets()
            .map(most_specific)
            .map(Target::arg)
            .collect()
    }
}
