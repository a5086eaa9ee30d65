//! Plans Python's extension modules.

use std::path::Path;

use super::link::no_sources;
use super::planner::{Planner, Purpose};
use super::run_paths::{Site, to_top};
use crate::manifest::Mistake;
use crate::python::IMPORT_HOOK;
use crate::target::TargetId;

impl Planner<'_> {
    /// `file` is the module's path from the folder that Python searches.
    pub(super) fn python_module(&mut self, id: TargetId, file: &Path) -> Result<(), Mistake> {
        let (target, layout) = (&self.inputs.targets[id], self.inputs.layout);
        self.objects(id)?;
        if self.plan.product(id).objects.is_empty() {
            return Err(no_sources(&target.name));
        }
        let (device_links, flags) = (self.device_links(id), self.platform.module_flags());
        let site = Site::Machine(to_top(file).join("../lib"));
        let step = self.link(id, &device_links, layout.python().join(file), &flags, &site);
        if self.inputs.purpose == Purpose::Wheel {
            let output = layout.staging().join("python").join(file);
            let staged = self.link(
                id,
                &device_links,
                output,
                &flags,
                &Site::Wheel(to_top(file)),
            );
            self.product(id).staged = Some(staged);
        }
        self.complete(id, Some(step));

        let (name, text) = IMPORT_HOOK;
        let known = self.import_hook;
        let hook = known.unwrap_or_else(|| self.write(layout.python().join(name), text.to_owned()));
        self.import_hook = Some(hook);
        self.product(id).goals.push(hook);
        Ok(())
    }
}
