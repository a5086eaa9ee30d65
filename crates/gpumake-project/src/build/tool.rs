//! Runs the archiver, the assembler and the linker, which are as quick as restoring their outputs
//! would be.

use std::io;
use std::path::PathBuf;

use gpumake_compile::{response_file, wrapper};
use gpumake_engine::{ActionKey, Command, Key, Moment, Output, Scratch, Stage, Verdict};

use super::linker::LinkTrace;
use super::perform::{Done, Failure, Performer};
use super::{Build, variables};
use crate::output_folder::remove;
use crate::plan::ToolCall;
use crate::unix;

const ARCHIVE: Stage = Stage::new("archive", 50, 64);
const ASSEMBLE: Stage = Stage::new("embed", 100, 256);
const LINK: Stage = Stage::new("link", 300, 512);

/// What a tool printed, and the paths that decided its result, if they are known.
type Ran = (Output, Option<Vec<PathBuf>>);

impl Performer<'_> {
    pub(super) fn archive(&self, call: &ToolCall) -> Result<Done, Failure> {
        let (started, command) = self.begin(call)?;
        let is_plain = wrapper::is_plain(self.build.engine, &command.program);
        let (output, inputs) = self.run_tool(ARCHIVE, call, &command)?;
        Ok(self.done((output, inputs.filter(|_| is_plain)), started))
    }

    pub(super) fn assemble(&self, call: &ToolCall) -> Result<Done, Failure> {
        self.through_driver(ASSEMBLE, call, |driver| {
            self.run_tool(ASSEMBLE, call, driver)
        })
    }

    pub(super) fn link(&self, call: &ToolCall) -> Result<Done, Failure> {
        let done = self.through_driver(LINK, call, |driver| {
            let trace = LinkTrace::start(self.build.engine, driver, call);
            let output = match &trace {
                Ok(trace) => self.execute(LINK, trace.attach(driver.clone()))?,
                Err(_) => self.execute(LINK, driver.clone())?,
            };
            let inputs = trace.and_then(LinkTrace::finish).inspect_err(|reason| {
                let output = self.step.output().display();
                log::info!("{output} is linked in every build: {reason}");
            });
            Ok((output, inputs.ok()))
        })?;
        if done.ending != super::Ending::Failed {
            for pair in self.step.outputs.windows(2) {
                let target = pair[0].file_name().unwrap_or_default();
                unix::replace_link(&self.build.absolute(&pair[1]), target.as_ref())?;
            }
        }
        Ok(done)
    }

    /// Has `run` do the work of the compiler driver that `call` names, or that its wrapper starts.
    fn through_driver(
        &self,
        stage: Stage,
        call: &ToolCall,
        run: impl Fn(&Command) -> Result<Ran, Failure> + Sync,
    ) -> Result<Done, Failure> {
        let (engine, (started, command)) = (self.build.engine, self.begin(call)?);
        if !wrapper::is_wrapper(engine, &command) {
            return Ok(self.done(run(&command)?, started));
        }
        let scratch = Scratch::new()?;
        let short = response_file::shorten(command.clone(), &scratch.path().join("arguments"))?;
        let wrapped = wrapper::run(engine, &short, |driver| {
            Some(match run(driver) {
                Ok((output, inputs)) => (output, Ok((inputs, key_of(driver)))),
                Err(error) => (Output::failure(), Err(error)),
            })
        });
        let Ok(mut wrapped) = wrapped else {
            return Ok(self.done((self.execute(stage, command)?, None), started));
        };
        let last = wrapped.calls.pop().transpose()?;
        let (inputs, probed_key) = last.filter(|_| wrapped.is_transparent).unzip();
        Ok(Done {
            probed_key,
            ..self.done((wrapped.output, inputs.flatten()), started)
        })
    }

    fn begin(&self, call: &ToolCall) -> io::Result<(Moment, Command)> {
        // An archiver would add to the old file, and a linker would write through an old link.
        remove(&self.build.absolute(self.step.output()))?;
        Ok((Moment::after_all_writes(), located(self.build, call)?))
    }

    /// Runs a tool that reads only the inputs of `call`.
    fn run_tool(&self, stage: Stage, call: &ToolCall, command: &Command) -> Result<Ran, Failure> {
        let output = self.execute(stage, command.clone())?;
        let loaded = self.build.engine.cache().loaded_by(command).ok();
        let inputs = loaded.map(|loaded| {
            loaded
                .files()
                .map(PathBuf::from)
                .chain(call.inputs.iter().cloned())
                .collect()
        });
        Ok((output, inputs))
    }

    fn done(&self, (output, inputs): Ran, started: Moment) -> Done {
        let inputs = inputs.and_then(|inputs| self.facts(inputs, started));
        Done::of(output, &Verdict::Built, inputs)
    }

    /// Runs a command without the cache.
    fn execute(&self, stage: Stage, command: Command) -> Result<Output, Failure> {
        let (root, scratch) = (self.build.layout.root(), Scratch::new()?);
        let command = response_file::shorten(command, &scratch.path().join("arguments"))?;
        let job = (self.build.engine).job(self.step.output(), root, &self.step.outputs);
        let output = job.execute(&self.action(stage, command))?;
        job.finish_as(if output.status.success() {
            Verdict::Built
        } else {
            Verdict::Failed
        });
        Ok(output)
    }
}

/// What the wrapper that `call` names would run now.
pub(super) fn present_key(build: Build<'_>, call: &ToolCall) -> Option<ActionKey> {
    let command = located(build, call).ok()?;
    let is_wrapper = wrapper::is_wrapper(build.engine, &command);
    Some(key_of(
        &is_wrapper.then(|| wrapper::ask(build.engine, &command))??,
    ))
}

fn key_of(driver: &Command) -> ActionKey {
    let key = (Key::new("driver call").setting("program", &driver.program))
        .setting("working folder", &driver.directory)
        .arguments(&driver.args);
    variables()
        .fold(key, |key, name| key.variable(name, driver.variable(name)))
        .digest()
}

fn located(build: Build<'_>, call: &ToolCall) -> io::Result<Command> {
    let root = build.layout.root();
    let program = which::which_in(&call.program, std::env::var_os("PATH"), root).map_err(|_| {
        let message = format!(
            "cannot find the program `{}`\n\
             hint: install it, or give the path of an executable file",
            call.program.display()
        );
        io::Error::new(io::ErrorKind::NotFound, message)
    })?;
    Ok(Command::new(program, root).args(&call.args))
}
