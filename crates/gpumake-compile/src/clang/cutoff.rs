//! The cut-off: clang's optimiser runs only if the front end's IR has changed.
//!
//! Every result comes from clang's own command. Compiling saved IR instead would give other code,
//! since the back end takes some settings from the language: for CUDA, it then fuses fewer
//! multiplications with additions. So the IR serves only as a [`fingerprint`].
//!
//! From release 18, clang can write its IR on the way into the optimiser. That run is watched, and
//! stopped if the IR is known, so an edit to a kernel costs nothing extra. With an older clang the
//! front end has to run apart, which it does only if it is a small part of the compile.

use std::path::Path;
use std::time::Duration;

use gpumake_engine::journal::Outcome;
use gpumake_engine::sys::paths::NULL_DEVICE;
use gpumake_engine::{
    Action, Description, Digest, Ended, Key, Observations, Output, Product, Reach, Result,
    Validator,
};
use serde::{Deserialize, Serialize};

use super::cc1::Cc1;
use super::dump::Dump;
use super::fingerprint::Positions;
use super::{fingerprint, hidden_warnings};
use crate::command_line::CommandLine;
use crate::cutoff_policy::CutoffPolicy;
use crate::plan::Context;
use crate::stages;

/// A front end that runs apart should take at most one part in this many of the whole compile.
const SHARE_OF_FRONT_END: u32 = 4;

/// The front end's share is taken to be small, until it has been measured, if the compile takes this long.
const LONG_COMPILE: Duration = Duration::from_secs(3);

/// The pass of one architecture.
pub(super) struct Cutoff<'a> {
    context: &'a Context<'a>,
    action: &'a Action,
    cc1: &'a Cc1,
    /// The programs and the files that options name.
    tools: Key,
    /// All that decides the result besides the IR.
    key: Key,
}

impl<'a> Cutoff<'a> {
    pub(super) fn new(
        context: &'a Context<'a>,
        (action, cc1): (&'a Action, &'a Cc1),
        tools: Key,
        preprocessed: &Path,
    ) -> Result<Self> {
        let key = (tools.clone().arguments(cc1.back_end_options())).file(
            "code that may hide warnings",
            hidden_warnings::hash(preprocessed)?,
        );
        Ok(Self {
            context,
            action,
            cc1,
            tools,
            key,
        })
    }

    /// Makes the action's output. `is_untouched` tells whether the source is still as it was preprocessed.
    pub(super) fn run(
        &self,
        policy: CutoffPolicy,
        is_untouched: &mut dyn FnMut() -> bool,
    ) -> Result<Output> {
        let (mut attempt, finished) = match policy {
            CutoffPolicy::Off => (Attempt::default(), None),
            CutoffPolicy::Always => (self.front_end()?, None),
            CutoffPolicy::Auto if self.can_dump()? => self.watch()?,
            CutoffPolicy::Auto if self.is_front_end_cheap() => (self.front_end()?, None),
            CutoffPolicy::Auto => self.compile_first()?,
        };
        let (job, has_fingerprint) = (self.context.job, attempt.key.is_some());
        let compile = || {
            let output = finished.map_or_else(|| job.execute(self.action), Ok)?;
            let has_messages = hidden_warnings::names_option(&output.stderr, "[-");
            if output.status.success() && job.recorded_cost(self.action).is_some() {
                job.remark(
                    self.action,
                    why_it_ran(policy, has_fingerprint, has_messages),
                );
            }
            let observations = match has_messages || !is_untouched() {
                true => Err("the IR alone did not decide the result".to_owned()),
                false => Ok(Observations::default()),
            };
            Ok(Product::new(output, observations))
        };
        let product = job.reuse(self.action, &mut attempt, Outcome::CutOff, compile)?;
        Ok(product.output)
    }

    /// Compiles, and stops as soon as the IR turns out to have a result.
    fn watch(&self) -> Result<(Attempt, Option<Output>)> {
        let Context {
            job, is_in_vain, ..
        } = self.context;
        let mut dump = Dump::new(
            self.action.outputs[0].with_added_extension("dump"),
            self.positions(),
        );
        let command = self
            .action
            .command
            .clone()
            .args(Dump::options(&dump.folder));
        let has_result = |ir| {
            self.context
                .cache()
                .contains(&self.key_of(ir), Reach::Shared)
        };
        let stops = |dump: &mut Dump| {
            is_in_vain() || (dump.has_come_to_rest() && dump.fingerprint().is_some_and(has_result))
        };
        let action = self.action.with_command(command);
        let (messages, finished) = match job
            .execute_watched(&action, stages::FRONT_END, |_| !stops(&mut dump))?
        {
            Ended::Exited(output) => (None, Some(output)),
            Ended::Stopped(_) if is_in_vain() => (None, Some(Output::failure())),
            Ended::Stopped(output) if output.stderr.is_empty() => (Some(Output::default()), None),
            // clang has yet to print the number of its warnings.
            Ended::Stopped(_) => (self.front_end()?.messages, None),
        };
        let key = dump.fingerprint().map(|ir| self.key_of(ir));
        Ok((Attempt::new(key, messages), finished))
    }

