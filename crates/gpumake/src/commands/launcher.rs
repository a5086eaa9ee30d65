//! The launcher: `gpumake COMPILER ARGS…` stands in for `COMPILER ARGS…`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

use gpumake_engine::{Command, Error};
use gpumake_project::replace_process;
use gpumake_toolchain::compile::{self, Family, Launch};

use crate::exit::Outcome;
use crate::help::examples;
use crate::session;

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
        .about("Run nvcc through the cache; likewise gcc, clang, or any compiler by its path")
        .disable_help_flag(true)
        .arg(args)
        .after_help(examples([
            "gpumake nvcc -c kernel.cu -arch=sm_90",
            "gpumake g++ -c host.cpp",
            "cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=gpumake",
        ]))
}

/// The compiler and its arguments, if `args` call a launcher: with a compiler's name or any path
/// first, or through a link that bears a compiler's name.
pub(crate) fn requested(
    mut args: impl Iterator<Item = OsString>,
) -> Option<(PathBuf, Vec<OsString>)> {
    let own_name = PathBuf::from(args.next()?);
    if Family::of(&own_name).is_some() {
        return Some((own_name.file_name()?.into(), args.collect()));
    }
    let first = PathBuf::from(args.next()?);
    let is_option = first.as_os_str().as_encoded_bytes().starts_with(b"-");
    let is_compiler = Family::of(&first).is_some() || first.components().count() > 1;
    (is_compiler && !is_option).then(|| (first, args.collect()))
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
            Ok(as_a_shell_reports(output.status))
        }
        Launch::Replace(command) => {
            let source = replace_process(&mut command.to_process());
            let program = command.program;
            Err(Error::Start { program, source }.into())
        }
    }
}

fn as_a_shell_reports(status: ExitStatus) -> ExitCode {
    let code = (status.code()).or(status.signal().map(|signal| 128 + signal));
    let code = code.and_then(|code| u8::try_from(code).ok());
    code.map_or(ExitCode::FAILURE, ExitCode::from)
}
