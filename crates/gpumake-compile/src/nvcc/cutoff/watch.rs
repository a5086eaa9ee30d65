//! Watches a full run of cicc, and stops it if its optimiser is not needed.
//!
//! When cicc's front end is over, all but the last buffer of the device code as C is on the disk.
//! Only if that begins an earlier result's outline is the run stopped for a proof. So after an edit
//! to a kernel, the attempt has cost nothing.

use std::io;
use std::time::Duration;

use gpumake_engine::{Action, Ended, Output, Product, Result};

use super::history::{Evidence, History};
use super::pass::Pass;
use super::validator::Attempt;
use crate::command_line::CommandLine;
use crate::formats::text;
use crate::nvcc::module_id::ModuleId;
use crate::nvcc::tool_options::GENERATED_C;
use crate::stages;

pub(super) enum Watched {
    Finished(Output),
    /// The code so far is that of an earlier result. `is_nearly_whole` if little of it is unseen.
    Matches {
        earlier: Evidence,
        is_nearly_whole: bool,
    },
    /// An earlier step has failed, or the code holds a wrong module id that cannot be changed.
    Useless,
}

/// Runs `action`, unless the cache has its result. It is compared with earlier results only if it
/// `may_match`.
pub(super) fn run(pass: &Pass<'_>, action: &Action, may_match: bool) -> Result<Watched> {
    let mut watch = Watch {
        pass,
        may_match,
        front_end_time: None,
        is_id_checked: false,
        stop: None,
    };
    let product = pass.context.job.run_with(action, || watch.compile(action));
    (watch.stop).map_or_else(|| Ok(Watched::Finished(product?.output)), Ok)
}

struct Watch<'a> {
    pass: &'a Pass<'a>,
    may_match: bool,
    front_end_time: Option<Duration>,
    /// Whether the run's module id has been compared with the real one.
    is_id_checked: bool,
    stop: Option<Watched>,
}

impl Watch<'_> {
    /// A run that is stopped ends in an error, so that nothing is stored.
    fn compile(&mut self, action: &Action) -> Result<Product> {
        let (pass, job) = (self.pass, self.pass.context.job);
        let goes_on = |elapsed| {
            self.stop = self.reason_to_stop(elapsed);
            self.stop.is_none()
        };
        let ended = job.execute_watched(&pass.with_device_c(action), stages::FRONT_END, goes_on)?;
        let Ended::Exited(output) = ended else {
            return Err(io::Error::from(io::ErrorKind::Interrupted).into());
        };
        // A run that ended before its front end was seen to was all front end.
        Attempt::new(pass).store(output, self.front_end_time.unwrap_or(Duration::MAX))
    }

    fn reason_to_stop(&mut self, elapsed: Duration) -> Option<Watched> {
        let pass = self.pass;
        if (pass.context.is_in_vain)() {
            return Some(Watched::Useless);
        } else if !self.is_front_end_over() {
            return None;
        }
        let is_first_look = self.front_end_time.is_none();
        self.front_end_time.get_or_insert(elapsed);
        let id = ModuleId::read(&pass.id_file()).ok()?;
        if is_first_look && self.may_match {
            let start = pass.outline(&id).read_start().ok()?;
            if let Some((earlier, length)) = History(pass).with_outline(&start) {
                let is_nearly_whole = start.len() * 10 >= length * 9;
                return Some(Watched::Matches {
                    earlier,
                    is_nearly_whole,
                });
            }
        }
        let real = pass.context.values.get(&pass.files.module_id.artifact)?;
        let is_useless = !std::mem::replace(&mut self.is_id_checked, true)
            && !pass.can_rename(&id, &real)
            && text::contains(pass.device_c(), id.as_str()).ok()?;
        is_useless.then_some(Watched::Useless)
    }

    /// cicc closes a file that nothing reads right after it has written the device code.
    fn is_front_end_over(&self) -> bool {
        let file = self.pass.action.command.path(GENERATED_C);
        file.is_some_and(|file| file.metadata().is_ok_and(|it| it.len() > 0))
    }
}
