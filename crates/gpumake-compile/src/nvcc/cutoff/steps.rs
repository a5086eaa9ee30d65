//! Plans the steps that stand for one run of cicc.

use std::path::Path;
use std::sync::Arc;

use gpumake_engine::{Action, Output, Product, Result};

use super::by_kernel::{self, ByKernel};
use super::commands;
use super::history::History;
use super::lead::{self, Lead};
use super::pass::{Cutoff, Pass, Run};
use super::proof;
use super::refusal::Refusal;
use super::support::CiccSupport;
use super::validator::{Attempt, Comparison};
use crate::command_line::CommandLine;
use crate::cutoff_policy::CutoffPolicy;
use crate::nvcc::incremental;
use crate::nvcc::invocation::Cicc;
use crate::nvcc::module_id::ModuleId;
use crate::nvcc::tool_options::{DEVICE_C, GENERATED_C, QUOTES_SOURCE, STUB};
use crate::plan::{Artifact, Context, Step};
use crate::stages::{CICC, FINGERPRINT, FRONT_END, SKELETON};

/// The values that pass between the steps of one pass.
#[derive(Clone)]
struct Findings {
    lead: Artifact<Lead>,
    front_end: Artifact<Run>,
    comparison: Artifact<Comparison>,
    /// That the skeleton has been tried.
    skeleton: Artifact<()>,
}

impl Findings {
    fn of(cicc: &Cicc) -> Self {
        let name = |extension| cicc.source.path().with_extension(extension);
        Self {
            lead: Artifact::at(name("lead")),
            front_end: Artifact::at(name("front-end")),
            comparison: Artifact::at(name("comparison")),
            skeleton: Artifact::at(name("skeleton")),
        }
    }
}

impl Cutoff {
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

    /// The run of the front end that gives the stub early, if the pass may have one.
    pub(crate) fn front_end_run(&self, action: &Action, cicc: &Cicc) -> Option<Artifact<Run>> {
        (self.objection(action).is_none()).then(|| Findings::of(cicc).front_end)
    }

    pub(crate) fn steps<'a>(&'a self, action: &'a Action, cicc: &'a Cicc) -> Vec<Step<'a>> {
        let step = |name, stage| Step::new(name, &action.as_stage(stage)).reads([&cicc.source]);
        let last = (step("cicc", CICC).writes([&cicc.ptx]).writes(&cicc.lto_ir)).writes(&cicc.stub);
        if let Some(refusal) = self.objection(action) {
            let last = self.module_ids.declare(last, &cicc.module_id);
            return vec![
                last.does(
                    move |context, action| Ok(self.compile(context, action, cicc, &refusal)?),
                ),
            ];
        }
        let found = Findings::of(cicc);
        let with_pass = |step: Step<'a>, work: fn(&Pass<'_>, &Findings) -> Result<Output>| {
            let found = found.clone();
            step.does(move |context, _| Ok(work(&Pass::new(context, self, cicc, action)?, &found)?))
        };
        let after_lead = |name, stage| step(name, stage).after([&found.lead]);
        let mut steps = vec![
            with_pass(step("lead", CICC).gives(&found.lead), find_lead),
            with_pass(
                after_lead("front end", FRONT_END).gives(&found.front_end),
                run_front_end,
            ),
            with_pass(
                after_lead("proof", FINGERPRINT).gives(&found.comparison),
                compare,
            ),
        ];
        if self.is_incremental {
            let skeleton = after_lead("skeleton", SKELETON).gives(&found.skeleton);
            steps.push(with_pass(skeleton, start_skeleton));
        }
        if cicc.module_id.is_made_here {
            let mut maker = self
                .module_ids
                .declare(step("module id", FRONT_END), &cicc.module_id);
            if !self.module_ids.is_needed_early() {
                maker = maker.after([&found.lead]).after([&found.front_end]);
            }
            let found = found.clone();
            steps.push(maker.does(move |context, maker| {
                Ok(make_module_id(
                    &Pass::new(context, self, cicc, action)?,
                    &found,
                    maker,
                )?)
            }));
        }
        let last = last.after([&cicc.module_id.artifact]).after([&found.lead]);
        let last = last.after(self.is_incremental.then_some(&found.skeleton));
        steps.push(with_pass(
            last.after([&found.front_end]).after([&found.comparison]),
            finish,
        ));
        steps
    }

    /// Why a pass can have no cut-off, whatever its source.
    fn objection(&self, action: &Action) -> Option<Refusal> {
        match self.support {
            CiccSupport::FullOnly if cfg!(windows) => Some(Refusal::Windows),
            CiccSupport::FullOnly => Some(Refusal::UntestedRelease),
            _ => action
                .command
                .has(QUOTES_SOURCE)
                .then_some(Refusal::QuotesSource),
        }
    }

    /// Runs cicc just as nvcc does.
    fn compile(
        &self,
        context: &Context<'_>,
        action: Action,
        cicc: &Cicc,
        refusal: &Refusal,
    ) -> Result<Product> {
        let (job, mut action) = (context.job, self.tools.keyed(context, action)?);
        action.scrubbed = Vec::from_iter(cicc.stub.iter().map(|stub| stub.path().to_owned()));
        let is_stored = !action.command.has(QUOTES_SOURCE);
        let execute = |action: &Action| {
            job.remark(action, refusal);
            job.execute(action)
        };
        (self.module_ids).run(context, action, &cicc.module_id, is_stored, execute)
    }
}

