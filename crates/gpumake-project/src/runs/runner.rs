//! Starts the programs of a build for another platform, and has Windows programs find their DLLs.

use std::ffi::OsString;
use std::path::PathBuf;

use gpumake_engine::Command;
use gpumake_toolchain::{Dialect, flags};
use indexmap::IndexSet;

use crate::Configured;
use crate::manifest::Mistake;

const RUNNER_VARIABLE: &str = "GPUMAKE_RUNNER";

/// The folders that wine puts on a Windows program's `PATH`.
const WINE_PATH: &str = "WINEPATH";

impl Configured<'_> {
    /// `command` as this machine can run it. Only a program of the project goes through the runner,
    /// but any other may start one.
    pub(super) fn for_this_machine(&self, command: Command) -> Result<Command, Mistake> {
        let (layout, platform) = (&self.project.layout, self.toolset.host.platform);
        let command = match platform.has_dlls() {
            true => self.with_dll_folders(command)?,
            false => command,
        };
        if !layout.is_cross || !command.program.starts_with(layout.bin()) {
            return Ok(command);
        }
        let line = self.tools.environment.exact_text(RUNNER_VARIABLE);
        let line = line.map_err(Mistake::unlocated)?.unwrap_or_default();
        let words = flags::split(&line, Dialect::OF_SHELL)
            .map_err(|error| Mistake::unlocated(format!("{RUNNER_VARIABLE}: {error}")))?;
        let Some((runner, args)) = words.split_first() else {
            // The kernel may have an emulator for another processor.
            if platform.has_native_os() {
                return Ok(command);
            }
            let message = format!(
                "this machine cannot run programs for {}",
                platform.cmake_system()
            );
            let hint = format!("set {RUNNER_VARIABLE} to a program that can, such as wine");
            return Err(Mistake::of_machine(message).hint(hint));
        };
        let program = which::which(runner).map_err(|_| {
            let message =
                format!("cannot find the program `{runner}`, which {RUNNER_VARIABLE} names");
            Mistake::of_machine(message).hint("install it, or give its path")
        })?;
        Ok(started_by(program, args, command))
    }

    /// Windows has no run paths, so the folders of the dependencies and of the compiler's runtimes
    /// go on `PATH`.
    fn with_dll_folders(&self, command: Command) -> Result<Command, Mistake> {
        let found = self
            .targets
            .dependencies(self.targets.iter().map(|(id, _)| id));
        let runtime = self
            .toolset
            .cuda
            .iter()
            .flat_map(|cuda| cuda.runtime.iter().flatten());
        let mut folders = IndexSet::from([self.project.layout.bin()]);
        for found in found.chain(runtime) {
            let with_runtime = std::iter::once(found).chain(found.runtime.as_deref());
            folders.extend(with_runtime.flat_map(|found| found.dll_folders()));
        }
        folders.extend(self.tools.host()?.runtime_folders(&self.tools.environment));
        let platform = self.toolset.host.platform;
        let variable = match platform.has_native_os() {
            true => platform.library_path_variable(),
            false => WINE_PATH,
        };
        let others = command.variable(variable).filter(|it| !it.is_empty());
        let all = Vec::from_iter(folders.into_iter().map(OsString::from).chain(others));
        Ok(command.with_variable(variable, all.join(platform.path_separator().as_ref())))
    }
}

/// `command` as the last arguments of another program.
pub(super) fn started_by(program: PathBuf, args: &[String], command: Command) -> Command {
    let inner = std::iter::once(command.program.into()).chain(command.args);
    Command {
        program,
        args: args.iter().map(OsString::from).chain(inner).collect(),
        ..command
    }
}
