//! Runs a plan's steps side by side, and reports them as if they had run in nvcc's order.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use gpumake_engine::{
    Action, Digest, Error, Flow, Graph, NodeId, Observer, Output, Product, Result,
};

use super::cutoff::{Attempt, Pass, Policy};
use super::device_link;
use super::host::{self, Host};
use super::module_id::ModuleId;
use super::plan::Views;
use super::preprocessed::Preprocessed;
use super::step::{FOR_DEVICE_LINK, Kind, MAKES_MODULE_ID, MODULE_ID, Step};
use super::words::Words;
use super::workspace::Workspace;
use crate::compile::cc::Arguments;
use crate::compile::headers::Installation;
use crate::compile::{Stop, words};

/// What a step leaves behind.
#[derive(Default)]
struct Slot {
    product: OnceLock<Result<Product>>,
    text: OnceLock<Preprocessed>,
    attempt: OnceLock<Attempt>,
}

/// The end of a plan's run.
pub(super) struct Ran {
    /// The products of the steps, up to the first that failed.
    pub(super) products: Vec<(Kind, Product)>,
    /// What each run of the preprocessor gave, if all of them succeeded.
    pub(super) texts: Option<Vec<Preprocessed>>,
}

pub(super) struct Pipeline<'a> {
    workspace: &'a Workspace<'a>,
    installation: &'a Installation,
    /// The arguments of the host compile, if there is one.
    host_arguments: Option<Arguments>,
    slots: Vec<Slot>,
}

impl<'a> Pipeline<'a> {
    pub(super) fn new(
        workspace: &'a Workspace<'a>,
        installation: &'a Installation,
    ) -> Result<Self, Stop> {
        let steps = &workspace.plan.steps;
        let host = steps
            .iter()
            .find(|step| matches!(step.kind, Kind::Host | Kind::PlainHost));
        Ok(Self {
            workspace,
            installation,
            host_arguments: host.map(host_arguments).transpose()?,
            slots: steps.iter().map(|_| Slot::default()).collect(),
        })
    }

    pub(super) fn run(self) -> Result<Ran> {
        let steps = &self.workspace.plan.steps;
        // nvcc would not reach what comes after a failure, but it would finish all before it.
        let first_failure = AtomicUsize::new(usize::MAX);
        let threads = NonZeroUsize::new(steps.len()).unwrap_or(NonZeroUsize::MIN);
        self.graph().run(threads, |NodeId(index), followed_by| {
            if index > first_failure.load(Ordering::SeqCst) {
                return Flow::Prune;
            }
            let product = self.slots[index]
                .product
                .get_or_init(|| self.step(index, followed_by));
            if product
                .as_ref()
                .is_ok_and(|product| product.output.status.success())
            {
                return Flow::Continue;
            }
            first_failure.fetch_min(index, Ordering::SeqCst);
            Flow::Prune
        });

        let reached = first_failure.into_inner().saturating_add(1);
        let (mut products, mut texts) = (Vec::new(), Vec::new());
        for (step, slot) in steps.iter().zip(self.slots).take(reached) {
            texts.extend(slot.text.into_inner());
            products.extend(
                slot.product
                    .into_inner()
                    .transpose()?
                    .map(|product| (step.kind, product)),
            );
        }
        let all_preprocessed = texts.len() == self.workspace.plan.of_kind(Kind::Preprocess).count();
        Ok(Ran {
            products,
            texts: all_preprocessed.then_some(texts),
        })
    }

    fn graph(&self) -> Graph {
        let (plan, job) = (self.workspace.plan, self.workspace.job);
        let mut graph = Graph::default();
        for (index, step) in plan.steps.iter().enumerate() {
            let stage = step.kind.stage();
            let cost = job
                .recorded_cost(stage, &step.variant)
                .unwrap_or(stage.guess);
            let writers = step.inputs.iter().filter_map(|input| plan.writer(input));
            graph.add(
                cost.duration,
                writers.chain(self.preparation(index)).map(NodeId),
            );
        }
        graph
    }

