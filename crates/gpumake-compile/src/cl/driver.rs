//! A call of `cl` or `clang-cl`: its key, and its plan.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Job, Key, Moment, Observer};

use super::arguments::Arguments;
use super::compile::Compile;
use super::flavour::Flavour;
use super::setup::{ClangPlan, microsoft_installation};
use crate::cc::steps::Object;
use crate::driver::{Driver, source_digest};
use crate::formats::options_file::OptionsFiles;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Artifact, OwnMessages, Plan, Step};
use crate::{identity, scratch, stages};

pub(crate) struct ClDriver {
    command: Command,
    arguments: Arguments,
    options_files: OptionsFiles,
    clang_plan: OnceCell<ClangPlan>,
}

impl ClDriver {
    pub(crate) fn read(command: &Command) -> Result<Self, Stop> {
        let flavour = Flavour::of(&command.program)?;
        let mut options_files = OptionsFiles::new(&command.directory);
        let arguments = Arguments::of_compile(command, flavour, &mut options_files)?;
        if let Some(option) = &arguments.shared_pdb {
            return Err(Reason::SharedPdb.of(format!("{option}; /Z7 is cached")));
        }
        Ok(Self {
            command: command.clone(),
            arguments,
            options_files,
            clang_plan: OnceCell::new(),
        })
    }

    /// clang-cl's answer, for which it is asked once.
    fn clang_plan(&self, job: &Job<'_>) -> Result<Option<&ClangPlan>, Stop> {
        if self.arguments.flavour == Flavour::Clang && self.clang_plan.get().is_none() {
            let plan = ClangPlan::ask(job, &self.command, &self.arguments)?;
            self.clang_plan.get_or_init(|| plan);
        }
        Ok(self.clang_plan.get())
    }
}

impl Driver for ClDriver {
    fn source(&self) -> &Path {
        self.arguments.source()
    }

    fn outputs(&self) -> Vec<PathBuf> {
        self.arguments.outputs()
    }

    fn options_files(&self) -> &OptionsFiles {
        &self.options_files
    }

    fn key(&self, job: &Job<'_>) -> Result<Key, Stop> {
        let (command, engine) = (&self.command, job.engine());
        let key = identity::cl_facts(
            Key::new("cl call"),
            &command.program,
            command,
            engine.cache(),
        );
        let mut key = (self
            .options_files
            .facts(identity::folder_facts(key, command)))
        .arguments(&command.args)
        .file(job.subject(), source_digest(job)?);
        for name in &self.arguments.folder_variables {
            key = key.variable(name, command.variable(name));
        }
        if let Some(plan) = self.clang_plan(job)? {
            key = key.setting("clang-cl's plan", &plan.text);
        }
        Ok(
            match engine.config().verify && !self.arguments.is_reproducible {
                true => key.setting("objects hold the time", "so none is compared"),
                false => key,
            },
        )
    }

    fn is_probed(&self) -> bool {
        let mut variables = self.arguments.folder_variables.iter();
        self.arguments.flavour == Flavour::Clang
            || variables.any(|name| !identity::is_cl_variable(name))
    }

    fn plan(&self, job: &Job<'_>) -> Result<Plan<'_>, Stop> {
        let (command, arguments, cache) = (&self.command, &self.arguments, job.engine().cache());
        let started = Moment::after_all_writes();
        let installation = match self.clang_plan(job)? {
            Some(plan) => plan.installation(cache, command)?,
            None => microsoft_installation(cache, command, [arguments])?,
        };
        let outputs = scratch::staging(command, &self.outputs())?;
        let files = Vec::from_iter(outputs.files.iter().map(Artifact::<Object>::at));
        let step = Step::new("compile", &Action::new(stages::CC, command.clone()))
            .writes(&files)
            .does(move |context, action| Compile { command, arguments }.run(context, &action));
        Ok(Plan {
            steps: vec![step],
            outputs,
            preprocessed: Vec::new(),
            own_messages: OwnMessages::default(),
            is_split: false,
            installation,
            started,
        })
    }

    fn observe(&self, job: &Job<'_>, observer: &mut Observer<'_>) -> Result<(), Stop> {
        if job.engine().config().verify && !self.arguments.is_reproducible {
            observer.mark_uncacheable("without /Brepro, an object holds the time");
        }
        Ok(())
    }
}
