//! A plan and its steps. Making them starts nothing and reads no file.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Cache, Command, Job, Moment, Output, Product, Staged};
use gpumake_toolchain::Dialect;

use super::artifact::{Artifact, Edge, Values};
use crate::headers::{Installation, SearchPath};
use crate::pass_through::Stop;

/// How to make the outputs of one call.
pub(crate) struct Plan<'a> {
    /// In the compiler's own order, which decides the order of messages and which failure counts.
    pub(crate) steps: Vec<Step<'a>>,
    /// Where the steps leave the outputs.
    pub(crate) outputs: Staged,
    /// Where they may leave preprocessed source.
    pub(crate) preprocessed: Vec<PathBuf>,
    pub(crate) own_messages: OwnMessages,
    /// Whether the steps are the compiler's stages, rather than the compiler itself.
    pub(crate) is_split: bool,
    /// The compiler that preprocesses.
    pub(crate) installation: Installation,
    /// A moment before any program was asked for this plan.
    pub(crate) started: Moment,
}

/// What the compiler itself prints, besides its stages.
#[derive(Default)]
pub(crate) struct OwnMessages {
    /// These come before the first stage's.
    pub(crate) stderr: String,
    /// These wait in its buffer until it ends, or until a step
    /// [follows them](StepResult::follows_own_messages).
    pub(crate) stdout: String,
}

/// One piece of a plan: an action, the artifacts that it needs and makes, and the code that runs it.
pub(crate) struct Step<'a> {
    pub(crate) name: &'static str,
    pub(crate) action: Action,
    pub(crate) needs: Vec<Edge>,
    pub(crate) makes: Vec<Edge>,
    work: Box<Work<'a>>,
}

type Work<'a> = dyn FnOnce(&Context<'_>, Action) -> Result<StepResult<'a>, Stop> + Send + 'a;

impl<'a> Step<'a> {
    /// A step that runs `action` unless the cache has its result.
    pub(crate) fn new(name: &'static str, action: &Action) -> Self {
        Self {
            name,
            action: action.clone(),
            needs: Vec::new(),
            makes: Vec::new(),
            work: Box::new(|context, action| Ok(context.job.run(&action)?.into())),
        }
    }

    /// Has `work` do the step instead. It is handed the action with its inputs and outputs.
    pub(crate) fn does<R: Into<StepResult<'a>>>(
        mut self,
        work: impl FnOnce(&Context<'_>, Action) -> Result<R, Stop> + Send + 'a,
    ) -> Self {
        self.work = Box::new(|context, action| work(context, action).map(R::into));
        self
    }

    /// Leaves out its messages, which another step gives too.
    pub(crate) fn quietly(mut self) -> Self {
        let work = self.work;
        self.work = Box::new(|context, action| {
            let mut result = work(context, action)?;
            result.product.output.stderr.clear();
            Ok(result)
        });
        self
    }

    /// Declares input files, whose contents are part of the action's key.
    pub(crate) fn reads<'b, K: 'b>(mut self, files: impl Artifacts<'b, K>) -> Self {
        for file in files {
            self.action.inputs.push(file.path().to_owned());
            self.needs.push(file.edge());
        }
        self
    }

    /// Declares output files.
    pub(crate) fn writes<'b, K: 'b>(mut self, files: impl Artifacts<'b, K>) -> Self {
        for file in files {
            self.action.outputs.push(file.path().to_owned());
            self.makes.push(file.edge());
        }
        self
    }

    /// Waits for artifacts that are no inputs of the action.
    pub(crate) fn after<'b, K: 'b>(mut self, artifacts: impl Artifacts<'b, K>) -> Self {
        self.needs.extend(artifacts.into_iter().map(Artifact::edge));
        self
    }

    /// Declares an artifact that is only a value.
    pub(crate) fn gives<K>(mut self, value: &Artifact<K>) -> Self {
        self.makes.push(value.edge());
        self
    }

    pub(crate) fn run(self, context: &Context<'_>) -> Result<StepResult<'a>, Stop> {
        log::trace!("starting {} {}", self.name, self.action.variant);
        (self.work)(context, self.action)
    }
}

/// An array, a list or an option of artifacts.
pub(crate) trait Artifacts<'a, K: 'a>: IntoIterator<Item = &'a Artifact<K>> {}

impl<'a, K: 'a, I: IntoIterator<Item = &'a Artifact<K>>> Artifacts<'a, K> for I {}

/// What the runner lends a step.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) job: &'a Job<'a>,
    pub(crate) values: &'a Values,
    pub(crate) search_path: &'a SearchPath,
    pub(crate) scratch: &'a Path,
    /// That of the plan.
    pub(crate) started: Moment,
    /// Whether an earlier step has failed, so that this one's result will not be used.
    pub(crate) is_in_vain: &'a (dyn Fn() -> bool + Sync),
}

impl Context<'_> {
    pub(crate) fn cache(&self) -> &Cache {
        self.job.engine().cache()
    }

    pub(crate) fn host_dialect(&self) -> Dialect {
        self.search_path.installation.dialect
    }
}

/// What a step reports to the runner.
pub(crate) struct StepResult<'a> {
    pub(crate) product: Product,
    /// Set by a run of the preprocessor. The runner observes the headers of all such runs at once.
    pub(crate) headers: Option<HeadersRead>,
    /// Steps that it has found to be needed. They take its place in the plan's order.
    pub(crate) added_steps: Vec<Step<'a>>,
    /// Whether the compiler has written out its [own messages](OwnMessages) before this step's.
    pub(crate) follows_own_messages: bool,
    /// Its version of an output that several steps write. The last in the compiler's order counts.
    pub(crate) overwrite: Option<Overwrite>,
}

/// Replaces a staged output with a step's own file, or removes it if the step has left none.
pub(crate) struct Overwrite {
    pub(crate) from: PathBuf,
    pub(crate) to: PathBuf,
}

impl Overwrite {
    pub(crate) fn apply(&self) -> io::Result<()> {
        match self.from.exists() {
            true => fs_err::copy(&self.from, &self.to).map(drop),
            false => Staged::mark_removed(&self.to),
        }
    }
}

/// The files that a run of the preprocessor read.
pub(crate) struct HeadersRead {
    pub(crate) command: Command,
    /// By absolute path, the source first.
    pub(crate) files: Vec<PathBuf>,
    /// The preprocessed source.
    pub(crate) text: PathBuf,
}

impl From<Product> for StepResult<'_> {
    fn from(product: Product) -> Self {
        Self {
            product,
            headers: None,
            added_steps: Vec::new(),
            follows_own_messages: false,
            overwrite: None,
        }
    }
}

impl From<Output> for StepResult<'_> {
    fn from(output: Output) -> Self {
        Product::from(output).into()
    }
}

/// The result of a step that has no messages.
impl From<()> for StepResult<'_> {
    fn from((): ()) -> Self {
        Output::default().into()
    }
}
