//! Does one step's work, and says which files it depended on.

use std::io;
use std::path::Path;
use std::time::Duration;

use gpumake_compile as compile;
use gpumake_engine::{
    Action, ActionKey, Command, Moment, Output, Stage, Verdict, copy_atomically, write_atomically,
};
use gpumake_toolchain::embed::inline_includes;

use super::state::Fact;
use super::{Build, Ending, database, tool};
use crate::error::with_causes;
use crate::plan::{BuildStep, Tool, Work};

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A step's result.
pub(super) struct Done {
    pub(super) ending: Ending,
    pub(super) messages: Vec<u8>,
    /// `None` if they are not all known, or one changed while the step ran.
    pub(super) inputs: Option<Vec<Fact>>,
    /// Set if the result also depends on what [`present_key`] asks for.
    pub(super) probed_key: Option<ActionKey>,
}

impl Done {
    fn quietly(inputs: Option<Vec<Fact>>) -> Self {
        Self {
            ending: Ending::Built,
            messages: Vec::new(),
            inputs,
            probed_key: None,
        }
    }

    pub(super) fn of(output: Output, verdict: &Verdict, inputs: Option<Vec<Fact>>) -> Self {
        let mut messages = [output.stdout, output.stderr].concat();
        let ending = match verdict {
            _ if !output.status.success() => Ending::Failed,
            Verdict::Hit => Ending::Cached,
            _ => Ending::Built,
        };
        if ending == Ending::Failed && messages.is_empty() {
            messages = format!(
                "the command printed nothing and ended with {}\n",
                output.status
            )
            .into_bytes();
        }
        Self {
            ending,
            messages,
            inputs,
            probed_key: None,
        }
    }
}

pub(super) fn step(build: Build<'_>, step: &BuildStep, followed_by: Duration) -> Done {
    let performer = Performer {
        build,
        step,
        followed_by,
    };
    performer.perform().unwrap_or_else(|error| Done {
        ending: Ending::Failed,
        messages: format!("error: {}\n", with_causes(&*error)).into_bytes(),
        inputs: None,
        probed_key: None,
    })
}

/// What the wrapper of a step would run now, or what this machine would answer to its compiler.
pub(super) fn present_key(build: Build<'_>, step: &BuildStep) -> Option<ActionKey> {
    let root = build.layout.root();
    match &step.work {
        Work::Link(call) | Work::Tool(Tool::Assemble, call) => tool::present_key(build, call),
        _ => compile::present_key(build.engine, &step.command(root)?),
    }
}

pub(super) struct Performer<'a> {
    pub(super) build: Build<'a>,
    pub(super) step: &'a BuildStep,
    followed_by: Duration,
}

impl Performer<'_> {
    fn perform(&self) -> Result<Done, Failure> {
        let (root, output) = (
            self.build.layout.root(),
            self.build.absolute(self.step.output()),
        );
        self.make_folders()?;
        match &self.step.work {
            Work::Compile { compiler, source } => {
                compiler
                    .side_folder
                    .iter()
                    .try_for_each(|folder| fs_err::create_dir_all(root.join(folder)))?;
                self.compile(&compiler.command(root, source, self.step.output()))
            }
            Work::Tool(Tool::DeviceLink, call) => self.compile(&call.command(root)),
            Work::Tool(Tool::Archive, call) => self.archive(call),
            Work::Tool(Tool::Assemble, call) => self.assemble(call),
            Work::Generate { call, folder } => self.generate(call, &root.join(folder)),
            Work::Link(call) => self.link(call),
            Work::Write(text) => write(&output, text.as_bytes()),
            Work::Database(_) => write(&output, &database::contents(self.build.plan, root)?),
            Work::Copy(from) => {
                let started = Moment::after_all_writes();
                copy_atomically(root.join(from), output)?;
                Ok(Done::quietly(self.facts([from], started)))
            }
            Work::Inline { source, folders } => {
                let started = Moment::after_all_writes();
                let folders: Vec<_> = folders.iter().map(|folder| root.join(folder)).collect();
                let inlined = inline_includes(&root.join(source), &folders)?;
                write(&output, &inlined.text)?;
                Ok(Done::quietly(self.facts(
                    inlined.read.iter().chain(&inlined.absent),
                    started,
                )))
            }
            Work::Refused(_) => unreachable!("a build with a refused step does not start"),
        }
    }

    pub(super) fn make_folders(&self) -> io::Result<()> {
        let mut folders = self.step.outputs.iter().filter_map(|path| path.parent());
        folders.try_for_each(|folder| fs_err::create_dir_all(self.build.absolute(folder)))
    }

    fn compile(&self, command: &Command) -> Result<Done, Failure> {
        let compiled = gpumake_compile::compile(self.build.engine, command)?;
        let inputs = compiled.inputs.as_ref().and_then(Fact::all_of);
        Ok(Done {
            probed_key: compiled.probed_key,
            ..Done::of(compiled.output, &compiled.verdict, inputs)
        })
    }

    pub(super) fn action(&self, stage: Stage, command: Command) -> Action {
        Action {
            outputs: self
                .step
                .outputs
                .iter()
                .map(|output| self.build.absolute(output))
                .collect(),
            followed_by: self.followed_by,
            ..Action::new(stage, command)
        }
    }

    /// What is at some paths, unless one was written since the step `started`.
    pub(super) fn facts<P: AsRef<Path>>(
        &self,
        paths: impl IntoIterator<Item = P>,
        started: Moment,
    ) -> Option<Vec<Fact>> {
        let facts = paths
            .into_iter()
            .map(|path| Fact::of(self.build.absolute(path.as_ref())));
        facts
            .map(|fact| (!fact.changed_since(started)).then_some(fact))
            .collect()
    }
}

/// Leaves a file that already has these contents untouched, so that nothing is built again.
fn write(path: &Path, contents: &[u8]) -> Result<Done, Failure> {
    if std::fs::read(path).ok().as_deref() != Some(contents) {
        write_atomically(path, contents)?;
    }
    Ok(Done::quietly(Some(Vec::new())))
}