    /// The step that prepares the cicc at `index`, which comes just before it.
    fn preparation(&self, index: usize) -> Option<usize> {
        let prepares = |before: &usize| {
            matches!(
                self.workspace.plan.steps[*before].kind,
                Kind::ModuleId | Kind::Anticipate
            )
        };
        index.checked_sub(1).filter(prepares)
    }

    fn step(&self, index: usize, followed_by: Duration) -> Result<Product> {
        let (workspace, job) = (self.workspace, self.workspace.job);
        let step = &workspace.plan.steps[index];
        let tool = || workspace.tool_action(step, followed_by);
        let host = || Host {
            workspace,
            installation: self.installation,
            arguments: self.host_arguments.clone().unwrap_or_default(),
            action: workspace.action(step, followed_by),
        };
        Ok(match step.kind {
            Kind::Preprocess => self.preprocess(index, followed_by)?.into(),
            Kind::Cudafe => self.with_settled_id(tool()?)?.into(),
            Kind::ModuleId => self
                .make_module_id(&self.pass(index + 1, followed_by)?)?
                .into(),
            Kind::Anticipate => {
                if let Some(attempt) = self.pass(index + 1, followed_by)?.anticipate()? {
                    self.slots[index].attempt.get_or_init(|| attempt);
                }
                Output::default().into()
            }
            Kind::Cicc => {
                let anticipated = self
                    .preparation(index)
                    .and_then(|before| self.slots[before].attempt.get());
                self.pass(index, followed_by)?.run(anticipated)?.into()
            }
            Kind::Ptxas | Kind::Fatbinary => job.run(&tool()?)?.into(),
            Kind::Nvlink => self.link(&tool()?)?,
            Kind::Wrapper => host::make_wrapper(workspace, &tool()?)?.into(),
            Kind::Host => host().compile()?,
            Kind::PlainHost => host().compile_plain()?,
            Kind::Assemble => host().assemble()?,
        })
    }

    fn preprocess(&self, index: usize, followed_by: Duration) -> Result<Output> {
        let (workspace, plan) = (self.workspace, self.workspace.plan);
        let step = &plan.steps[index];
        let output = workspace
            .job
            .execute(&workspace.action(step, followed_by))?;
        if output.status.success() {
            let is_device = plan
                .of_kind(Kind::Cicc)
                .any(|pass| pass.inputs[0] == step.outputs[0]);
            let flatten = is_device && plan.views != Views::None && workspace.policy != Policy::Off;
            let text = Preprocessed::read(&step.outputs[0], flatten)?;
            self.slots[index].text.get_or_init(|| text);
        }
        Ok(output)
    }

