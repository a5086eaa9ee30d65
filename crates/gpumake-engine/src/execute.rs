//! Really runs an action: on a remote worker, or here within the budget.

use std::time::{Instant, SystemTime};

use bytesize::ByteSize;

use crate::budget::Request;
use crate::journal::{Outcome, StageRecord};
use crate::out_of_memory::ran_out_of_memory;
use crate::priority::Priority;
use crate::remote::{Executed, Portable, RemoteExecutor};
use crate::sys::process;
use crate::{Action, Job, Output, Result};

impl Job<'_> {
    /// Runs an action without asking the cache.
    pub fn execute(&self, action: &Action) -> Result<Output> {
        let output = match self.engine.executor().zip(action.portable.as_ref()) {
            Some((executor, portable)) => self.execute_anywhere(action, executor, portable)?,
            None => self.execute_locally(action)?,
        };
        if output.status.success() {
            action.check_outputs()?;
            action.scrub()?;
        }
        Ok(output)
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
                self.note(StageRecord {
                    elapsed,
                    saved,
                    ..record
                });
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
        let recorded = self.recorded_cost(action);
        let mut request = Request {
            // An edit can make a stage somewhat larger than it was.
            memory: recorded.map_or(action.stage.guess.memory, |cost| cost.memory / 4 * 5),
            priority: Priority {
                is_urgent: action.is_urgent,
                chain: self.expected_duration(action) + self.turn.followed_by,
            },
            alone: false,
        };
        let (output, _) = self.attempt(action, request)?;
        if !ran_out_of_memory(&output) {
            return Ok(output);
        }
        request.alone = true;
        let (mut output, peak_memory) = self.attempt(action, request)?;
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
        Ok(output)
    }

    fn attempt(&self, action: &Action, request: Request) -> Result<(Output, u64)> {
        self.turn.set_waiting(true);
        let _share = self.engine.acquire(request);
        self.turn.set_waiting(false);
        log::debug!("running {}", action.command);
        let started = SystemTime::now();
        let (output, usage) = process::run(&action.command)?;
        let outcome = if output.status.success() {
            Outcome::Ran
        } else {
            Outcome::Failed
        };
        self.note(StageRecord {
            elapsed: usage.elapsed,
            cpu: usage.cpu,
            peak_memory: usage.peak_memory,
            ..StageRecord::new(action, outcome, started)
        });
        Ok((output, usage.peak_memory))
    }
}
