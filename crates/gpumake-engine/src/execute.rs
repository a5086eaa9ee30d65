//! Really runs an action: on a remote worker, or here within the budget.

use std::time::{Instant, SystemTime};

use bytesize::ByteSize;

use crate::budget::Request;
use crate::journal::{Outcome, Step};
use crate::unix::process;
use crate::{Action, Job, Output, Result};

/// How compilers, and the drivers that run them, say that memory ran out.
const OUT_OF_MEMORY: [&str; 7] = [
    "Killed signal terminated program",
    "unable to execute command: Killed",
    "died due to signal 9",
    "virtual memory exhausted",
    "out of memory allocating",
    "LLVM ERROR: out of memory",
    "Memory allocation failure",
];

impl Job<'_> {
    /// Runs an action without asking the cache.
    pub fn execute(&self, action: &Action) -> Result<Output> {
        let output = match self.execute_remotely(action) {
            Some(output) => output,
            None => self.execute_locally(action)?,
        };
        if output.status.success() {
            action.scrub()?;
        }
        Ok(output)
    }

    /// A remote failure is not believed: the local run gives the true message and status.
    fn execute_remotely(&self, action: &Action) -> Option<Output> {
        let (executor, portable) = (self.engine.executor()?, action.portable.as_ref()?);
        let (started, clock) = (SystemTime::now(), Instant::now());
        let output = executor.execute(action, portable)?;
        output.status.success().then(|| {
            let step = Step::new(action, Outcome::Remote, started);
            let elapsed = clock.elapsed();
            self.note(Step { elapsed, ..step });
            output
        })
    }

    fn execute_locally(&self, action: &Action) -> Result<Output> {
        let recorded = self.recorded_cost(action.stage, &action.variant);
        let mut request = Request {
            // An edit can make a stage somewhat larger than it was.
            memory: recorded.map_or(action.stage.guess.memory, |cost| cost.memory / 4 * 5),
            priority: recorded.unwrap_or(action.stage.guess).duration + action.followed_by,
            alone: false,
        };
        let (output, _) = self.attempt(action, request)?;
        if !ran_out_of_memory(&output) {
            return Ok(output);
        }
        request.alone = true;
        let (mut output, peak_memory) = self.attempt(action, request)?;
        if ran_out_of_memory(&output) {
            let explanation = format!(
                "gpumake: error: {} was killed or ran out of memory on {}, and again when it ran \
                 alone, after using {}\n\
                 hint: give the build more memory, or split the file or its templates\n",
                action.stage.name,
                self.subject.display(),
                ByteSize(peak_memory),
            );
            output.stderr.extend(explanation.into_bytes());
        }
        Ok(output)
    }

    fn attempt(&self, action: &Action, request: Request) -> Result<(Output, u64)> {
        let _share = self.engine.acquire(request);
        log::debug!("running {}", action.command);
        let started = SystemTime::now();
        let (output, usage) = process::run(&action.command)?;
        let outcome = if output.status.success() {
            Outcome::Ran
        } else {
            Outcome::Failed
        };
        self.note(Step {
            elapsed: usage.elapsed,
            cpu: usage.cpu,
            peak_memory: usage.peak_memory,
            ..Step::new(action, outcome, started)
        });
        Ok((output, usage.peak_memory))
    }
}

fn ran_out_of_memory(output: &Output) -> bool {
    let says = |phrase: &&str| memchr::memmem::find(&output.stderr, phrase.as_bytes()).is_some();
    process::was_killed(output.status)
        || (!output.status.success() && OUT_OF_MEMORY.iter().any(says))
}