    /// Compiles, and then takes a fingerprint for later edits if that turns out to be cheap.
    fn compile_first(&self) -> Result<(Attempt, Option<Output>)> {
        let output = self.context.job.execute(self.action)?;
        let key = match output.status.success() && self.is_front_end_cheap() {
            true => self.front_end()?.key,
            false => None,
        };
        Ok((Attempt::new(key, None), Some(output)))
    }

    /// Runs the front end alone. If that fails, the compile will say why.
    fn front_end(&self) -> Result<Attempt> {
        let ir = self.action.outputs[0].with_added_extension("ll");
        let command = (self.cc1.without_action())
            .args(["-emit-llvm", "-disable-llvm-passes", "-o"])
            .arg(&ir);
        let action = self
            .action
            .as_stage(stages::FRONT_END)
            .with_command(command);
        let output = self.context.job.execute(&action)?;
        Ok(match output.status.success() {
            true => Attempt::new(
                Some(self.key_of(fingerprint::of(&ir, self.positions())?)),
                Some(output),
            ),
            false => Attempt::default(),
        })
    }

    /// An output that is IR itself holds the positions.
    fn positions(&self) -> Positions {
        match self
            .action
            .command
            .has_any(&["-emit-llvm", "-emit-llvm-bc"])
        {
            true => Positions::Count,
            false => Positions::Ignored,
        }
    }

    fn key_of(&self, fingerprint: Digest) -> Key {
        self.key.clone().file("IR", fingerprint)
    }

    /// Whether this clang knows the options of a [`Dump`].
    fn can_dump(&self) -> Result<bool> {
        let (key, cache) = (
            self.tools
                .clone()
                .setting("question", "can it dump its IR?"),
            self.context.cache(),
        );
        if let Some(known) = cache.get(&key, Reach::Local) {
            return Ok(known);
        }
        let question = (self.action.command.without_args().arg("-cc1"))
            .args(Dump::options(self.context.scratch))
            .args(["-fsyntax-only", NULL_DEVICE]);
        let can = self
            .context
            .job
            .execute(&stages::query(question))?
            .status
            .success();
        cache.set(&key, &can);
        Ok(can)
    }

    /// Judges by this job's compile if it has run, and else by the last.
    fn is_front_end_cheap(&self) -> bool {
        let job = self.context.job;
        let recorded = |stage| {
            job.recorded_cost(&self.action.as_stage(stage))
                .map(|it| it.duration)
        };
        let whole =
            Some(job.work_of(stages::DEVICE, &self.action.variant)).filter(|it| !it.is_zero());
        let whole = whole.or(recorded(stages::DEVICE)).unwrap_or_default();
        whole >= recorded(stages::FRONT_END).map_or(LONG_COMPILE, |it| it * SHARE_OF_FRONT_END)
    }
}

/// What `gpumake explain` says of an optimiser that has run again.
fn why_it_ran(policy: CutoffPolicy, has_fingerprint: bool, has_messages: bool) -> &'static str {
    match policy {
        CutoffPolicy::Off => "GPUMAKE_CUTOFF is off",
        _ if has_messages => "the optimiser has warnings, which only a full run can repeat",
        _ if has_fingerprint => "the device code or its flags changed",
        _ => "this compile is too short or too little optimised for a fingerprint to pay",
    }
}

/// What is known of this compile before its optimiser.
#[derive(Default)]
struct Attempt {
    /// Set if its IR is known.
    key: Option<Key>,
    /// Those of the front end. Set only if the optimiser has yet to run.
    messages: Option<Output>,
    is_looked_up: bool,
}

impl Attempt {
    fn new(key: Option<Key>, messages: Option<Output>) -> Self {
        Self {
            key,
            messages,
            is_looked_up: false,
        }
    }
}

/// The messages of a result without their numbers and spaces, which change when lines move.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Evidence(Vec<u8>);

impl Evidence {
    fn of(output: &Output) -> Self {
        let text = output.stdout.iter().chain(&output.stderr).copied();
        Self(
            text.filter(|it| !it.is_ascii_digit() && !it.is_ascii_whitespace())
                .collect(),
        )
    }
}

impl Validator for Attempt {
    type Evidence = Evidence;

    fn next_key(&mut self) -> Result<Option<(Key, Reach)>> {
        let is_due = self.messages.is_some() && !std::mem::replace(&mut self.is_looked_up, true);
        Ok(self
            .key
            .clone()
            .filter(|_| is_due)
            .map(|key| (key, Reach::Shared)))
    }

    /// The optimiser was silent if the result has no messages, or only those that the front end gives now.
    fn validate(&mut self, evidence: &mut Evidence) -> Option<Product> {
        let messages = self.messages.clone()?;
        (evidence.0.is_empty() || *evidence == Evidence::of(&messages)).then(|| messages.into())
    }

    fn describe(&mut self, product: &Product) -> Result<Option<Description<Evidence>>> {
        let key = self.key.clone().filter(|_| product.observations.is_ok());
        Ok(key.map(|key| Description {
            key,
            evidence: Evidence::of(&product.output),
            blobs: Vec::new(),
        }))
    }
}