fn find_lead(pass: &Pass<'_>, found: &Findings) -> Result<Output> {
    if let Some(lead) = lead::find(pass)? {
        pass.context.values.set(&found.lead, lead);
    }
    Ok(Output::default())
}

fn run_front_end(pass: &Pass<'_>, found: &Findings) -> Result<Output> {
    let (context, id) = (pass.context, &pass.files.module_id);
    if let Some(Lead::Likely(earlier) | Lead::Unknown(earlier)) =
        context.values.get(&found.lead).as_deref()
    {
        let known = context.values.get(&id.artifact).as_deref().cloned();
        let expected = || pass.cutoff.module_ids.expected(context, &earlier.module_id);
        let makes_id = id.is_made_here && !pass.cutoff.module_ids.is_needed_early();
        let id = known.or_else(expected).filter(|_| !makes_id);
        if id.is_some() || makes_id {
            context
                .values
                .set(&found.front_end, pass.run_front_end(id.as_ref())?);
        }
    }
    Ok(Output::default())
}

fn start_skeleton(pass: &Pass<'_>, found: &Findings) -> Result<Output> {
    let context = pass.context;
    if let Some(by_kernel) = ByKernel::new(pass).filter(ByKernel::is_ready)
        && let Some(Lead::Unknown(earlier)) = context.values.get(&found.lead).as_deref()
        && let Some(id) = pass.cutoff.module_ids.expected(context, &earlier.module_id)
    {
        by_kernel.start(&id);
    }
    Ok(Output::default())
}

fn compare(pass: &Pass<'_>, found: &Findings) -> Result<Output> {
    if let Some(Lead::Likely(earlier)) = pass.context.values.get(&found.lead).as_deref() {
        let (proof, earlier) = (proof::prove(pass, earlier)?, earlier.clone());
        (pass.context.values).set(&found.comparison, Comparison { earlier, proof });
    }
    Ok(Output::default())
}

/// In a call without cudafe++, one pass makes the module id. That takes a run of the front end,
/// unless an earlier step has made the id or has shown that it does not matter.
fn make_module_id(pass: &Pass<'_>, found: &Findings, maker: Action) -> Result<Product> {
    let (context, module_ids, file) =
        (pass.context, &pass.cutoff.module_ids, &pass.files.module_id);
    let known = match context.values.get(&found.lead).as_deref() {
        _ if module_ids.is_needed_early() => None,
        Some(Lead::Compiled { run, made_its_id }) => {
            let is_sure =
                *made_its_id || !run.output.status.success() || !pass.code_holds(&run.module_id)?;
            is_sure.then(|| run.module_id.clone())
        }
        _ => (context.values.get(&found.front_end)).map(|run| run.module_id.clone()),
    };
    if let Some(own) = known {
        return Ok(module_ids
            .settle(context, file, own)
            .map(|()| Output::default())?
            .into());
    }
    // The pass's other steps may be writing its own files.
    let mut command = commands::front_end(&maker.command, &pass.own_file("id.discarded"));
    for (option, name) in [
        (GENERATED_C, "id.c"),
        (STUB, "id.stub.c"),
        (DEVICE_C, "id.gpu"),
    ] {
        command = command.with(option, pass.own_file(name));
    }
    let maker = pass
        .cutoff
        .tools
        .keyed(context, maker.with_command(command))?;
    let mut product = module_ids.run_front_end(context, maker, file, None)?;
    // cicc gives the same warnings again.
    if product.output.status.success() {
        product.output = Output::default();
    }
    Ok(product)
}

