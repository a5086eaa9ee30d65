//! Runs a plan's steps side by side, and reports them as if they had run in nvcc's order.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use gpumake_engine::{Action, Flow, Graph, Hasher, NodeId, Observer, Output, Product, Result};

use super::cutoff::{FrontEnd, Pass, Policy};
use super::device_link;
use super::host::{self, Host};
use super::plan::Views;
use super::preprocessed::Preprocessed;
use super::settling;
use super::step::{Kind, MAKES_MODULE_ID, MODULE_ID, Step};
use super::stub::Stub;
use super::words::Words;
use super::workspace::Workspace;
use crate::cc::Arguments;
use crate::headers::SearchPath;
use crate::{Stop, words};

/// What a step leaves behind.
#[derive(Default)]
struct Slot {
    product: OnceLock<Result<Product>>,
    text: OnceLock<Preprocessed>,
    front_end: OnceLock<FrontEnd>,
    early_host: OnceLock<Product>,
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
    search_path: &'a SearchPath,
    /// The arguments of the host compile, if there is one.
    host_arguments: Option<Arguments>,
    slots: Vec<Slot>,
}

impl<'a> Pipeline<'a> {
    pub(super) fn new(
        workspace: &'a Workspace<'a>,
        search_path: &'a SearchPath,
    ) -> Result<Self, Stop> {
        let steps = &workspace.plan.steps;
        let host = steps
            .iter()
            .find(|step| matches!(step.kind, Kind::Host | Kind::PlainHost));
        Ok(Self {
            workspace,
            search_path,
            host_arguments: host.map(host_arguments).transpose()?,
            slots: steps.iter().map(|_| Slot::default()).collect(),
        })
    }

