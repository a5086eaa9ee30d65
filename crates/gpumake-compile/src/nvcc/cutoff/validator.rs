//! Decides whether an earlier result of the optimiser is right for the source as it is now, and
//! stores a new one.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gpumake_engine::journal::Outcome;
use gpumake_engine::{Description, Digest, Key, Output, Product, Reach, Result, Validator};

use super::history::{Evidence, History, PROOF_PAYS_FROM};
use super::line_tables;
use super::pass::{Pass, Run};
use super::proof::{self, Proof};
use super::refusal::Refusal;
use crate::command_line::CommandLine;
use crate::cutoff_policy::CutoffPolicy;
use crate::formats::text;
use crate::nvcc::device_c::POSITIONAL_NAME;
use crate::nvcc::module_id::ModuleId;
use crate::nvcc::tool_options::MAKES_IR;
use crate::nvcc::{incremental, messages, ptxas};
use crate::stages;

/// From here on, `explain` tells of incremental mode.
const SLOW_OPTIMISER: Duration = Duration::from_secs(5);

/// How many earlier results with the same C fingerprint are compared by their IR.
const MOST_COMPARISONS: usize = 2;

/// An earlier result, and what became of the comparison with its source.
pub(super) struct Comparison {
    pub(super) earlier: Evidence,
    pub(super) proof: Result<Proof, Refusal>,
}

