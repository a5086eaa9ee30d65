//! Plans the steps that stand for one run of cicc.

use std::path::Path;

use gpumake_engine::{Action, Output, Product, Result};

use super::pass::{Cutoff, FrontEndRun, Pass};
use super::policy::{CiccSupport, CutoffPolicy};
use super::validator::reuse_or_run;
use crate::nvcc::command_line::CommandLine;
use crate::nvcc::invocation::Cicc;
use crate::nvcc::tool_options::{DEVICE_C, GENERATED_C, MAKES_MODULE_ID, QUOTES_SOURCE, STUB};
use crate::plan::{Artifact, Context, Step, StepResult};
use crate::stages::FRONT_END;

impl Cutoff {
    /// Whether passes need their source without its layout.
    pub(crate) fn is_on(&self) -> bool {
        self.support != CiccSupport::FullOnly && self.policy != CutoffPolicy::Off
    }

    /// Has cicc write the device code as C, as it does of its own accord in a `-c` compile. Only
    /// then does it write the module id that it makes.
    pub(crate) fn ask_for_device_c(action: &mut Action, cicc: &mut Cicc, scratch: &Path) {
        let path = |extension| scratch.join(format!("+{}.{extension}", action.variant));
        let unused = action.command.path(GENERATED_C).unwrap_or(path("c"));
        let stub = cicc.stub.get_or_insert(Artifact::at(path("stub.c")));
        let device_c = cicc.device_c.get_or_insert(Artifact::at(path("gpu")));
        let command = action.command.clone().with(GENERATED_C, unused);
        action.command = (command.with(STUB, stub.path())).with(DEVICE_C, device_c.path());
    }

    /// The run of the front end that starts before the module id is known, if this pass has one.
    pub(crate) fn speculation(&self, cicc: &Cicc) -> Option<Artifact<FrontEndRun>> {
        (self.support != CiccSupport::FullOnly && !cicc.module_id.is_made_here)
            .then(|| Artifact::at(cicc.source.path().with_extension("speculation")))
    }

    pub(crate) fn steps<'a>(&'a self, action: &'a Action, cicc: &'a Cicc) -> Vec<Step<'a>> {
        let full = || self.cicc_step(action, cicc.clone());
        match self.speculation(cicc) {
            Some(run) => vec![
                self.speculate(action, cicc, run.clone()),
                full().after([&run]),
            ],
            None if self.support == CiccSupport::FullOnly => vec![full()],
            None if self.module_ids.is_needed_early() => self.with_module_id_first(action, cicc),
            // A lone pass makes its own module id. An attempt at the cut-off needs the id first,
            // which costs a run of the front end, so that is added only if an attempt is promising.
            None => vec![full().does(move |context, declared| {
                let is_verified = context.job.engine().config().verify;
                if is_verified || Pass::new(context, self, cicc, action)?.is_promising() {
                    return Ok(StepResult::adding(self.with_module_id_first(action, cicc)));
                }
                Ok(self.run_cicc(context, &declared, cicc)?.into())
            })],
        }
    }

    fn cicc_step(&self, action: &Action, cicc: Cicc) -> Step<'_> {
        let step = Step::new("cicc", action).reads([&cicc.source]);
        let step = step.writes([&cicc.ptx]).writes(&cicc.lto_ir);
        let step = step.writes(&cicc.stub).writes(&cicc.device_c);
        let step = self.module_ids.declare(step, &cicc.module_id);
        step.does(move |context, action| Ok(self.run_cicc(context, &action, &cicc)?))
    }

    /// Runs the front end with the likeliest module id, while cudafe++ works out the real one.
    fn speculate<'a>(
        &'a self,
        full: &'a Action,
        cicc: &'a Cicc,
        run: Artifact<FrontEndRun>,
    ) -> Step<'a> {
        let step = Step::new("speculate", &full.as_stage(FRONT_END));
        step.reads([&cicc.source])
            .gives(&run)
            .does(move |context, _| {
                let pass = Pass::new(context, self, cicc, full)?;
                if let Some(id) = pass.likeliest_module_id()?.filter(|_| pass.is_promising()) {
                    context.values.set(&run, pass.run_front_end(id)?);
                }
                Ok(())
            })
    }

    /// Has the front end make the module id, and cicc read it.
    fn with_module_id_first<'a>(&'a self, full: &'a Action, cicc: &'a Cicc) -> Vec<Step<'a>> {
        let id = &cicc.module_id;
        let maker = Step::new("module id", &full.as_stage(FRONT_END)).reads([&cicc.source]);
        let maker = (self.module_ids.declare(maker, id)).does(move |context, declared| {
            let mut action = Pass::new(context, self, cicc, full)?.front_end(id.artifact.path());
            (action.inputs, action.outputs) = (declared.inputs, declared.outputs);
            let mut product = self.module_ids.run(context, action, id, None)?;
            // cicc gives the same warnings again.
            if product.output.status.success() {
                product.output = Output::default();
            }
            Ok(product)
        });
        let mut reader = cicc.clone();
        reader.module_id.is_made_here = false;
        let command = full.command.clone().without_switch(MAKES_MODULE_ID);
        vec![maker, self.cicc_step(&full.with_command(command), reader)]
    }

    /// Gives cicc's outputs by the cheapest way that is sure.
    fn run_cicc(&self, context: &Context<'_>, action: &Action, cicc: &Cicc) -> Result<Product> {
        let (job, pass) = (context.job, Pass::new(context, self, cicc, action)?);
        let speculation = (self.speculation(cicc)).and_then(|run| context.values.get(&run));
        let run = |action: &Action| match action.command.has(QUOTES_SOURCE) {
            true => job.execute(action),
            false => Ok(job
                .run_with(action, || reuse_or_run(&pass, speculation))?
                .output),
        };
        (self.module_ids).run_unchanged(context, pass.action.clone(), &cicc.module_id, run)
    }
}
