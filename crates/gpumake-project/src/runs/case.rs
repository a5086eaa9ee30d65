//! Runs one test, benchmark or task, and judges how it ended.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use gpumake_engine::Command;
use gpumake_engine::sys::process::run_in_group;

use super::outcome::{Listener, Outcome, Status};
use crate::target::Invocation;

/// How many bytes of a run's output are kept, from its end.
const OUTPUT_LIMIT: u64 = 1 << 20;

/// One test, benchmark or task that is ready to run.
pub(super) struct Case {
    pub(super) name: String,
    /// The program in its folder, with no arguments yet.
    pub(super) program: Command,
    pub(super) invocation: Invocation,
    pub(super) more_args: Vec<OsString>,
}

pub(super) fn run(
    case: &Case,
    gpu: Option<&str>,
    capture: bool,
    listener: &dyn Listener,
) -> Outcome {
    let started = Instant::now();
    let (status, reason, output) = if case.invocation.needs_gpu && gpu.is_none() {
        (
            Status::Skipped,
            Some("it needs a GPU, and this machine has none".to_owned()),
            String::new(),
        )
    } else {
        let command = command(case, gpu);
        listener.start(&case.name, &command);
        match execute(&command, case.invocation.timeout, capture) {
            Ok((ending, output)) => {
                let (status, reason) = judge(ending, case);
                (status, reason, output)
            }
            Err(error) => (
                Status::Failed,
                Some(format!("cannot run {}: {error}", command.program.display())),
                String::new(),
            ),
        }
    };
    let (name, seconds) = (case.name.clone(), started.elapsed().as_secs_f64());
    Outcome {
        name,
        status,
        reason,
        seconds,
        output,
    }
}

fn command(case: &Case, gpu: Option<&str>) -> Command {
    let invocation = &case.invocation;
    let command = case
        .program
        .clone()
        .args(&invocation.args)
        .args(&case.more_args);
    let own = invocation
        .variables
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()));
    let variables = gpu
        .map(|gpu| ("CUDA_VISIBLE_DEVICES", gpu))
        .into_iter()
        .chain(own);
    variables.fold(command, |command, (name, value)| {
        command.with_variable(name, value)
    })
}

/// Returns the exit status, which is `None` after the time limit, and the captured output.
fn execute(
    command: &Command,
    limit: Option<Duration>,
    capture: bool,
) -> io::Result<(Option<ExitStatus>, String)> {
    // With a pipe, we would wait for any process that the program leaves behind.
    let log = capture.then(tempfile::tempfile).transpose()?;
    let status = run_in_group(command, log.as_ref(), limit)?;
    Ok((status, log.map(tail).transpose()?.unwrap_or_default()))
}

fn judge(ending: Option<ExitStatus>, case: &Case) -> (Status, Option<String>) {
    let Some(ending) = ending else {
        let limit = case.invocation.timeout.unwrap_or_default();
        return (
            Status::TimedOut,
            Some(format!("it ran for more than {} s", limit.as_secs_f64())),
        );
    };
    match ending.code() {
        Some(0) => (Status::Passed, None),
        Some(code) if code == i32::from(case.invocation.skip_status) => {
            (Status::Skipped, Some(format!("exit status {code}")))
        }
        Some(code) => (Status::Failed, Some(format!("exit status {code}"))),
        None => (
            Status::Crashed,
            Some(ending.to_string().replace("signal:", "signal")),
        ),
    }
}

fn tail(mut log: File) -> io::Result<String> {
    let skipped = log.metadata()?.len().saturating_sub(OUTPUT_LIMIT);
    let mut bytes = Vec::new();
    if skipped > 0 {
        bytes.extend(format!("[the first {skipped} bytes are left out]\n").into_bytes());
    }
    log.seek(SeekFrom::Start(skipped))?;
    log.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