pub(super) struct Attempt<'a> {
    pass: &'a Pass<'a>,
    /// The run whose C fingerprint is looked up, and the module id that the result must have.
    front_end: Option<(Arc<Run>, ModuleId)>,
    has_looked: bool,
    comparisons: Vec<Arc<Comparison>>,
    /// That of the result which is being reused.
    accepted: Option<Arc<Comparison>>,
    refusal: Option<Refusal>,
    /// How long the front end takes, if no run of it alone shows that.
    front_end_time: Option<Duration>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(pass: &'a Pass<'a>) -> Self {
        Self {
            pass,
            front_end: None,
            has_looked: false,
            comparisons: Vec::new(),
            accepted: None,
            refusal: None,
            front_end_time: None,
        }
    }

    /// Stores the full run that has just given `output`.
    pub(super) fn store(mut self, output: Output, front_end_time: Duration) -> Result<Product> {
        self.front_end_time = Some(front_end_time);
        self.reuse_or(|| Ok(output.into()))
    }

    /// Makes the outputs for the module id `id`, from an earlier result if the run of the
    /// `front_end` finds one. A `comparison` that has been made already is not made again.
    pub(super) fn reuse_or_compile(
        mut self,
        id: &ModuleId,
        front_end: Option<Arc<Run>>,
        comparison: Option<Arc<Comparison>>,
    ) -> Result<Product> {
        let (pass, job) = (self.pass, self.pass.context.job);
        self.front_end = front_end.map(|run| (run, id.clone()));
        self.comparisons.extend(comparison);
        self.reuse_or(|| {
            Ok(job
                .execute(&pass.with_device_c(&pass.full_run(Some(id))?))?
                .into())
        })
    }

    fn reuse_or(mut self, compile: impl FnOnce() -> Result<Product>) -> Result<Product> {
        let pass = self.pass;
        if pass.cutoff.policy == CutoffPolicy::Off {
            pass.context.job.remark(&pass.action, Refusal::Off);
            return compile();
        }
        (pass.context.job).reuse(&pass.action, &mut self, Outcome::CutOff, compile)
    }

    fn key(&self, outline: &[u8]) -> Key {
        (self.pass.flags_key("optimised")).file("C fingerprint", Digest::of(outline))
    }

    /// The comparison that shows `earlier` to be right for the source.
    fn judge(
        &mut self,
        earlier: &Evidence,
        run: &Run,
        id: &ModuleId,
    ) -> Result<Arc<Comparison>, Refusal> {
        if !History(self.pass).fits(earlier, id) {
            return Err(Refusal::ModuleId);
        }
        let comparison = self.compare(earlier)?;
        let proof = comparison.proof.as_ref().map_err(Refusal::clone)?;
        match proof.messages == messages::count(&run.output) {
            true => Ok(comparison),
            false => Err(Refusal::LateMessages),
        }
    }

    /// The comparison with `earlier`, unless it would cost too much by now.
    fn compare(&mut self, earlier: &Evidence) -> Result<Arc<Comparison>, Refusal> {
        if let Some(made) = (self.comparisons.iter()).find(|it| it.earlier.source == earlier.source)
        {
            return Ok(Arc::clone(made));
        }
        let has_proof = self.comparisons.iter().any(|it| it.proof.is_ok());
        let is_free = self.pass.code().is_ok_and(|code| code == earlier.code);
        if !is_free && (has_proof || self.comparisons.len() >= MOST_COMPARISONS) {
            return Err(self.refusal.clone().unwrap_or(Refusal::IrDiffers));
        }
        let comparison = Arc::new(Comparison {
            proof: proof::prove(self.pass, earlier).unwrap_or(Err(Refusal::NoEarlierResult)),
            earlier: earlier.clone(),
        });
        self.comparisons.push(Arc::clone(&comparison));
        Ok(comparison)
    }

    /// The `ptx` of an accepted result, with the lines or the module id that it would have now.
    fn adapted(
        &self,
        accepted: &Comparison,
        ptx: Digest,
        id: &ModuleId,
    ) -> Result<Digest, Refusal> {
        let (cache, earlier) = (self.pass.cache(), &accepted.earlier);
        let text = || cache.read(ptx).ok_or(Refusal::NoEarlierResult);
        let text = match &accepted.proof {
            Ok(Proof {
                renumbering: Some(renumbering),
                ..
            }) => {
                let (ptx, directory) = (
                    String::from_utf8(text()?),
                    &self.pass.action.command.directory,
                );
                let ptx = ptx
                    .ok()
                    .and_then(|ptx| line_tables::renumber(&ptx, renumbering, directory));
                ptx.ok_or(Refusal::Lines)?.into_bytes()
            }
            _ if earlier.holds_module_id && earlier.module_id != *id => {
                (id.renamed(&earlier.module_id, &text()?)).ok_or(Refusal::ModuleId)?
            }
            _ => return Ok(ptx),
        };
        cache.put(text.as_slice()).ok_or(Refusal::NoEarlierResult)
    }

    /// Keeps the reason of a failure, for users.
    fn unless_refused<T>(&mut self, result: Result<T, Refusal>) -> Option<T> {
        result.map_err(|refusal| self.refusal = Some(refusal)).ok()
    }

    /// Why the optimiser has run under `id`, and given the code with this outline.
    fn explain(&self, id: &ModuleId, outline: &[u8]) -> io::Result<Refusal> {
        let (pass, history) = (self.pass, History(self.pass));
        let latest = history.latest();
        let earlier_outline = (latest.as_ref()).and_then(|it| pass.cache().read(it.outline));
        Ok(match (&self.refusal, latest.zip(earlier_outline)) {
            (Some(refusal), _) => refusal.clone(),
            (None, None) => Refusal::NoEarlierResult,
            (None, Some((_, earlier))) if earlier != outline => {
                Refusal::of_change(&earlier, pass.outline(id))?
            }
            (None, Some((latest, _))) => history
                .objection_to_proof(&latest)
                .unwrap_or(Refusal::DoesNotPay),
        })
    }

    /// Why the result of the run that gave `output` could be right for no other source.
    fn objection_to_storing(&self, output: &Output) -> io::Result<Option<Refusal>> {
        let is_text = !self.pass.action.command.has_any(&MAKES_IR);
        Ok(if !messages::precede_optimiser(output) {
            Some(Refusal::LateMessages)
        } else if is_text && text::contains(self.pass.files.ptx.path(), POSITIONAL_NAME)? {
            Some(Refusal::NeedsPosition)
        } else {
            None
        })
    }

    fn suggest_incremental_mode(&self) -> io::Result<()> {
        let (pass, job) = (self.pass, self.pass.context.job);
        if !pass.cutoff.is_incremental
            && incremental::objection(&pass.action.command).is_none()
            && job.work_of(stages::CICC, &pass.action.variant) > SLOW_OPTIMISER
            && self.front_end_runs() > PROOF_PAYS_FROM
            && ptxas::has_several_kernels(pass.files.ptx.path())?
        {
            let hint = "with GPUMAKE_INCREMENTAL=1, only the kernels that changed are optimised, side by side";
            job.remark(&pass.action, hint);
        }
        Ok(())
    }

    fn front_end_runs(&self) -> f32 {
        let (job, variant) = (self.pass.context.job, &self.pass.action.variant);
        let [full, alone, preprocessor] = [stages::CICC, stages::FRONT_END, stages::PREPROCESS]
            .map(|it| job.work_of(it, variant));
        // Nothing shows a remote worker's front end, which takes about twice the preprocessor's time.
        let estimate = if alone.is_zero() {
            preprocessor * 2
        } else {
            alone
        };
        let front_end = self.front_end_time.unwrap_or(estimate);
        full.div_duration_f32(front_end.max(Duration::from_millis(1)))
    }
}

