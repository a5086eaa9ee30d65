//! What nvcc and the host compiler are asked before a call's stages can run.

use std::sync::Arc;

use gpumake_engine::{Cache, Command, Engine, Hasher, Job, Key, Moment, Scratch, search};

use super::arguments::Arguments;
use super::dryrun::Listing;
use super::pipeline::host_arguments;
use super::plan::Plan;
use super::step::{Kind, Step};
use super::words::Words;
use crate::headers::Installation;
use crate::{Reason, Stop, identity, scratch, stages, wrapper};
use gpumake_toolchain::program;

/// A call's plan, with a plain compiler in each place where nvcc would run a wrapper.
pub(super) struct Prepared {
    /// A moment before the first question.
    pub(super) started: Moment,
    pub(super) scratch: Arc<Scratch>,
    pub(super) plan: Plan,
    pub(super) installation: Installation,
    /// Each of nvcc's calls of a wrapper, and the compiler call that it amounts to.
    unwrapped: Vec<(Command, Command)>,
}

impl Prepared {
    pub(super) fn new(job: &Job<'_>, nvcc: &Command, arguments: &Arguments) -> Result<Self, Stop> {
        let (engine, started, scratch) = (job.engine(), Moment::after_all_writes(), scratch(nvcc)?);
        let question = nvcc.clone().args(["--dryrun", "--keep", "--keep-dir"]);
        let answer = job.execute(&stages::query(question.arg(scratch.path())))?;
        let text = String::from_utf8(answer.stderr).map_err(|_| Reason::NotText.of("the plan"))?;
        if !answer.status.success() || !answer.stdout.is_empty() {
            return Err(Reason::Refused.of(text.lines().next_back().unwrap_or_default()));
        }
        let mut unwrapped = Vec::new();
        let unwrap = |command: Command| {
            if !(command.has("-E") || command.has("-c"))
                || program::is_plain(engine, &command.program)
            {
                return identity::check_tool(engine, &command.program).map(|()| command);
            }
            let real = wrapper::real_call(engine, &identity::entering(&command))?;
            identity::check_variables(&real)?;
            unwrapped.push((command, real.clone()));
            Ok(real)
        };
        let output = (&*arguments.output(), arguments.making().extension());
        let plan = Plan::new(
            engine,
            Listing::read(&text)?,
            nvcc,
            output,
            scratch.path(),
            unwrap,
        )?;
        if plan.writes_depfile != arguments.listing.is_some() {
            return Err(Reason::UnknownPlan.of("a depfile that the arguments do not explain"));
        }
        Ok(Self {
            started,
            installation: installation(job, &plan, !unwrapped.is_empty())?,
            scratch: scratch.into(),
            plan,
            unwrapped,
        })
    }

    pub(super) fn has_wrapper(&self) -> bool {
        !self.unwrapped.is_empty()
    }

    /// Adds the answers that no file shows: the GPU, the processor, and what each wrapper runs.
    pub(super) fn facts(&self, mut key: Key, cache: &Cache) -> Key {
        let scratch = self.scratch.path().as_os_str().as_encoded_bytes();
        let mut commands = Hasher::default();
        for arg in self.plan.steps.iter().flat_map(|step| &step.command.args) {
            commands.add(search::replace_bytes(arg.as_encoded_bytes(), scratch, b""));
        }
        key = key.setting("plan of nvcc's stages", commands.finish().to_string());
        for (_, real) in &self.unwrapped {
            key = identity::host_facts(key, &real.program, real, cache);
        }
        (key.setting("nvcc's warnings", &self.plan.listing.warnings))
            .setting("processor", self.installation.processor.join(" "))
    }

    /// Asks each wrapper again now that its input exists, since it may look into that.
    pub(super) fn confirm_wrappers(&self, engine: &Engine) -> Result<(), Stop> {
        let facts = |real: &Command| {
            let key = Key::new("compiler call").arguments(&real.args);
            identity::host_facts(key, &real.program, real, engine.cache())
        };
        for (command, real) in &self.unwrapped {
            if facts(&wrapper::real_call(engine, &identity::entering(command))?) != facts(real) {
                let name = command.program.display();
                return Err(Reason::Wrapper.of(format!("{name} changed its answer")));
            }
        }
        Ok(())
    }
}

/// The host compiler's set-up. A wrapper must give every stage the same one.
fn installation(job: &Job<'_>, plan: &Plan, is_wrapped: bool) -> Result<Installation, Stop> {
    let of = |step: &Step| Installation::of(job, &step.command, &host_arguments(step)?);
    let runs_host =
        |step: &&Step| matches!(step.kind, Kind::Preprocess | Kind::Host | Kind::PlainHost);
    let mut steps = plan.steps.iter().filter(runs_host);
    let first = steps
        .next()
        .ok_or_else(|| Reason::UnknownPlan.of("no host compiler"))?;
    let installation = of(first)?;
    for step in steps.filter(|_| is_wrapped) {
        if !of(step)?.is_same_as(&installation) {
            return Err(Reason::Wrapper.of("the host compiler is set up anew for each stage"));
        }
    }
    Ok(installation)
}