    /// The cicc at `index`. If its module id has been made for it, it reads that.
    fn pass(&self, index: usize, followed_by: Duration) -> Result<Pass<'_>> {
        let mut step = self.workspace.plan.steps[index].clone();
        if let Some(id) = step
            .outputs
            .iter()
            .position(|output| Some(output) == step.command.path(MODULE_ID).as_ref())
            && step.outputs[id].exists()
        {
            step.inputs.push(step.outputs.remove(id));
            step.command = step.command.without(MAKES_MODULE_ID, 1);
        }
        let text = self
            .workspace
            .plan
            .writer(&step.inputs[0])
            .and_then(|writer| self.slots[writer].text.get());
        Ok(Pass {
            workspace: self.workspace,
            cicc: self.workspace.tool_action(&step, followed_by)?,
            flat: text.and_then(|text| text.flat.as_ref()),
        })
    }

    /// Makes the module id ahead of `pass`, unless nothing would gain by that.
    fn make_module_id(&self, pass: &Pass<'_>) -> Result<Output> {
        let plan = self.workspace.plan;
        // An id that is linked must be settled for this very output.
        let has_other_readers = self.workspace.sharing.linked_as.is_some()
            || plan
                .of_kind(Kind::Cicc)
                .chain(plan.of_kind(Kind::Cudafe))
                .count()
                > 1;
        if !(has_other_readers
            || pass.is_promising()
            || self.workspace.job.engine().config().verify)
        {
            return Ok(Output::default());
        }
        let id = pass.cicc.command.path(MODULE_ID).unwrap_or_default();
        let front_end = Action {
            outputs: vec![id.clone()],
            scrubbed: Vec::new(),
            ..pass.front_end(&id)
        };
        let output = self.with_settled_id(front_end)?;
        // The pass itself gives the same warnings again.
        Ok(if output.status.success() {
            Output::default()
        } else {
            output
        })
    }

    /// Runs an action that may make the module id, and leaves it with its family's.
    fn with_settled_id(&self, mut action: Action) -> Result<Output> {
        let (job, sharing) = (self.workspace.job, &self.workspace.sharing);
        let Some(id_file) = action
            .command
            .path(MODULE_ID)
            .filter(|_| action.command.has(MAKES_MODULE_ID))
        else {
            return job.run(&action);
        };
        if let Some(linked) = &sharing.linked_as {
            action.context = linked.facts(action.context);
        }
        let product = job.run_with(&action, || {
            let output = job.execute(&action)?;
            if !output.status.success() {
                return Ok(output.into());
            }
            let own = ModuleId::read(&id_file)?;
            let Some(kept) = sharing.adopt(&own, job.engine().cache()) else {
                return Ok(output.into());
            };
            kept.write(&id_file)?;
            if action.outputs == [id_file.clone()] {
                return Ok(output.into());
            }
            Ok(self.change_id(&action, output, &own, &kept)?.into())
        })?;
        Ok(product.output)
    }

    /// Gives the host code that `cudafe` has just written with `own` as it would be with `kept`.
    fn change_id(
        &self,
        cudafe: &Action,
        messages: Output,
        own: &ModuleId,
        kept: &ModuleId,
    ) -> Result<Output> {
        let (job, code) = (self.workspace.job, &cudafe.outputs[0]);
        let again = Action {
            command: cudafe.command.clone().without(MAKES_MODULE_ID, 1),
            ..cudafe.clone()
        };
        // For a device link, it also spells names as arrays of numbers.
        let has_arrays = (FOR_DEVICE_LINK.iter()).any(|option| cudafe.command.has(option));
        if has_arrays || !kept.substitute(own, code)? {
            return job.execute(&again);
        }
        if job.engine().config().verify {
            let substituted = Digest::of_file(code)?;
            if job.execute(&again)? != messages || Digest::of_file(code)? != substituted {
                let output = code.clone();
                return Err(Error::Mismatch { output });
            }
        }
        Ok(messages)
    }

    fn link(&self, action: &Action) -> Result<Product> {
        let job = self.workspace.job;
        let context = action
            .context
            .clone()
            .setting("working folder", &action.command.directory);
        job.run_with(
            &Action {
                context,
                ..action.clone()
            },
            || {
                let mut observer = Observer::start(job.engine().cache());
                let output = job.execute(action)?;
                device_link::observe(
                    &mut observer,
                    &action.command,
                    self.installation,
                    self.workspace.scratch,
                );
                Ok(Product::new(output, observer.finish()))
            },
        )
    }
}

/// The arguments of a step that runs the host compiler, if they are all understood.
pub(super) fn host_arguments(step: &Step) -> Result<Arguments, Stop> {
    let arguments = Arguments::read(&words(&step.command)?, &step.command.directory)?;
    match arguments.listing {
        // It would write a depfile of its own for each pass.
        Some(_) => Err(crate::compile::Reason::SideFiles.of("-Xcompiler -MD")),
        None => Ok(arguments),
    }
}
