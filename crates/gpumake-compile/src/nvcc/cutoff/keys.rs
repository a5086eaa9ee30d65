//! The keys under which the cut-off files what it knows of a pass.

use gpumake_engine::{Key, Result};

use super::{Pass, views};
use crate::nvcc::module_id::ModuleId;
use crate::nvcc::preprocessed::Flat;
use crate::nvcc::step::{DEVICE_C, GENERATED_C, MAKES_MODULE_ID, MODULE_ID, SOURCE_PATH, STUB};
use crate::nvcc::words::Words;

impl Pass<'_> {
    /// Finds the last miss of this source.
    pub(super) fn last_miss_key(&self) -> Key {
        self.flags_key("last miss")
            .setting("source", self.workspace.job.subject())
    }

    /// Finds the texts like this one that were optimised, in any folder.
    pub(super) fn likeness_key(&self, flat: &Flat) -> Key {
        self.flags_key("likeness").file("text", flat.likeness)
    }

    /// Finds the results with the C view that the front end has just written.
    pub(super) fn view_key(&self, id: &ModuleId) -> Result<Key> {
        let view = views::digest_c(&self.path(DEVICE_C), id, self.keeps_lines())?;
        let layout = if self.keeps_lines() {
            "kept"
        } else {
            "dropped"
        };
        Ok(self
            .flags_key("optimised")
            .setting("layout", layout)
            .file("C view", view))
    }

    /// All that decides the pass besides its text and module id, with no file's name.
    fn flags_key(&self, purpose: &str) -> Key {
        let mut flags = self
            .cicc
            .command
            .clone()
            .without(MAKES_MODULE_ID, 1)
            .replacing(self.input(), "");
        for option in [
            MODULE_ID,
            GENERATED_C,
            STUB,
            DEVICE_C,
            "--include_file_name",
        ] {
            flags = flags.without(option, 2);
        }
        let paths = ["--orig_src_file_name", SOURCE_PATH].into_iter();
        for option in ["-o", "-olto"]
            .into_iter()
            .chain(paths.filter(|_| !self.workspace.records_lines))
        {
            if flags.has(option) {
                flags = flags.with(option, "");
            }
        }
        self.cicc
            .context
            .clone()
            .setting("cut-off", purpose)
            .arguments(flags.args)
    }
}
