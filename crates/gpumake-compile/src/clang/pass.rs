//! The two steps of a pass: the preprocessor shows what it depends on, and then it is compiled
//! unless the same code has been before.

use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Digest, Observer, Product, Staged};

use super::cc1::Cc1;
use super::cutoff::Cutoff;
use super::invocation::Invocation;
use super::tools;
use crate::cc::{self, Arguments, same_code};
use crate::command_line::CommandLine;
use crate::cutoff_policy::CutoffPolicy;
use crate::pass_through::Stop;
use crate::plan::{Artifact, Context, Overwrite, Step, StepResult};
use crate::stages;

/// What a pass depends on, or the reason that its result must not be stored.
pub(super) type Preprocessed = Result<cc::Inputs, String>;

/// The source's compile for the host, or for one architecture.
#[derive(Clone)]
pub(super) struct Pass<'a> {
    invocation: &'a Invocation,
    cc1: &'a Cc1,
    arguments: Arguments,
    pub(super) preprocessed: Artifact<Preprocessed>,
}

impl<'a> Pass<'a> {
    /// `None` if the invocation does not read the source.
    pub(super) fn of(invocation: &'a Invocation, arguments: &Arguments) -> Option<Self> {
        let options = invocation.action.command.text_args();
        Some(Self {
            invocation,
            cc1: invocation.cc1.as_ref()?,
            arguments: arguments.with_inner(options),
            preprocessed: Artifact::at(invocation.output.path().with_added_extension("ii")),
        })
    }

    pub(super) fn preprocess_step(self) -> Step<'a> {
        let own = &self.invocation.action;
        let action = Action {
            variant: if own.variant.is_empty() {
                "host"
            } else {
                &own.variant
            }
            .to_owned(),
            ..Action::new(stages::PREPROCESS, self.cc1.without_action())
        };
        let step = Step::new("preprocess", &action).gives(&self.preprocessed);
        step.does(move |context, action| {
            let (text, depfile) = (self.preprocessed.path(), self.depfile());
            let depfile = (&*self.cc1.depfile_options(&depfile), &*depfile);
            let inputs = self
                .source(context, &action.command)
                .inputs(text, Some(depfile))?;
            context.values.set(&self.preprocessed, inputs);
            Ok(())
        })
    }

    /// With a `depfile`, this pass's list of headers is left there for the user. Like clang, a pass
    /// that fails removes its earlier output, and after a missing header the depfile too.
    pub(super) fn compile_step(self, policy: CutoffPolicy, depfile: Option<PathBuf>) -> Step<'a> {
        let invocation = self.invocation;
        let step = Step::new(
            "compile",
            &invocation.action.with_command(self.cc1.compiler()),
        );
        let step = step.after([&self.preprocessed]).reads(&invocation.inputs);
        step.writes([&invocation.output])
            .does(move |context, action| {
                let product = self.compile(context, &action, policy)?;
                let output = tools::check_status(&action, product.output)?;
                if !output.status.success() {
                    Staged::mark_removed(invocation.output.path())?;
                }
                let from = self.depfile();
                Ok(StepResult {
                    overwrite: depfile.map(|to| Overwrite { from, to }),
                    ..Product::new(output, product.observations).into()
                })
            })
    }

    fn compile(
        &self,
        context: &Context<'_>,
        action: &Action,
        policy: CutoffPolicy,
    ) -> Result<Product, Stop> {
        let (job, preprocessed) = (context.job, context.values.get(&self.preprocessed));
        let inputs = preprocessed
            .as_deref()
            .expect("this step waits for that one");
        let observed = inputs.as_ref().map_err(String::clone).and_then(|inputs| {
            let mut observer = Observer::since(context.cache(), context.started);
            observer.include(&inputs.observations);
            tools::observe(&mut observer, self.invocation, context.cache());
            Ok((inputs, observer.finish()?))
        });
        let observed = match observed {
            Ok(observed) => observed,
            Err(reason) => return Ok(Product::new(job.execute(action)?, Err(reason))),
        };
        let mut tools = tools::key("clang's pass", self.invocation, context.cache())?;
        for input in &action.inputs {
            tools = tools.file("GPU code", Digest::of_file(input)?);
        }
        let key = (tools.clone()).arguments(self.cc1.code_options().map(|it| action.relative(it)));
        Ok(same_code::reuse(
            &self.source(context, &action.command),
            observed,
            (action, key),
            |is_untouched| {
                if action.stage != stages::DEVICE {
                    return job.execute(action);
                }
                let cutoff =
                    Cutoff::new(context, (action, self.cc1), tools, self.preprocessed.path())?;
                cutoff.run(policy, is_untouched)
            },
        )?)
    }

    fn source<'b>(&'b self, context: &'b Context<'b>, command: &'b Command) -> cc::Source<'b> {
        cc::Source {
            context,
            command,
            arguments: &self.arguments,
        }
    }

    /// The depfile that clang has this pass write.
    pub(super) fn users_depfile(&self) -> Option<&'a Path> {
        self.cc1.depfile()
    }

    fn depfile(&self) -> PathBuf {
        self.preprocessed.path().with_extension("d")
    }
}
