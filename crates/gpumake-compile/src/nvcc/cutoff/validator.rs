//! Decides whether an earlier result of the optimiser is right for the source as it is now.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gpumake_engine::journal::Outcome;
use gpumake_engine::{
    Action, Description, Digest, Flow, Graph, Job, Key, Output, Product, Reach, Result, Validator,
    search,
};
use serde::{Deserialize, Serialize};

use super::fingerprints::{self, Until};
use super::messages;
use super::pass::{FrontEndRun, Pass};
use super::policy::CiccSupport;
use crate::formats::text;
use crate::nvcc::command_line::CommandLine;
use crate::nvcc::module_id::ModuleId;
use crate::nvcc::preprocessed::{SourceLocationUse, Stripped};
use crate::nvcc::tool_options::MAKES_IR;
use crate::stages;

/// The fingerprints cost about three runs of the front end, and one of those about twice the
/// preprocessor. They pay where the optimiser takes longer than that.
const PAYS_FROM_PREPROCESSOR_RUNS: u32 = 6;

/// How many earlier results with the same C fingerprint are compared by their IR.
const MOST_COMPARISONS: usize = 2;

/// Makes the outputs of a pass whose source the cache has never seen.
pub(super) fn reuse_or_run(
    pass: &Pass<'_>,
    speculation: Option<Arc<FrontEndRun>>,
) -> Result<Product> {
    let job = pass.context.job;
    let run = || job.execute(&pass.action).map(Product::from);
    let Some(stripped) = pass.stripped() else {
        return run();
    };
    let mut attempt = Attempt {
        pass,
        stripped,
        module_id: pass.context.values.get(&pass.files.module_id.artifact),
        speculation,
        front_end: None,
        comparisons: 0..0,
        pays: false,
    };
    // The front end writes the other outputs.
    let code = [&pass.files.ptx].into_iter().chain(&pass.files.lto_ir);
    let outputs = code.map(|file| file.path().to_owned()).collect();
    let optimiser = Action {
        outputs,
        ..pass.action.clone()
    };
    let product = job.reuse(&optimiser, &mut attempt, Outcome::CutOff, run)?;
    if let Some(id) = attempt
        .module_id
        .filter(|_| product.output.status.success())
    {
        pass.remember_miss(ModuleId::clone(&id), attempt.pays)?;
    }
    Ok(product)
}

/// What is stored with a result of the optimiser.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Evidence {
    /// The blob of the source, from which its IR fingerprint can be made.
    source: Digest,
    /// The module id, if the code holds it.
    module_id: Option<ModuleId>,
    /// How many messages the run gave.
    messages: usize,
    pays: bool,
}

struct Attempt<'a> {
    pass: &'a Pass<'a>,
    stripped: &'a Stripped,
    /// `None` until the full run, if that is what makes it.
    module_id: Option<Arc<ModuleId>>,
    /// The speculative run of the front end, until it has been tried.
    speculation: Option<Arc<FrontEndRun>>,
    /// The run whose C fingerprint is being looked up.
    front_end: Option<Arc<FrontEndRun>>,
    /// The comparisons of IR that are left for that look-up.
    comparisons: Range<usize>,
    pays: bool,
}

impl Validator for Attempt<'_> {
    type Evidence = Evidence;

    /// The speculative run is tried first. If that had the wrong module id, a new run follows.
    fn next_key(&mut self) -> Result<Option<(Key, Reach)>> {
        let Some(id) = self.module_id.clone() else {
            return Ok(None);
        };
        let run = match (self.speculation.take(), &self.front_end) {
            (Some(run), _) if run.module_id == *id || !shows_module_id(&run) => run,
            (_, Some(last)) if last.module_id == *id => return Ok(None),
            _ if self.pass.is_promising() => {
                Arc::new(self.pass.run_front_end(ModuleId::clone(&id))?)
            }
            _ => return Ok(None),
        };
        let key = run
            .output
            .status
            .success()
            .then(|| self.key(&run.module_id));
        (self.front_end, self.comparisons) = (Some(run), 0..MOST_COMPARISONS);
        Ok(key.transpose()?.map(|key| (key, Reach::Shared)))
    }

    fn validate(&mut self, earlier: &mut Evidence) -> Option<Product> {
        let (run, id) = (self.front_end.clone()?, self.module_id.clone()?);
        let has_right_id = run.module_id == *id;
        let messages = messages::count(&run.output);
        let is_valid = (earlier.module_id.as_ref()).is_none_or(|held| has_right_id && *held == *id)
            && if earlier.source == Digest::of_file(self.source()).ok()? {
                earlier.messages == messages && self.needs_no_position()
            } else {
                self.comparisons.next().is_some() && self.has_same_ir(earlier.source, messages)
            }
            // A run with the wrong module id is reused if that id appears only in the generated C.
            && (has_right_id || id.substitute(&run.module_id, self.pass.device_c()).ok()?);
        self.pays = earlier.pays;
        is_valid.then(|| run.output.clone().into())
    }

    fn describe(&mut self, product: &Product) -> Result<Option<Description<Evidence>>> {
        let (pass, job) = (self.pass, self.pass.context.job);
        let id = self
            .module_id
            .insert(ModuleId::read(pass.files.module_id.artifact.path())?.into())
            .clone();
        let (holds_id, holds_positions) = self.inspect_code(&id)?;
        if holds_id {
            pass.cutoff.module_ids.make_canonical(pass.context, &id);
        }
        let is_reusable = !holds_positions && messages::precede_optimiser(&product.output);
        let [optimiser, preprocessor] = [stages::CICC, stages::PREPROCESS]
            .map(|stage| job.work_of(stage, &pass.action.variant));
        self.pays = is_reusable && optimiser > preprocessor * PAYS_FROM_PREPROCESSOR_RUNS;
        let Some(source) = is_reusable
            .then(|| pass.cache().put_file(self.source()))
            .flatten()
        else {
            return Ok(None);
        };
        pass.remember_source(self.stripped, &id);
        Ok(Some(Description {
            key: self.key(&id)?,
            evidence: Evidence {
                source,
                module_id: holds_id.then(|| ModuleId::clone(&id)),
                messages: messages::count(&product.output),
                pays: self.pays,
            },
            blobs: vec![source],
        }))
    }
}