    pub(super) fn run(self) -> Result<Ran> {
        let steps = &self.workspace.plan.steps;
        // nvcc would not reach what comes after a failure, but it would finish all before it.
        let first_failure = AtomicUsize::new(usize::MAX);
        let threads = NonZeroUsize::new(steps.len()).unwrap_or(NonZeroUsize::MIN);
        let (graph, order) = self.graph();
        graph.run(threads, |NodeId(node), followed_by| {
            let index = order[node];
            if index < first_failure.load(Ordering::SeqCst) {
                let product = self.slots[index]
                    .product
                    .get_or_init(|| self.step(index, followed_by));
                if !product
                    .as_ref()
                    .is_ok_and(|product| product.output.status.success())
                {
                    first_failure.fetch_min(index, Ordering::SeqCst);
                }
            }
            Flow::Continue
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

    /// The graph, and the step of each node. The runs of the preprocessor are its first nodes, since
    /// a step can wait for one that nvcc would run later.
    fn graph(&self) -> (Graph, Vec<usize>) {
        let (plan, job) = (self.workspace.plan, self.workspace.job);
        let mut order = Vec::from_iter(0..plan.steps.len());
        order.sort_by_key(|index| plan.steps[*index].kind != Kind::Preprocess);
        let node_of = |index| order.iter().position(|other| *other == index).map(NodeId);
        let mut graph = Graph::default();
        for &index in &order {
            let step = &plan.steps[index];
            let stage = step.kind.stage();
            let cost = job
                .recorded_cost(stage, &step.variant)
                .unwrap_or(stage.guess);
            graph.add(cost.duration, plan.before(index).filter_map(node_of));
        }
        (graph, order)
    }

    /// Tells the module id's policy the code of all passes, for which the step that makes it waits.
    fn note_code(&self) {
        let mut hasher = Hasher::default();
        for text in self.slots.iter().filter_map(|slot| slot.text.get()) {
            hasher.add(text.code.as_bytes());
        }
        if let Some(linked) = &self.workspace.sharing.linked_as {
            linked.code.get_or_init(|| hasher.finish());
        }
    }

    fn step(&self, index: usize, followed_by: Duration) -> Result<Product> {
        let (workspace, job) = (self.workspace, self.workspace.job);
        let step = &workspace.plan.steps[index];
        if step.command.has(MAKES_MODULE_ID) {
            self.note_code();
        }
        let tool = || workspace.tool_action(step, followed_by);
        let host = || self.host(index, followed_by);
        let prepared = (workspace.plan.preparation(index)).map(|before| &self.slots[before]);
        Ok(match step.kind {
            Kind::Preprocess => self.preprocess(index, followed_by)?.into(),
            Kind::Cudafe => settling::run(workspace, tool()?)?.into(),
            Kind::ModuleId => self
                .make_module_id(&self.pass(index + 1, followed_by)?)?
                .into(),
            Kind::Anticipate => {
                self.anticipate(index, followed_by)?;
                Output::default().into()
            }
            Kind::Cicc => {
                let anticipated = prepared.and_then(|slot| slot.front_end.get());
                self.pass(index, followed_by)?.run(anticipated)?.into()
            }
            Kind::Ptxas | Kind::Fatbinary => job.run(&tool()?)?.into(),
            Kind::Nvlink => self.link(&tool()?)?,
            Kind::Wrapper => host::make_wrapper(workspace, &tool()?)?.into(),
            Kind::EarlyHost => {
                if self.stub_has_settled_id() {
                    let product = self.host(index + 1, followed_by).compile()?;
                    self.slots[index].early_host.get_or_init(|| product);
                }
                Output::default().into()
            }
            Kind::Host => {
                let stub = workspace.plan.stub.as_ref();
                let is_unchanged = stub.map(Stub::copy).transpose()? == Some(true);
                match prepared.and_then(|slot| slot.early_host.get()) {
                    Some(product) if is_unchanged => product.clone(),
                    _ => host().compile()?,
                }
            }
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

    fn host(&self, index: usize, followed_by: Duration) -> Host<'_> {
        let workspace = self.workspace;
        Host {
            workspace,
            search_path: self.search_path,
            arguments: self.host_arguments.clone().unwrap_or_default(),
            action: workspace.action(&workspace.plan.steps[index], followed_by),
        }
    }

    fn anticipate(&self, index: usize, followed_by: Duration) -> Result<()> {
        let plan = self.workspace.plan;
        let Some(run) = self.pass(index + 1, followed_by)?.anticipate()? else {
            return Ok(());
        };
        if let Some(stub) = &plan.stub
            && plan.writer(&stub.included) == Some(index)
            && run.messages.status.success()
        {
            stub.copy()?;
        }
        self.slots[index].front_end.get_or_init(|| run);
        Ok(())
    }

    /// Whether a front end has written the stub, with the module id that cudafe++ then gave.
    fn stub_has_settled_id(&self) -> bool {
        let plan = self.workspace.plan;
        let writer = (plan.stub.as_ref()).and_then(|stub| plan.writer(&stub.included));
        let run = writer.and_then(|writer| self.slots[writer].front_end.get());
        run.is_some_and(|run| {
            run.messages.status.success() && self.workspace.module_id().as_ref() == Some(&run.id)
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
        let output = settling::run(self.workspace, front_end)?;
        // The pass itself gives the same warnings again.
        Ok(if output.status.success() {
            Output::default()
        } else {
            output
        })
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
                // Its inputs are known beforehand, so they are observed on both sides of the run.
                let cache = job.engine().cache();
                let mut observer = Observer::start(cache);
                let (host, scratch) = (&self.search_path.installation, self.workspace.scratch);
                device_link::observe(&mut observer, &action.command, host, scratch);
                let output = job.execute(action)?;
                let observations =
                    observer
                        .finish()
                        .and_then(|mut before| match before.renew(cache) {
                            Some(_) => Ok(before),
                            None => Err("an input changed during the device link".to_owned()),
                        });
                Ok(Product::new(output, observations))
            },
        )
    }
}

/// The arguments of a step that runs the host compiler, if they are all understood.
pub(super) fn host_arguments(step: &Step) -> Result<Arguments, Stop> {
    let arguments = Arguments::read(&words(&step.command)?, &step.command.directory)?;
    match arguments.listing {
        // It would write a depfile of its own for each pass.
        Some(_) => Err(crate::Reason::SideFiles.of("-Xcompiler -MD")),
        None => Ok(arguments),
    }
}
