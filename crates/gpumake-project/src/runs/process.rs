//! Makes one run: starts its program, waits up to its limit, and ends whatever it left running.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use gpumake_engine::Command;

use super::{Case, Listener, Outcome, Status};
use crate::unix::Group;

/// How much of a run's output is kept, from its end.
const OUTPUT_LIMIT: u64 = 1 << 20;

static RUNNING: Mutex<Vec<Group>> = Mutex::new(Vec::new());

/// Ends every run in progress, and lets no other start. It is for a process that is about to exit
/// on a signal, which does not reach the runs' own process groups.
pub fn abandon_runs() {
    let running = running();
    running.iter().copied().for_each(Group::kill);
    std::mem::forget(running);
}

fn running() -> MutexGuard<'static, Vec<Group>> {
    RUNNING.lock().expect("no holder of this lock panics")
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

/// The exit status, or `None` at the time limit; and the output.
fn execute(
    command: &Command,
    limit: Option<Duration>,
    capture: bool,
) -> io::Result<(Option<ExitStatus>, String)> {
    // A file, as a pipe would keep us waiting for any process that the program leaves behind.
    let log = capture.then(tempfile::tempfile).transpose()?;
    let mut process = command.to_process();
    process.stdin(Stdio::null());
    if let Some(log) = &log {
        process.stdout(log.try_clone()?).stderr(log.try_clone()?);
    }
    let (mut child, group) = {
        let mut running = running();
        let (child, group) = Group::spawn(&mut process)?;
        running.push(group);
        (child, group)
    };
    let ending = std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        scope.spawn(move || sender.send(child.wait()));
        let ending = receiver.recv_timeout(limit.unwrap_or(Duration::MAX));
        group.kill();
        ending
    });
    running().retain(|other| *other != group);
    let status = match ending {
        Ok(status) => Some(status?),
        Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => None,
    };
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
