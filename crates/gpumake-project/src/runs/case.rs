//! Runs one test, benchmark or task, and judges how it ended.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::ExitStatus;
use std::time::Instant;

use gpumake_engine::Command;
use gpumake_engine::sys::process::{has_crashed, run_in_group};

use super::outcome::{Listener, Outcome, Status};
use crate::target::Invocation;

/// How many bytes of a run's output are kept, from its end.
const OUTPUT_LIMIT: u64 = 1 << 20;

/// One test, benchmark or task that is ready to run.
pub(super) struct Case {
    pub(super) name: String,
    /// The program in its folder, with its arguments and variables.
    pub(super) program: Command,
    pub(super) invocation: Invocation,
}

impl Case {
    /// Runs the program. `gpu` is the GPU that it may use, if it needs one and there is one.
    pub(super) fn run(&self, gpu: Option<&str>, capture: bool, listener: &dyn Listener) -> Outcome {
        let (started, mut output) = (Instant::now(), String::new());
        let (status, reason) = if self.invocation.needs_gpu && gpu.is_none() {
            let reason = "it needs a GPU, and this machine has none";
            (Status::Skipped, reason.to_owned())
        } else {
            let command = self.command(gpu);
            listener.start(&self.name, &command);
            match self.execute(&command, capture.then_some(&mut output)) {
                Ok(ending) => self.judge(ending),
                Err(error) => {
                    let program = command.program.display();
                    (Status::Failed, format!("cannot run {program}: {error}"))
                }
            }
        };
        Outcome {
            name: self.name.clone(),
            status,
            reason: (status != Status::Passed).then_some(reason),
            seconds: started.elapsed().as_secs_f64(),
            output,
        }
    }

    fn command(&self, gpu: Option<&str>) -> Command {
        let mut command = self.program.clone();
        let visible = gpu.map(|gpu| ("CUDA_VISIBLE_DEVICES".into(), gpu.into()));
        // The table's own variables come later, and so win.
        command.variables.splice(..0, visible);
        command
    }

    /// Returns `None` at the time limit. What the program prints goes to `output`, if that is given.
    fn execute(
        &self,
        command: &Command,
        output: Option<&mut String>,
    ) -> io::Result<Option<ExitStatus>> {
        // With a pipe, we would wait for any process that the program leaves behind.
        let log = output.is_some().then(tempfile::tempfile).transpose()?;
        let status = run_in_group(command, log.as_ref(), self.invocation.timeout)?;
        if let Some((log, output)) = log.zip(output) {
            *output = tail(log)?;
        }
        Ok(status)
    }

    fn judge(&self, ending: Option<ExitStatus>) -> (Status, String) {
        let Some(ending) = ending else {
            let limit = self.invocation.timeout.unwrap_or_default().as_secs_f64();
            return (Status::TimedOut, format!("it ran for more than {limit} s"));
        };
        let Some(code) = ending.code().filter(|_| !has_crashed(ending)) else {
            return (
                Status::Crashed,
                ending.to_string().replace("signal:", "signal"),
            );
        };
        let status = match code {
            0 => Status::Passed,
            _ if code == i32::from(self.invocation.skip_status) => Status::Skipped,
            _ => Status::Failed,
        };
        (status, format!("exit status {code}"))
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
