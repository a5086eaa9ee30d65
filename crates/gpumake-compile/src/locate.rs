//! Finds the program that a call runs.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpumake_engine::{Cache, Command, Engine};
use gpumake_toolchain::toolkit::Toolkit;
use gpumake_toolchain::{Environment, program};

use crate::error::CompileError;
use crate::pass_through::{Reason, Stop};

/// The wrappers that a name on `PATH` has already led to. One that calls gpumake with its own name
/// again is passed over, or the two would call each other for ever.
const WRAPPERS_VARIABLE: &str = "GPUMAKE_WRAPPERS";

/// The program that `name` means to `command`, passing over any that leads back to gpumake.
pub(crate) fn locate(cache: &Cache, command: &Command, name: &Path) -> Option<PathBuf> {
    locate_in(Environment::with_cache(cache), command, name)
}

fn locate_in(environment: Environment, command: &Command, name: &Path) -> Option<PathBuf> {
    if name.components().count() > 1 {
        let mut path = command.directory.join(name);
        if cfg!(windows) && path.extension().is_none() {
            path.set_extension("exe");
        }
        if !program::is_gpumake(&path) && !program::is_link_to_ccache(&path) {
            return path.is_file().then_some(path);
        }
    }
    let environment = environment.with("PATH", command.variable("PATH")?);
    let entered = command.variable(WRAPPERS_VARIABLE).unwrap_or_default();
    program::find_all(&environment, Path::new(name.file_name()?))
        .find(|path| std::env::split_paths(&entered).all(|wrapper| wrapper != *path))
}

/// The command with its program's path. A bare `nvcc` is that of `GPUMAKE_CUDA`, else the one that
/// PyTorch would run for an extension, else the one on `PATH`, else that of any toolkit.
pub(crate) fn with_located_program(
    engine: &Engine,
    command: &Command,
) -> Result<Command, CompileError> {
    let mut program = nvcc_of_pytorch(engine, command)
        .or_else(|| locate_in(Environment::new(engine), command, &command.program));
    let is_overridden = || {
        command
            .variable("GPUMAKE_CUDA")
            .is_some_and(|root| !root.is_empty())
    };
    if is_bare_nvcc(command) && (program.is_none() || is_overridden()) {
        let toolkit = Toolkit::find(None, &Environment::new(engine), &|_| {});
        let toolkit = toolkit.map_err(|error| CompileError::NoToolkit(error.into()))?;
        program = Some(toolkit.nvcc().to_owned());
    }
    Ok(Command {
        program: program.ok_or_else(|| CompileError::NoCompiler(command.program.clone()))?,
        ..command.clone()
    })
}

fn is_bare_nvcc(command: &Command) -> bool {
    let name = command.program.to_str().unwrap_or_default();
    name.strip_suffix(EXE_SUFFIX).unwrap_or(name) == "nvcc"
}

/// PyTorch takes headers and libraries from `CUDA_HOME`, so its compiler must come from there too.
fn nvcc_of_pytorch(engine: &Engine, command: &Command) -> Option<PathBuf> {
    let names_extension = |arg: &OsString| {
        arg.as_encoded_bytes()
            .starts_with(b"-DTORCH_EXTENSION_NAME=")
    };
    if !is_bare_nvcc(command) || !command.args.iter().any(names_extension) {
        return None;
    }
    let mut roots = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(|name| command.variable(name));
    locate_in(
        Environment::new(engine),
        command,
        &Path::new(&roots.find(|root| !root.is_empty())?).join(format!("bin/nvcc{EXE_SUFFIX}")),
    )
}

/// A wrapper's command, marked so that a gpumake which it calls does not come back to it.
pub(crate) fn entering(wrapper: &Command) -> Command {
    let entered = wrapper.variable(WRAPPERS_VARIABLE).unwrap_or_default();
    let all = std::env::split_paths(&entered).chain([wrapper.program.clone()]);
    let all = std::env::join_paths(all).unwrap_or_default();
    wrapper.clone().with_variable(WRAPPERS_VARIABLE, all)
}

/// Makes sure that a tool which a compiler runs is no wrapper, whose result no key could decide.
pub(crate) fn check_tool(engine: &Engine, tool: &Path) -> Result<(), Stop> {
    match program::is_plain(engine, tool) {
        true => Ok(()),
        false => Err(Reason::Wrapper.of(format!("{} runs another program", tool.display()))),
    }
}
