//! The cut-off: clang's optimiser runs only if the front end's IR has changed.
//!
//! Every result comes from clang's own command. Compiling saved IR instead would give other code,
//! since the back end takes some settings from the language: for CUDA, it then fuses fewer
//! multiplications with additions. So the IR serves only as a [`fingerprint`].
//!
//! From release 18, clang can write its IR on the way into the optimiser. That run is watched, and
//! stopped if the IR is known, so an edit to a kernel costs nothing extra. With an older clang the
//! front end has to run apart, which it does only if it is a small part of the compile.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gpumake_engine::journal::Outcome;
use gpumake_engine::sys::paths::NULL_DEVICE;
use gpumake_engine::{
    Action, Description, Digest, Ended, Key, Output, Product, Reach, Result, Validator,
};
use serde::{Deserialize, Serialize};

use super::cc1::Cc1;
use super::{diagnostic_pragmas, fingerprint};
use crate::cutoff_policy::CutoffPolicy;
use crate::plan::Context;
use crate::stages;

/// A front end that runs apart should take at most one part in this many of the whole compile.
const SHARE_OF_FRONT_END: u32 = 4;

/// The front end's share is taken to be small, until it has been measured, if the compile takes this long.
const LONG_COMPILE: Duration = Duration::from_secs(3);

const HAS_MESSAGES: &str = "the optimiser has messages, whose lines the IR does not show";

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
            "code under diagnostic pragmas",
            diagnostic_pragmas::reach(preprocessed)?,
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
        let (job, mut attempt) = (self.context.job, Attempt::default());
        let mut finished = None;
        if policy == CutoffPolicy::Auto && self.can_dump()? {
            match self.watch(&mut attempt)? {
                Ended::Exited(output) => finished = Some(output),
                Ended::Stopped(output) if (self.context.is_in_vain)() => {
                    return Ok(Output {
                        status: Output::failure().status,
                        ..output
                    });
                }
                Ended::Stopped(output) if output.stderr.is_empty() => {
                    attempt.messages = Some(Output::default())
                }
                // clang has yet to print the number of its warnings.
                Ended::Stopped(_) => attempt.messages = self.front_end()?.messages,
            }
        } else {
            if policy == CutoffPolicy::Auto && !self.is_front_end_cheap() {
                finished = Some(job.execute(self.action)?);
            }
            if policy == CutoffPolicy::Always || self.is_front_end_cheap() {
                attempt = self.front_end()?;
            }
            attempt.messages.take_if(|_| finished.is_some());
        }
        let compile = || {
            let output = finished.map_or_else(|| job.execute(self.action), Ok)?;
            let reason = match diagnostic_pragmas::names_option(&output.stderr, "[-") {
                true => Some(HAS_MESSAGES),
                false => (!is_untouched()).then_some("a file changed during the compile"),
            };
            reason.inspect(|reason| job.remark(self.action, reason));
            let observations =
                reason.map_or(Ok(Default::default()), |reason| Err(reason.to_owned()));
            Ok(Product::new(output, observations))
        };
        Ok(job
            .reuse(self.action, &mut attempt, Outcome::CutOff, compile)?
            .output)
    }

    /// Compiles, and stops as soon as the IR turns out to have a result.
    fn watch(&self, attempt: &mut Attempt) -> Result<Ended> {
        let mut dump = Dump::new(self.action.outputs[0].with_added_extension("dump"));
        let action = self
            .action
            .with_command(self.action.command.clone().args(dump.options()));
        let goes_on = |_| {
            let is_known = dump.has_come_to_rest() && {
                attempt.key = dump.fingerprint().map(|it| self.key_of(it));
                (attempt.key.iter()).any(|key| self.context.cache().contains(key, Reach::Shared))
            };
            !is_known && !(self.context.is_in_vain)()
        };
        let ended = self
            .context
            .job
            .execute_watched(&action, stages::FRONT_END, goes_on)?;
        attempt.key = dump.fingerprint().map(|it| self.key_of(it));
        Ok(ended)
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
            true => Attempt {
                key: Some(self.key_of(fingerprint::of(&ir)?)),
                messages: Some(output),
                is_looked_up: false,
            },
            false => Attempt::default(),
        })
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
            .args(Dump::new(self.context.scratch.to_owned()).options())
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

/// The IR that a run writes before the optimiser's first pass.
struct Dump {
    folder: PathBuf,
    /// Its size at the last look.
    size: u64,
    /// Its size when it was last hashed, and that hash.
    hashed: Option<(u64, Digest)>,
}

impl Dump {
    fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            size: 0,
            hashed: None,
        }
    }

    fn options(&self) -> [String; 4] {
        let folder = format!("-ir-dump-directory={}", self.folder.display());
        [
            "-mllvm",
            "-print-before=annotation2metadata",
            "-mllvm",
            &folder,
        ]
        .map(String::from)
    }

    fn file(&self) -> Option<(PathBuf, u64)> {
        let entry = std::fs::read_dir(&self.folder).ok()?.next()?.ok()?;
        Some((entry.path(), entry.metadata().ok()?.len()))
    }

    /// Whether it is new, and has not grown since the last look. It may still be unfinished, but then it
    /// equals no finished one, which defines every node that it uses and no other.
    fn has_come_to_rest(&mut self) -> bool {
        let size = self.file().map_or(0, |(_, size)| size);
        std::mem::replace(&mut self.size, size) == size
            && size > self.hashed.map_or(0, |(size, _)| size)
    }

    /// `None` if there is none, as without optimisation.
    fn fingerprint(&mut self) -> Option<Digest> {
        let (file, size) = self.file()?;
        if self.hashed.is_none_or(|(hashed, _)| hashed != size) {
            self.hashed = Some((size, fingerprint::of(&file).ok()?));
        }
        Some(self.hashed?.1)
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
