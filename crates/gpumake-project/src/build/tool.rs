//! Runs the archiver, the assembler and the linker. They bypass the cache, since restoring their
//! outputs would take as long as running them.

use std::io;

use gpumake_compile::{response_file, wrapper};
use gpumake_engine::{ActionKey, Command, Key, Observer, Output, Scratch, Stage, Verdict, sys};
use gpumake_toolchain::Platform;
use gpumake_toolchain::commands::shorten_for_msvc;

use super::context::Build;
use super::linker::{self, LinkTrace};
use super::performer::{Done, Failure, Performer};
use super::progress::Ending;
use crate::output_folder::remove;
use crate::plan::ToolCall;

const ARCHIVE: Stage = Stage::new("archive", 50, 64);
const ASSEMBLE: Stage = Stage::new("embed", 100, 256);
const HIP_DEVICE_LINK: Stage = Stage::new("hip-link", 2000, 1024);
const LINK: Stage = Stage::new("link", 300, 512);

impl Performer<'_> {
    pub(super) fn archive(&self, call: &ToolCall) -> Result<Done, Failure> {
        let command = self.prepare(call)?;
        let mut observer = Observer::start(self.build.engine.cache());
        observer.ran(&command);
        if !wrapper::is_plain(self.build.engine, &command.program) {
            observer.mark_uncacheable("the archiver is a wrapper");
        }
        let output = self.execute(ARCHIVE, command)?;
        Ok(self.done(call, output, observer))
    }

    pub(super) fn assemble(&self, call: &ToolCall) -> Result<Done, Failure> {
        self.through_driver(ASSEMBLE, call, |driver, _| {
            self.execute(ASSEMBLE, driver.clone())
        })
    }

    pub(super) fn link_hip(&self, call: &ToolCall) -> Result<Done, Failure> {
        self.through_driver(HIP_DEVICE_LINK, call, |driver, _| {
            self.execute(HIP_DEVICE_LINK, driver.clone())
        })
    }

    pub(super) fn link(&self, call: &ToolCall) -> Result<Done, Failure> {
        let done = self.through_driver(LINK, call, |driver, observer| {
            let trace = LinkTrace::start(self.build.engine, driver, call, observer);
            let output = match &trace {
                Ok(trace) => self.execute(LINK, trace.attach(driver.clone()))?,
                Err(_) => self.execute(LINK, driver.clone())?,
            };
            match trace.and_then(|trace| trace.finish(self.step.platform)) {
                Ok(paths) => paths.iter().for_each(|path| observer.stamp(path)),
                Err(reason) => observer.mark_uncacheable(reason.to_string()),
            }
            Ok(output)
        })?;
        if done.ending != Ending::Failed && !self.step.platform.has_dlls() {
            for pair in self.step.outputs.windows(2) {
                let target = pair[0].file_name().unwrap_or_default();
                sys::files::replace_link(&self.build.absolute(&pair[1]), target.as_ref())?;
            }
        }
        Ok(done)
    }

    /// A link by `link` or `lld-link`, which no compiler driver starts.
    pub(super) fn link_directly(&self, call: &ToolCall) -> Result<Done, Failure> {
        let command = self.prepare(call)?;
        let mut observer = Observer::start(self.build.engine.cache());
        observer.ran(&command);
        if !wrapper::is_plain(self.build.engine, &command.program) {
            observer.mark_uncacheable("the linker is a wrapper");
        }
        // `link` writes no import library for a DLL without exports, and would leave the old one.
        let mut others = self.step.outputs.iter().skip(1);
        others.try_for_each(|output| remove(&self.build.absolute(output)))?;
        let output = self.execute(LINK, command.clone())?;
        let linked = self.step.linked_file();
        if output.status.success() && !self.build.absolute(linked).exists() {
            return Err("the DLL exports nothing, so it has no import library\n\
                        hint: mark its interface with the `export-macro`"
                .into());
        }
        match linker::msvc::inputs(&command, call) {
            Ok(paths) => paths.iter().for_each(|path| observer.stamp(path)),
            Err(reason) => observer.mark_uncacheable(reason.to_string()),
        }
        Ok(self.done(call, output, observer))
    }

    /// Calls `run` with the command of the compiler driver: that of `call`, or the one that it
    /// starts if it is a wrapper.
    fn through_driver(
        &self,
        stage: Stage,
        call: &ToolCall,
        run: impl Fn(&Command, &mut Observer<'_>) -> Result<Output, Failure> + Sync,
    ) -> Result<Done, Failure> {
        let (engine, command) = (self.build.engine, self.prepare(call)?);
        let run = |driver: &Command| {
            let mut observer = Observer::start(engine.cache());
            observer.ran(driver);
            // gcc runs the assembler for `-flto` too.
            if let Ok(program) = which::which_in("as", driver.variable("PATH"), &driver.directory) {
                observer.ran(&Command {
                    program,
                    ..driver.without_args()
                });
            }
            run(driver, &mut observer).map(|output| (output, observer))
        };
        if !wrapper::is_wrapper(engine, &command) {
            let (output, observer) = run(&command)?;
            return Ok(self.done(call, output, observer));
        }
        let scratch = Scratch::new()?;
        let short = response_file::shorten(command.clone(), &scratch.path().join("arguments"))?;
        let wrapped = wrapper::run(engine, &short, |driver| {
            Some(match run(driver) {
                Ok((output, observer)) => (output, Ok((observer, key_of(self.build, driver)))),
                Err(error) => (Output::failure(), Err(error)),
            })
        });
        let Ok(mut wrapped) = wrapped else {
            return Ok(Done::of(
                self.execute(stage, command)?,
                &Verdict::Built,
                None,
            ));
        };
        Ok(match wrapped.calls.pop().transpose()? {
            Some((observer, key)) if wrapped.is_transparent => Done {
                probed_key: Some(key),
                ..self.done(call, wrapped.output, observer)
            },
            _ => Done::of(wrapped.output, &Verdict::Built, None),
        })
    }

    /// Removes the old output, and returns the command to run.
    fn prepare(&self, call: &ToolCall) -> io::Result<Command> {
        // An archiver would add to the old file, and a linker would write through an old link.
        remove(&self.build.absolute(self.step.output()))?;
        located(self.build, call)
    }

    /// The result of a tool that has read the inputs of `call`, besides what `observer` has seen.
    fn done(&self, call: &ToolCall, output: Output, mut observer: Observer<'_>) -> Done {
        for input in &call.inputs {
            observer.stamp(&self.build.absolute(input));
        }
        let inputs = observer.finish().inspect_err(|reason| {
            let output = self.step.output().display();
            log::info!("{output} is made again in the next build: {reason}");
        });
        Done::of(output, &Verdict::Built, inputs.ok())
    }

    /// Runs a command without the cache.
    fn execute(&self, stage: Stage, command: Command) -> Result<Output, Failure> {
        let scratch = Scratch::new()?;
        let file = scratch.path().join("arguments");
        let command = match self.step.platform {
            Platform::Linux | Platform::MinGw => response_file::shorten(command, &file)?,
            Platform::Msvc => shorten_for_msvc(command, &file)?,
        };
        let job = self.job();
        let output = job.execute(&self.action(stage, command))?;
        job.finish_as(if output.status.success() {
            Verdict::Built
        } else {
            Verdict::Failed
        });
        Ok(output)
    }
}

