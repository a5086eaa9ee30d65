//! Counts work against the budget although a process that is already running does it.

use std::time::{Instant, SystemTime};

use crate::budget::Request;
use crate::journal::{Outcome, StageRecord};
use crate::{Action, Job, Output, Result};

impl Job<'_> {
    /// As [`Self::execute`], with `work` in place of the action's command. Its memory cannot be told
    /// from the rest of that process's, so the stage's guess is reserved every time.
    pub fn execute_with(
        &self,
        action: &Action,
        work: impl FnOnce() -> Result<Output>,
    ) -> Result<Output> {
        self.turn.set_waiting(true);
        let _share = self.engine.acquire(Request {
            memory: action.stage.guess.memory,
            priority: self.priority_of(action),
            alone: false,
        });
        self.turn.set_waiting(false);
        let (started, clock) = (SystemTime::now(), Instant::now());
        let output = work()?;
        let outcome = if output.status.success() {
            Outcome::Ran
        } else {
            Outcome::Failed
        };
        let record = StageRecord {
            elapsed: clock.elapsed(),
            ..StageRecord::new(action, outcome, started)
        };
        self.note(action.stage, record);
        Ok(output)
    }
}
