//! Does one step's work, and says which files it depended on.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gpumake_engine::{
    Action, Command, Moment, Output, Stage, Verdict, copy_atomically, write_atomically,
};
use gpumake_toolchain::embed::inline_includes;

use super::linker::LinkTrace;
use super::state::Fact;
use super::{Build, Ending, database};
use crate::error::with_causes;
use crate::output_folder::remove;
use crate::plan::{Call, Step, Tool, Work};
use crate::unix;

const ARCHIVE: Stage = Stage::new("archive", 50, 64);
const ASSEMBLE: Stage = Stage::new("embed", 100, 256);
const LINK: Stage = Stage::new("link", 300, 512);

/// Arguments longer than this go into a file, well before the system would refuse them.
const ARGUMENT_BYTES: usize = 100_000;

pub(super) type Failure = Box<dyn std::error::Error>;

/// A step's result.
pub(super) struct Done {
    pub(super) ending: Ending,
    pub(super) messages: Vec<u8>,
    /// `None` if they are not all known, or one changed while the step ran.
    pub(super) inputs: Option<Vec<Fact>>,
}

impl Done {
    fn quietly(inputs: Option<Vec<Fact>>) -> Self {
        Self {
            ending: Ending::Built,
            messages: Vec::new(),
            inputs,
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
        }
    }
}

pub(super) fn step(build: Build<'_>, step: &Step, followed_by: Duration) -> Done {
    let performer = Performer {
        build,
        step,
        followed_by,
    };
    performer.perform().unwrap_or_else(|error| Done {
        ending: Ending::Failed,
        messages: format!("error: {}\n", with_causes(&*error)).into_bytes(),
        inputs: None,
    })
}

pub(super) struct Performer<'a> {
    pub(super) build: Build<'a>,
    pub(super) step: &'a Step,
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
            Work::Tool(Tool::Archive, call) => self.tool(ARCHIVE, call),
            Work::Tool(Tool::Assemble, call) => self.tool(ASSEMBLE, call),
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
        let compiled = gpumake_toolchain::compile(self.build.engine, command)?;
        let inputs = compiled
            .inputs
            .map(|seen| seen.iter().map(Fact::from).collect());
        Ok(Done::of(compiled.output, &compiled.verdict, inputs))
    }

    /// Runs a tool that is as quick as restoring its output would be.
    fn tool(&self, stage: Stage, call: &Call) -> Result<Done, Failure> {
        let started = Moment::after_all_writes();
        let root = self.build.layout.root();
        let program = locate(&call.program, root)?;
        let output = self.execute(stage, Command::new(&program, root).args(&call.args))?;
        let inputs = self.facts(call.inputs.iter().chain([&program]), started);
        Ok(Done::of(output, &Verdict::Built, inputs))
    }

    fn link(&self, call: &Call) -> Result<Done, Failure> {
        let started = Moment::after_all_writes();
        let root = self.build.layout.root();
        let program = locate(&call.program, root)?;
        let trace = LinkTrace::start(&program, call, root);
        let mut command = Command::new(program, root).args(&call.args);
        if let Ok(trace) = &trace {
            command = trace.attach(command);
        }
        let output = self.execute(LINK, command)?;
        if output.status.success() {
            for pair in self.step.outputs.windows(2) {
                unix::replace_link(
                    &root.join(&pair[1]),
                    pair[0].file_name().unwrap_or_default().as_ref(),
                )?;
            }
        }
        let inputs = trace.and_then(LinkTrace::finish).inspect_err(|reason| {
            let output = self.step.output().display();
            log::info!("{output} is linked in every build: {reason}");
        });
        let inputs = inputs.ok().and_then(|inputs| self.facts(inputs, started));
        Ok(Done::of(output, &Verdict::Built, inputs))
    }

    /// Runs a command without the cache.
    fn execute(&self, stage: Stage, command: Command) -> Result<Output, Failure> {
        let root = self.build.layout.root();
        // An archiver would add to the old file, and a linker would write through an old link.
        remove(&self.build.absolute(self.step.output()))?;
        let (args, _file) = shorten(&command.args)?;
        let action = self.action(stage, Command { args, ..command });
        let job = self
            .build
            .engine
            .job(self.step.output(), root, &self.step.outputs);
        let output = job.execute(&action)?;
        job.finish_as(if output.status.success() {
            Verdict::Built
        } else {
            Verdict::Failed
        });
        Ok(output)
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
        let is_steady = |fact: &Fact| {
            fact.stamp()
                .is_none_or(|stamp| !stamp.changed_since(started))
        };
        facts.map(|fact| is_steady(&fact).then_some(fact)).collect()
    }
}

/// Leaves a file that already has these contents untouched, so that nothing is built again.
fn write(path: &Path, contents: &[u8]) -> Result<Done, Failure> {
    if std::fs::read(path).ok().as_deref() != Some(contents) {
        write_atomically(path, contents)?;
    }
    Ok(Done::quietly(Some(Vec::new())))
}

fn locate(program: &OsStr, root: &Path) -> io::Result<PathBuf> {
    which::which_in(program, std::env::var_os("PATH"), root).map_err(|_| {
        let message = format!(
            "cannot find the program `{}`\n\
             hint: install it, or give the path of an executable file",
            program.display()
        );
        io::Error::new(io::ErrorKind::NotFound, message)
    })
}

/// The arguments, or one that names a file of them, in the syntax that gcc, clang and ar share.
fn shorten(args: &[OsString]) -> io::Result<(Vec<OsString>, Option<gpumake_engine::Scratch>)> {
    if args.iter().map(|arg| arg.len() + 1).sum::<usize>() < ARGUMENT_BYTES {
        return Ok((args.to_vec(), None));
    }
    let mut text = Vec::new();
    for arg in args {
        for &byte in arg.as_encoded_bytes() {
            if byte.is_ascii_whitespace() || b"\"'\\".contains(&byte) {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.push(b'\n');
    }
    let scratch = gpumake_engine::Scratch::new()?;
    let file = scratch.path().join("arguments");
    fs_err::write(&file, text)?;
    let mut arg = OsString::from("@");
    arg.push(file);
    Ok((vec![arg], Some(scratch)))
}