impl Validator for Attempt<'_> {
    type Evidence = Evidence;

    fn next_key(&mut self) -> Result<Option<(Key, Reach)>> {
        let is_first = !std::mem::replace(&mut self.has_looked, true);
        match &self.front_end {
            Some((run, _)) if is_first && run.output.status.success() => {
                let outline = self.pass.outline(&run.module_id).read()?;
                Ok(Some((self.key(&outline), Reach::Shared)))
            }
            _ => Ok(None),
        }
    }

    fn validate(&mut self, earlier: &mut Evidence) -> Option<Product> {
        let (run, id) = self.front_end.clone()?;
        let judged = self.judge(earlier, &run, &id);
        self.accepted = Some(self.unless_refused(judged)?);
        Some(run.output.clone().into())
    }

    fn adapt(&mut self, output: Digest) -> Option<Digest> {
        let (accepted, (_, id)) = self.accepted.clone().zip(self.front_end.as_ref())?;
        let adapted = self.adapted(&accepted, output, id);
        let adapted = self.unless_refused(adapted)?;
        History(self.pass).remember(&accepted.earlier).ok()?;
        History(self.pass).remember_outcome(true);
        Some(adapted)
    }

    fn describe(&mut self, product: &Product) -> Result<Option<Description<Evidence>>> {
        let (pass, cache) = (self.pass, self.pass.cache());
        let module_id = ModuleId::read(&pass.id_file())?;
        let outline = pass.outline(&module_id).read()?;
        let objection = self.objection_to_storing(&product.output)?;
        let reason = objection
            .clone()
            .map_or_else(|| self.explain(&module_id, &outline), Ok)?;
        let is_changed = matches!(reason, Refusal::Changed(_));
        pass.context.job.remark(&pass.action, reason);
        if is_changed {
            self.suggest_incremental_mode()?;
        }
        History(pass).remember_outcome(false);
        let put = || {
            cache
                .put_file(pass.files.source.path())
                .zip(cache.put(outline.as_slice()))
        };
        let Some((source, outline_blob)) = objection.is_none().then(put).flatten() else {
            return Ok(None);
        };
        let evidence = Evidence {
            source,
            code: pass.code()?,
            outline: outline_blob,
            holds_module_id: pass.code_holds(&module_id)?,
            module_id,
            messages: messages::count(&product.output),
            front_end_runs: self.front_end_runs(),
        };
        History(pass).remember(&evidence)?;
        Ok(Some(Description {
            key: self.key(&outline),
            blobs: evidence.blobs().into(),
            evidence,
        }))
    }
}
