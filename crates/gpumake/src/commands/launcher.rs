//! The launcher: `gpumake COMPILER ARGS…` stands in for `COMPILER ARGS…`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use gpumake_engine::{Command, Error};
use gpumake_toolchain::compile::{self, Family, Launch};

use crate::exit::{self, Outcome};
use crate::session;

/// The compiler and its arguments, if this process was called as a launcher: with a compiler's
/// name or any path first, or through a link that bears a compiler's name.
pub(crate) fn requested() -> Option<(PathBuf, Vec<OsString>)> {
    let mut args = std::env::args_os();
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
    match launched {
        Ok(Launch::Done(compiled)) => {
            let output = compiled.output;
            io::stderr().write_all(&output.stderr)?;
            io::stdout().write_all(&output.stdout)?;
            let status = output
                .status
                .code()
                .or(output.status.signal().map(|signal| 128 + signal));
            Ok(ExitCode::from(
                status
                    .and_then(|status| u8::try_from(status).ok())
                    .unwrap_or(1),
            ))
        }
        Ok(Launch::Replace(command)) => {
            let source = command.to_process().exec();
            Err(Error::Start {
                program: command.program,
                source,
            }
            .into())
        }
        Err(error) if error.is_usage() => Err(exit::usage(error)),
        Err(error) => Err(error.into()),
    }
}