impl Attempt<'_> {
    /// The key of the results with the C fingerprint that cicc has just written under `id`.
    fn key(&self, id: &ModuleId) -> Result<Key> {
        let fingerprint = fingerprints::of_device_c(self.pass.device_c(), id, self.keeps_lines())?;
        let layout = if self.keeps_lines() {
            "kept"
        } else {
            "dropped"
        };
        Ok(self
            .pass
            .flags_key("optimised")
            .setting("layout", layout)
            .file("C fingerprint", fingerprint))
    }

    /// Whether the layout of the source can be part of the result.
    fn keeps_lines(&self) -> bool {
        self.pass.cutoff.tools.records_lines
            || self.stripped.location_use == SourceLocationUse::UserCode
    }

    /// The source as far as it counts.
    fn source(&self) -> &Path {
        match self.keeps_lines() {
            true => self.pass.files.source.path(),
            false => &self.stripped.path,
        }
    }

    /// Whether the source has the IR of an earlier one, and gives just that many messages.
    fn has_same_ir(&self, earlier_source: Digest, messages: usize) -> bool {
        let earlier = self.pass.own_file("earlier");
        if self.pass.cutoff.support != CiccSupport::SyntaxOnlyAndIr
            || self
                .pass
                .cache()
                .restore(earlier_source, &earlier, false)
                .is_none()
        {
            return false;
        }
        let [old, new] = [(); 2].map(|()| OnceLock::new());
        let sources = [
            (earlier.as_path(), "old", &old),
            (self.source(), "new", &new),
        ];
        let graph =
            Graph::from_iter(sources.map(|task| (task, stages::FINGERPRINT.guess.duration)));
        self.pass
            .context
            .job
            .run_graph(graph, |job, (source, name, fingerprint)| {
                if let Ok((output, ir)) = self.run_without_layout(job, source, name, Until::Ir)
                    && output.status.success()
                    && let Ok(ir) = Digest::of_file(&ir)
                {
                    fingerprint.get_or_init(|| (ir, messages::count(&output)));
                }
                Flow::Continue
            });
        old.get()
            .is_some_and(|(ir, _)| new.get() == Some(&(*ir, messages)))
    }

    /// A system header's `__builtin_LINE()` can feed an attribute such as `__maxnreg__`, which
    /// neither fingerprint sees. It does not if the source compiles where that call is no constant.
    fn needs_no_position(&self) -> bool {
        let compiles = || {
            self.run_without_layout(
                self.pass.context.job,
                self.source(),
                "pinned",
                Until::Syntax,
            )
        };
        self.stripped.location_use != SourceLocationUse::SystemHeader
            || self.keeps_lines()
            || compiles().is_ok_and(|(output, _)| output.status.success())
    }

    /// Runs cicc on `source` with every line on line 1, and gives the path of the IR, if any.
    fn run_without_layout(
        &self,
        job: &Job<'_>,
        source: &Path,
        name: &str,
        until: Until,
    ) -> Result<(Output, PathBuf)> {
        let pass = self.pass;
        let [input, id, ir] =
            ["ii", "module_id", "ltoir"].map(|kind| pass.own_file(&format!("{name}.{kind}")));
        if self.keeps_lines() {
            fs_err::copy(source, &input)?;
        } else {
            fingerprints::pin_lines(source, &input)?;
        }
        ModuleId::neutral().write(&id)?;
        let command = pass
            .action
            .command
            .clone()
            .replacing(pass.files.source.path(), &input);
        let action = Action {
            stage: stages::FINGERPRINT,
            command: fingerprints::neutral_command(&command, &id, &ir, until),
            inputs: vec![input, id],
            outputs: Vec::from_iter((until == Until::Ir).then(|| ir.clone())),
            scrubbed: Vec::new(),
            portable: None,
            ..pass.action.clone()
        };
        Ok((job.run(&action)?, ir))
    }

    /// Whether the code holds the module id, and whether it holds a name made from a position.
    fn inspect_code(&self, id: &ModuleId) -> Result<(bool, bool)> {
        let is_text = !self.pass.action.command.has_any(&MAKES_IR);
        let (mut holds_id, mut holds_positions) = (false, false);
        // IR is compressed, but it has no name that the generated C lacks.
        let file = if is_text {
            self.pass.files.ptx.path()
        } else {
            self.pass.device_c()
        };
        text::for_each_line(file, |line| {
            holds_id |= search::contains(line, id.as_str());
            holds_positions |= is_text && search::contains(line, fingerprints::POSITIONAL_NAME);
            Ok(())
        })?;
        Ok((holds_id, holds_positions))
    }
}

/// Whether a run's stub or messages hold its module id, so that it cannot stand for another.
fn shows_module_id(run: &FrontEndRun) -> bool {
    let mut texts = run.stub.iter().chain([&run.output.stderr]);
    texts.any(|text| search::contains(text, run.module_id.as_str()))
}
