//! Plans the steps that stand for one run of cicc.

use std::path::Path;

use gpumake_engine::{Action, Product};

use super::pass::{Cutoff, FrontEndRun, Pass};
use super::policy::{CiccSupport, CutoffPolicy};
use super::validator;
use crate::nvcc::command_line::CommandLine;
use crate::nvcc::invocation::Cicc;
use crate::nvcc::tool_options::{DEVICE_C, GENERATED_C, MAKES_MODULE_ID, QUOTES_SOURCE, STUB};
use crate::pass_through::Stop;
use crate::plan::{Artifact, Context, Step, StepResult};
use crate::stages;

impl Cutoff {
    /// Whether passes need their source without its layout.
    pub(in crate::nvcc) fn is_on(&self) -> bool {
        self.support != CiccSupport::FullOnly && self.policy != CutoffPolicy::Off
    }

    /// The run of the front end that starts before the module id is known, if this pass has one.
    pub(in crate::nvcc) fn speculation(&self, cicc: &Cicc) -> Option<Artifact<FrontEndRun>> {
        (self.support != CiccSupport::FullOnly && !cicc.module_id.is_made_here)
            .then(|| Artifact::at(cicc.source.path().with_extension("speculation")))
    }

    pub(in crate::nvcc) fn steps(
        &self,
        mut action: Action,
        mut cicc: Cicc,
        scratch: &Path,
    ) -> Vec<Step> {
        if self.support == CiccSupport::FullOnly {
            return vec![self.cicc_step(action, cicc, None)];
        }
        ask_for_device_c(&mut action, &mut cicc, scratch);
        match self.speculation(&cicc) {
            Some(run) => vec![
                self.speculation_step(action.clone(), cicc.clone(), run.clone()),
                self.cicc_step(action, cicc, Some(run)),
            ],
            None if self.module_ids.is_needed_early() => self.with_module_id_first(action, cicc),
            None => vec![self.choosing_step(action, cicc)],
        }
    }

    /// Gives cicc's outputs by the cheapest way that is sure.
    fn cicc_step(
        &self,
        action: Action,
        cicc: Cicc,
        speculation: Option<Artifact<FrontEndRun>>,
    ) -> Step {
        let (cutoff, files, run) = (self.clone(), cicc.clone(), speculation.clone());
        let step = Step::new("cicc", action, move |context, action| {
            cutoff.run_cicc(context, action, &files, run.as_ref())
        });
        self.declare(step, &cicc).after(&speculation)
    }

    /// Runs the front end with the likeliest module id, while cudafe++ works out the real one.
    fn speculation_step(&self, action: Action, cicc: Cicc, run: Artifact<FrontEndRun>) -> Step {
        let (cutoff, files, given, full) =
            (self.clone(), cicc.clone(), run.clone(), action.clone());
        let front_end = Action {
            stage: stages::FRONT_END,
            ..action
        };
        let step = Step::new("speculate", front_end, move |context, _| {
            let pass = Pass::new(
                context,
                &cutoff,
                &files,
                cutoff.tools.keyed(context.job, full)?,
            );
            if let Some(id) = pass.likeliest_module_id()?.filter(|_| pass.is_promising()) {
                context.values.set(&given, pass.run_front_end(id)?);
            }
            Ok(())
        });
        step.reads([&cicc.source]).gives(&run)
    }

    /// Has the front end make the module id, and cicc read it.
    fn with_module_id_first(&self, mut action: Action, mut cicc: Cicc) -> Vec<Step> {
        let (cutoff, files, full) = (self.clone(), cicc.clone(), action.clone());
        let front_end = Action {
            stage: stages::FRONT_END,
            ..action.clone()
        };
        let maker = Step::new("module id", front_end, move |context, declared| {
            let pass = Pass::new(
                context,
                &cutoff,
                &files,
                cutoff.tools.keyed(context.job, full)?,
            );
            let front_end = pass.front_end(files.module_id.artifact.path());
            let action = Action {
                inputs: declared.inputs,
                outputs: declared.outputs,
                ..front_end
            };
            let mut product = cutoff
                .module_ids
                .run(context, action, &files.module_id, None)?;
            // cicc gives the same warnings again.
            if product.output.status.success() {
                product.output = Default::default();
            }
            Ok(product)
        });
        let maker = self
            .module_ids
            .declare(maker.reads([&cicc.source]), &cicc.module_id);
        action.command = action.command.without_switch(MAKES_MODULE_ID);
        cicc.module_id.is_made_here = false;
        vec![maker, self.cicc_step(action, cicc, None)]
    }

    /// For a lone pass that makes its own module id. An attempt at the cut-off needs the id first,
    /// which costs a run of the front end, so the step adds that only if an attempt is promising.
    fn choosing_step(&self, action: Action, cicc: Cicc) -> Step {
        let (cutoff, files, undeclared) = (self.clone(), cicc.clone(), action.clone());
        let step = Step::new(
            "cicc, or module id and cicc",
            action,
            move |context, action| {
                let keyed = cutoff.tools.keyed(context.job, action.clone())?;
                if !Pass::new(context, &cutoff, &files, keyed).is_promising()
                    && !context.job.engine().config().verify
                {
                    return Ok(cutoff.run_cicc(context, action, &files, None)?.into());
                }
                let added_steps = cutoff.with_module_id_first(undeclared, files);
                Ok(StepResult {
                    added_steps,
                    ..().into()
                })
            },
        );
        self.declare(step, &cicc)
    }

    fn declare(&self, step: Step, cicc: &Cicc) -> Step {
        let step = step
            .reads([&cicc.source])
            .writes([&cicc.ptx])
            .writes(&cicc.lto_ir);
        let step = step.writes(&cicc.stub).writes(&cicc.device_c);
        self.module_ids.declare(step, &cicc.module_id)
    }

    fn run_cicc(
        &self,
        context: &Context<'_>,
        action: Action,
        cicc: &Cicc,
        speculation: Option<&Artifact<FrontEndRun>>,
    ) -> Result<Product, Stop> {
        let action = self.tools.keyed(context.job, action)?;
        let speculation = speculation.and_then(|run| context.values.get(run));
        Ok(self
            .module_ids
            .run_unchanged(context, action, &cicc.module_id, |action| {
                let pass = Pass::new(context, self, cicc, action.clone());
                if action.command.has(QUOTES_SOURCE) {
                    return context.job.execute(&pass.action);
                }
                let product = context
                    .job
                    .run_with(&pass.action, || validator::reuse_or_run(&pass, speculation));
                Ok(product?.output)
            })?)
    }
}

/// Has cicc write the device code as C, as it does of its own accord in a `-c` compile.
fn ask_for_device_c(action: &mut Action, cicc: &mut Cicc, scratch: &Path) {
    let path = |extension| scratch.join(format!("+{}.{extension}", action.variant));
    let mut command = action.command.clone();
    if !command.has(GENERATED_C) {
        command = command.with(GENERATED_C, path("c"));
    }
    let stub = cicc
        .stub
        .get_or_insert_with(|| Artifact::at(path("stub.c")));
    let device_c = cicc
        .device_c
        .get_or_insert_with(|| Artifact::at(path("gpu")));
    action.command = command
        .with(STUB, stub.path())
        .with(DEVICE_C, device_c.path());
}
