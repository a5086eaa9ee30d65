//! The launcher: `gpumake COMPILER ARGS…` stands in for `COMPILER ARGS…`.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gpumake_compile::{self as compile, Launch};
use gpumake_engine::sys::process::replace_process;
use gpumake_engine::{Command, Error};
use gpumake_toolchain::{CompilerKind, Environment, program};

use crate::exit::Outcome;
use crate::help::examples;
use crate::session;

const OWN_NAME: &str = "gpumake";

/// The launcher's entry in the help and the completions. [`requested`] takes its calls before the
/// parser is built, since every compile of a build pays for the start.
pub(crate) fn help() -> clap::Command {
    let args = clap::Arg::new("args")
        .value_name("ARGS")
        .help("The compiler's arguments")
        .value_hint(clap::ValueHint::FilePath)
        .num_args(0..)
        .allow_hyphen_values(true);
    clap::Command::new("nvcc")
        .about("Run nvcc through the cache; likewise gcc, clang, cl, or any other compiler")
        .disable_help_flag(true)
        .arg(args)
        .after_help(examples([
            "gpumake nvcc -c kernel.cu -arch=sm_90",
            "gpumake g++ -c host.cpp",
            "cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=gpumake",
        ]))
}

/// The compiler and its arguments, if `args` call a launcher: with any program first that is not one
/// of gpumake's commands, or through a link that bears a compiler's name.
pub(crate) fn requested(
    mut args: impl Iterator<Item = OsString>,
    is_command: impl Fn(&str) -> bool,
) -> Option<(PathBuf, Vec<OsString>)> {
    let own_name = PathBuf::from(PathBuf::from(args.next()?).file_name()?);
    let mut args = args.peekable();
    let names_command = |word: &OsString| word.to_str().is_some_and(&is_command);
    if CompilerKind::of(&own_name).is_some()
        || (!args.peek().is_some_and(names_command) && stands_in_for_another(&own_name))
    {
        return Some((own_name, args.collect()));
    }
    // A build may be given the launcher twice.
    let first = args.find(|word| !is_own_name(Path::new(word)))?;
    if names_command(&first) || first.as_encoded_bytes().starts_with(b"-") {
        return None;
    }
    let first = PathBuf::from(first);
    let is_program =
        CompilerKind::of(&first).is_some() || first.components().count() > 1 || is_on_path(&first);
    is_program.then(|| (first, args.collect()))
}

fn is_own_name(path: &Path) -> bool {
    let name = program::file_name(path);
    name.strip_suffix(EXE_SUFFIX).unwrap_or(name) == OWN_NAME
}

/// Whether gpumake was called by the name of another program, as through a link named `mpicxx`.
fn stands_in_for_another(own_name: &Path) -> bool {
    !own_name.to_string_lossy().starts_with(OWN_NAME) && is_on_path(own_name)
}

/// Whether `PATH` has a program of this name that does not lead back to gpumake.
fn is_on_path(name: &Path) -> bool {
    let engine = session::engine_for_probes();
    let mut found = program::find_all(&Environment::new(&engine), name);
    found.next().is_some()
}

pub(crate) fn run(compiler: &Path, args: Vec<OsString>) -> Outcome {
    let engine = session::engine(None)?.within_build(gpumake_report::build::calling_build());
    let command = Command::new(compiler, std::env::current_dir()?).args(args);
    let launched = compile::launch(&engine, &command);
    // Jobserver tokens go back, and uploads end, before this process does.
    drop(engine);
    match launched? {
        Launch::Done(compiled) => {
            let output = compiled.output;
            io::stderr().write_all(&output.stderr)?;
            io::stdout().write_all(&output.stdout)?;
            Ok(output.exit_code().into())
        }
        Launch::Replace(command) => {
            let source = replace_process(&mut command.to_process());
            let program = command.program;
            Err(Error::Start { program, source }.into())
        }
    }
}
