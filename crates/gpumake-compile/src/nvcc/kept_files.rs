//! A call with `--keep`. Its intermediate files must be nvcc's own, so nvcc runs whole, and its result
//! is stored with all of them.

use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Output, Product, search};

use super::dry_run::Line;
use super::invocation::{Invocation, Tool};
use super::preprocess;
use super::probe::Probe;
use crate::cc::steps::{Object, in_place};
use crate::command_line::CommandLine;
use crate::formats::depfile;
use crate::pass_through::Stop;
use crate::plan::{Artifact, Context, HeadersRead, Step, StepResult};
use crate::stages;

pub(super) struct KeptFiles {
    /// The call as it was typed.
    nvcc: Command,
    /// Where they are kept, from the working folder.
    folder: PathBuf,
    names: Vec<String>,
}

impl KeptFiles {
    /// They are all that the `probe`'s dry run has in its own folder.
    pub(super) fn new(nvcc: &Command, folder: &Path, probe: &Probe) -> Self {
        let start = format!("{}/", probe.scratch.path().display());
        let mut names = Vec::new();
        for line in &probe.dry_run.lines {
            if let Line::Command(_, args) = line {
                let named = args
                    .iter()
                    .filter_map(|arg| Some(arg.split_once(&start)?.1));
                names.extend(named.map(|name| name.trim_end_matches('"').to_owned()));
            }
        }
        names.sort();
        names.dedup();
        Self {
            nvcc: nvcc.clone(),
            folder: folder.to_owned(),
            names,
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.names.iter().map(|name| self.folder.join(name))
    }

    /// The steps that copy the call's `outputs` to `staged`, and find the headers that it reads.
    pub(super) fn steps<'a>(
        &'a self,
        probe: &'a Probe,
        outputs: &[PathBuf],
        staged: &[PathBuf],
    ) -> Vec<Step<'a>> {
        let outputs = Vec::from_iter(outputs.iter().map(|it| self.nvcc.directory.join(it)));
        let staged = Vec::from_iter(staged.iter().map(Artifact::<Object>::at));
        let whole = Step::new("nvcc", &Action::new(stages::WHOLE_CALL, self.nvcc.clone()));
        let mut steps = vec![whole.writes(&staged).does(move |context, action| {
            let execute = || {
                context
                    .job
                    .execute(&Action::new(action.stage, action.command.clone()))
            };
            Ok(in_place(context, &outputs, &action.outputs, execute)?)
        })];
        for Invocation { action, tool } in &probe.planner.invocations {
            steps.extend(match tool {
                Tool::Preprocessor(source) => Some(preprocess::step(action, source).quietly()),
                Tool::HostCompiler(..) => {
                    let step = Step::new("list headers", &action.as_stage(stages::PREPROCESS));
                    Some(
                        (step.after(&staged[..1]))
                            .does(|context, action| self.list_headers(context, action)),
                    )
                }
                _ => None,
            });
        }
        steps
    }

    /// The headers that the host compiler has read for the generated code.
    fn list_headers<'a>(
        &self,
        context: &Context<'_>,
        mut action: Action,
    ) -> Result<StepResult<'a>, Stop> {
        let (directory, list) = (&self.nvcc.directory, context.scratch.join("+host.d"));
        let [scratch, folder] =
            [context.scratch, &directory.join(&self.folder)].map(|it| it.display().to_string());
        for arg in &mut action.command.args {
            *arg = gpumake_engine::sys::paths::from_vec(search::replace(
                arg.as_encoded_bytes(),
                &scratch,
                &folder,
            ))
            .into();
        }
        action.command = action.command.replacing("-c", "-M").with("-o", &list);
        context.job.execute(&action)?;
        let Some(mut files) = depfile::headers(&list, directory, context.scratch) else {
            return Ok(Product::new(Output::default(), Err(depfile::UNREADABLE.into())).into());
        };
        let kept = Vec::from_iter(self.paths().map(|it| directory.join(it)));
        files.retain(|file| !kept.contains(file));
        let mut result = StepResult::from(());
        result.headers = Some(HeadersRead {
            command: action.command.without_starting(&["-D"]),
            files,
            text: list,
        });
        Ok(result)
    }
}
