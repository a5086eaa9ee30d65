//! Really runs an action: on a remote worker, or here within the budget.

use std::time::{Duration, Instant, SystemTime};

use bytesize::ByteSize;

use crate::budget::Request;
use crate::journal::{Outcome, StageRecord};
use crate::out_of_memory::ran_out_of_memory;
use crate::priority::Priority;
use crate::remote::{Executed, Portable, RemoteExecutor};
use crate::sys::process;
use crate::{Action, Ended, Job, Output, Result, Stage};

/// Looks at a program that has run for so long, and says whether it should go on.
type Watch<'a> = &'a mut dyn FnMut(Duration) -> bool;

impl Job<'_> {
    /// Runs an action without asking the cache.
    pub fn execute(&self, action: &Action) -> Result<Output> {
        let output = match self.engine.executor().zip(action.portable.as_ref()) {
            Some((executor, portable)) => self.execute_anywhere(action, executor, portable)?,
            None => self.execute_locally(action)?,
        };
        finish(action, output)
    }

    /// Whether [`Self::execute`] would try a remote worker.
    pub fn would_send(&self, action: &Action) -> bool {
        self.engine.executor().is_some() && action.portable.is_some()
    }

    /// Runs an action here, and asks `goes_on` some twenty times a second. A run that this stops
    /// counts as one of the stage `stopped_as`.
    pub fn execute_watched(
        &self,
        action: &Action,
        stopped_as: Stage,
        mut goes_on: impl FnMut(Duration) -> bool,
    ) -> Result<Ended> {
        match self.execute_here(action, &mut goes_on)? {
            Ending::Exited(output, _) => finish(action, output).map(Ended::Exited),
            Ending::Stopped(output, record) => {
                let stage = stopped_as.name.to_owned();
                self.note(stopped_as, StageRecord { stage, ..record });
                Ok(Ended::Stopped(output))
            }
        }
    }

    fn execute_anywhere(
        &self,
        action: &Action,
        executor: &dyn RemoteExecutor,
        portable: &Portable,
    ) -> Result<Output> {
        let (started, clock) = (SystemTime::now(), Instant::now());
        match executor.execute(action, portable) {
            // A worker's disk can be full too.
            Some(Executed::Succeeded { .. }) if action.check_outputs().is_err() => {
                self.execute_locally(action)
            }
            Some(Executed::Succeeded { output, duration }) => {
                // A worker's cache may answer with the duration of a run long ago.
                let waited = clock.elapsed();
                let elapsed = duration.map_or(waited, |duration| duration.min(waited));
                let record =
                    StageRecord::new(action, Outcome::Remote, started + (waited - elapsed));
                let saved = duration.unwrap_or_default().saturating_sub(waited);
                self.note(
                    action.stage,
                    StageRecord {
                        elapsed,
                        saved,
                        ..record
                    },
                );
                Ok(output)
            }
            // A remote failure is not believed: the local run gives the true message and status.
            Some(Executed::Failed { exit_code, stderr }) => {
                let output = self.execute_locally(action)?;
                if output.status.success() {
                    executor.failed_only_there(action, exit_code, &stderr);
                }
                Ok(output)
            }
            None => self.execute_locally(action),
        }
    }

    fn execute_locally(&self, action: &Action) -> Result<Output> {
        match self.execute_here(action, &mut |_| true)? {
            Ending::Exited(output, _) => Ok(output),
            Ending::Stopped(..) => unreachable!("nothing stops it"),
        }
    }

    pub(crate) fn priority_of(&self, action: &Action) -> Priority {
        Priority {
            is_urgent: action.is_urgent,
            chain: self.expected_duration(action) + self.turn.followed_by,
        }
    }

    /// Runs the program, and once more alone if it runs out of memory.
    fn execute_here(&self, action: &Action, goes_on: Watch<'_>) -> Result<Ending> {
        let recorded = self.recorded_cost(action);
        let mut request = Request {
            // An edit can make a stage somewhat larger than it was.
            memory: recorded.map_or(action.stage.guess.memory, |cost| cost.memory / 4 * 5),
            priority: self.priority_of(action),
            alone: false,
        };
        match self.run_program(action, request, goes_on)? {
            Ending::Exited(output, _) if ran_out_of_memory(&output) => request.alone = true,
            ending => return Ok(ending),
        }
        let (mut output, peak_memory) = match self.run_program(action, request, goes_on)? {
            Ending::Exited(output, peak_memory) => (output, peak_memory),
            stopped => return Ok(stopped),
        };
        output.is_out_of_memory = ran_out_of_memory(&output);
        if output.is_out_of_memory {
            let explanation = format!(
                "gpumake: error: {} was killed or ran out of memory on {}, and again when it ran \
                 alone, after using {}\n\
                 hint: give the build more memory, or split the file or its templates\n",
                action.stage.name,
                self.subject().display(),
                ByteSize(peak_memory),
            );
            output.stderr.extend(explanation.into_bytes());
        }
        Ok(Ending::Exited(output, peak_memory))
    }

    fn run_program(&self, action: &Action, request: Request, goes_on: Watch<'_>) -> Result<Ending> {
        self.turn.set_waiting(true);
        let _share = self.engine.acquire(request);
        let wanted = (action.threads.filter(|_| !request.alone)).map_or(0, |it| it.most - 1);
        let idle_cores = std::iter::from_fn(|| self.engine.acquire_idle_core()).take(wanted);
        let idle_cores = Vec::from_iter(idle_cores);
        self.turn.set_waiting(false);
        let command = action.command_for(1 + idle_cores.len());
        log::debug!("running {command}");
        let started = SystemTime::now();
        let (ended, usage) = process::run(&command, goes_on)?;
        let outcome = match &ended {
            Ended::Exited(output) if !output.status.success() => Outcome::Failed,
            _ => Outcome::Ran,
        };
        let record = StageRecord {
            elapsed: usage.elapsed,
            cpu: usage.cpu,
            peak_memory: usage.peak_memory,
            ..StageRecord::new(action, outcome, started)
        };
        let output = match ended {
            Ended::Exited(output) => output,
            Ended::Stopped(output) => return Ok(Ending::Stopped(output, record)),
        };
        self.note(action.stage, record);
        Ok(Ending::Exited(output, usage.peak_memory))
    }
}

enum Ending {
    /// With the most memory that it used.
    Exited(Output, u64),
    /// With its record, which has not been noted.
    Stopped(Output, StageRecord),
}

fn finish(action: &Action, output: Output) -> Result<Output> {
    if output.status.success() {
        action.check_outputs()?;
        action.scrub()?;
    }
    Ok(output)
}