/// The key of the driver command that the wrapper of `call` would run now.
pub(super) fn present_key(build: Build<'_>, call: &ToolCall) -> Option<ActionKey> {
    let command = located(build, call).ok()?;
    let is_wrapper = wrapper::is_wrapper(build.engine, &command);
    Some(key_of(
        build,
        &is_wrapper.then(|| wrapper::ask(build.engine, &command))??,
    ))
}

/// What a compile or a link takes from the folder and the variables of `command`.
pub(super) fn environment_key(build: Build<'_>, command: &Command) -> Key {
    let of_compiles = gpumake_compile::environment_key(command, build.engine.cache());
    (linker::VARIABLES.iter()).fold(of_compiles, |key, name| {
        key.variable(name, command.variable(name))
    })
}

fn key_of(build: Build<'_>, driver: &Command) -> ActionKey {
    let key = environment_key(build, driver).setting("program", &driver.program);
    key.arguments(&driver.args).digest()
}

fn located(build: Build<'_>, call: &ToolCall) -> io::Result<Command> {
    let root = build.layout.root();
    let name = &call.command.program;
    let program = which::which_in(name, std::env::var_os("PATH"), root).map_err(|_| {
        let message = format!(
            "cannot find the program `{}`\n\
             hint: install it, or give the path of an executable file",
            name.display()
        );
        io::Error::new(io::ErrorKind::NotFound, message)
    })?;
    Ok(build.in_root(Command {
        program,
        ..call.command.clone()
    }))
}