/// Gives cicc's outputs for the real module id, by the cheapest way that is sure.
fn finish(pass: &Pass<'_>, found: &Findings) -> Result<Output> {
    let id = ModuleId::read(pass.files.module_id.artifact.path())?;
    let output = match ByKernel::new(pass) {
        Some(by_kernel) => finish_by_kernel(pass, found, &id, &by_kernel)?,
        None => finish_whole(pass, found, &id)?,
    };
    if pass.cutoff.is_incremental {
        incremental::objection(&pass.action.command)
            .inspect(|it| by_kernel::remark_whole(pass, it));
    }
    if output.status.success() && pass.code_holds(&id)? {
        pass.cutoff.module_ids.make_canonical(pass.context, &id);
    }
    Ok(output)
}

fn finish_by_kernel(
    pass: &Pass<'_>,
    found: &Findings,
    id: &ModuleId,
    by_kernel: &ByKernel<'_>,
) -> Result<Output> {
    let lead = pass.context.values.get(&found.lead);
    if by_kernel.is_ready() && !matches!(lead.as_deref(), Some(Lead::Compiled { .. })) {
        let front_end = match adopted_front_end(pass, found, id)? {
            Some(run) => run,
            None => Arc::new(pass.run_front_end(Some(id))?),
        };
        if by_kernel.compile(&front_end, id)? {
            return Ok(front_end.output.clone());
        }
        pass.context
            .values
            .set(&found.front_end, Run::clone(&front_end));
    }
    let output = finish_whole(pass, found, id)?;
    if output.status.success() {
        // A result from the cache comes without the C, and one with a wrong id has been made again.
        let whole = match lead.as_deref() {
            Some(Lead::Compiled { run, .. }) if pass.device_c().exists() => Some(run),
            _ => None,
        };
        let is_last =
            |run: &&Run| ModuleId::read(&pass.id_file()).is_ok_and(|it| it == run.module_id);
        by_kernel.store(whole.filter(is_last), &output, id)?;
    }
    Ok(output)
}

fn finish_whole(pass: &Pass<'_>, found: &Findings, id: &ModuleId) -> Result<Output> {
    let (context, job) = (pass.context, pass.context.job);
    if let Some(Lead::Compiled { run, .. }) = context.values.get(&found.lead).as_deref()
        && pass.adopt(run, id, true)?
    {
        if run.module_id != *id && run.output.status.success() {
            let action = pass.full_run(Some(id))?;
            (job.engine()).verify(&action.outputs, &run.output, || job.execute(&action))?;
        }
        return Ok(run.output.clone());
    }
    let product = job.run_with(&pass.full_run(Some(id))?, || {
        let comparison = context.values.get(&found.comparison);
        Attempt::new(pass).reuse_or_compile(id, front_end_for(pass, found, id)?, comparison)
    })?;
    if product.output.status.success() {
        History(pass).remember_stored(Some(id.clone()))?;
    }
    Ok(product.output)
}

/// The early run of the front end, if its stub could be changed to that for `id`.
fn adopted_front_end(pass: &Pass<'_>, found: &Findings, id: &ModuleId) -> Result<Option<Arc<Run>>> {
    Ok(match pass.context.values.get(&found.front_end) {
        Some(run) if pass.adopt(&run, id, false)? => Some(run),
        _ => None,
    })
}

/// A run of the front end that has left the stub for `id`, if an earlier result may fit.
fn front_end_for(pass: &Pass<'_>, found: &Findings, id: &ModuleId) -> Result<Option<Arc<Run>>> {
    let (history, early) = (History(pass), pass.context.values.get(&found.front_end));
    if let Some(run) = adopted_front_end(pass, found, id)? {
        return Ok(Some(run));
    }
    let is_promising = match pass.cutoff.policy {
        CutoffPolicy::Off => false,
        CutoffPolicy::Always => true,
        CutoffPolicy::Auto => {
            let latest = (history.latest()).filter(|it| history.objection_to_proof(it).is_none());
            let mut candidates = history.of_same_code()?.into_iter().chain(latest);
            early.is_some() || candidates.any(|it| history.fits(&it, id))
        }
    };
    is_promising
        .then(|| pass.run_front_end(Some(id)).map(Arc::new))
        .transpose()
}
