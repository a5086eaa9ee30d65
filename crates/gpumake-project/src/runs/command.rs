//! The command of one test, benchmark or task.

use std::ffi::OsString;
use std::path::PathBuf;

use gpumake_engine::Command;
use gpumake_toolchain::Platform;

use crate::Configured;
use crate::target::{Invocation, Kind, Run};

/// A command that starts with one of these gets the interpreter that its modules were built for.
const PYTHON_NAMES: [&str; 2] = ["python", "python3"];

const PYTHON_PATH: &str = "PYTHONPATH";

impl Configured<'_> {
    /// The program in its folder, with its arguments and with the variables that lead to the
    /// build's libraries and modules.
    pub(super) fn command_of(&self, run: &Run, invocation: &Invocation) -> Command {
        let (layout, targets) = (&self.project.layout, &self.targets);
        let uses_modules =
            (run.uses.iter()).any(|&id| matches!(targets[id].kind, Kind::PythonModule(_)));
        let python = targets.python.as_ref().filter(|_| uses_modules);
        let own = |id| self.file_of(id);
        let program = match (invocation.command.first(), python) {
            (None, _) => run.program.map(own).unwrap_or_default(),
            (Some(word), Some(python)) if PYTHON_NAMES.contains(&word.as_str()) => {
                python.interpreter.clone()
            }
            (Some(word), _) => match targets.program_called(word, run.needs()) {
                Some(id) => own(id),
                None if word.contains('/') => layout.root().join(word),
                None => word.into(),
            },
        };
        let mut command = Command::new(program, layout.root().join(&invocation.directory))
            .args(invocation.command.iter().skip(1))
            .args(&invocation.args);
        if run.needs().next().is_some() {
            command = layout.with_own_libraries(command);
        }
        (command.variables).extend(
            invocation
                .variables
                .iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
        if let Some(python) = python {
            let parents = python.packages.iter().filter_map(|it| it.parent());
            let folders = [layout.python()]
                .into_iter()
                .chain(parents.map(PathBuf::from));
            let folders = folders.map(|it| OsString::from(layout.root().join(it)));
            let others = command.variable(PYTHON_PATH).filter(|it| !it.is_empty());
            let path = Vec::from_iter(folders.chain(others))
                .join(Platform::NATIVE.path_separator().as_ref());
            command = command.with_variable(PYTHON_PATH, path);
        }
        command
    }
}
