//! What all the steps of one build share.

use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Engine};

use crate::layout::Layout;
use crate::plan::Plan;

/// A plan, with the folders and the engine that it is built with.
#[derive(Clone, Copy)]
pub(crate) struct Build<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) layout: &'a Layout,
    pub(crate) engine: &'a Engine,
}

impl Build<'_> {
    pub(super) fn absolute(self, path: &Path) -> PathBuf {
        self.layout.root().join(path)
    }

    /// `command` with `PWD` set to the project's root. Compilers write `PWD` into debug information,
    /// so the outputs would otherwise depend on the links through which a shell reached the project.
    pub(super) fn in_root(self, command: Command) -> Command {
        command.with_variable("PWD", self.layout.root())
    }
}
