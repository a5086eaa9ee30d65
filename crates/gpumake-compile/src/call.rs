//! The way of one call: from a command line to the compiler's outputs, messages and status.
//!
//! A [`Driver`] reads the call into a key. If a stored result has that key and all its observations
//! still hold, its outputs are restored. Otherwise the [`runner`](crate::runner) runs the driver's plan. Whatever
//! is not understood runs unchanged, with a [`Reason`]. A [`wrapper`] runs on every call, and its
//! own call of a compiler takes this same way.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gpumake_engine::{
    Action, ActionKey, Command, Engine, Job, Observations, Output, Product, Staged, Stamp, Verdict,
    journal, parallel,
};
use gpumake_toolchain::flags::nvcc_options;
use gpumake_toolchain::{CompilerKind, Language, program};

use crate::cc::{self, CcDriver};
use crate::cl::ClDriver;
use crate::clang::ClangDriver;
use crate::driver::Driver;
use crate::error::CompileError;
use crate::nvcc::{NvccDriver, Separation};
use crate::pass_through::{Reason, Stop};
use crate::{identity, locate, relocation, scratch, stages, wrapper};

/// The result of a call.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The compiler's status and messages.
    pub output: Output,
    /// Whether it was reused, built, failed or passed through.
    pub verdict: Verdict,
    /// All that the result depends on in the file system, tools included. `None` if the same
    /// command on the same files may give another result.
    pub inputs: Option<Observations>,
    /// Set if the result also depends on what a wrapper or this machine answered, which no file
    /// shows. It is then current only while [`present_key`] gives this.
    pub probed_key: Option<ActionKey>,
    /// The absolute paths of the files that it wrote, if `inputs` are known.
    pub outputs: Vec<PathBuf>,
    /// What ran, as the journal has it.
    pub stages: Vec<journal::StageRecord>,
}

/// What a launcher is left to do.
#[derive(Debug)]
pub enum Launch {
    /// Print the messages and exit.
    Done(Box<Compiled>),
    /// Become this command, which cannot be cached and may want the terminal.
    Replace(Command),
}

/// Gives what running `command` gives, reusing all that it can. `followed_by` is the longest chain
/// of work that waits for it. It may be called from many threads.
pub fn compile(
    engine: &Engine,
    command: &Command,
    followed_by: Duration,
) -> Result<Compiled, CompileError> {
    let command = locate::with_located_program(engine, command)?;
    let caller = Caller {
        engine,
        followed_by,
        has_terminal: false,
    };
    match is_wrapper(engine, &command) {
        true => caller.run_wrapper(&locate::entering(&command)),
        false => Ok(caller
            .run(
                &command,
                choose_driver(engine, &command, caller.has_terminal),
            )?
            .0),
    }
}

/// As [`compile`], for a process that stands in for the compiler.
pub fn launch(engine: &Engine, command: &Command) -> Result<Launch, CompileError> {
    if command.variable(program::PROBE_VARIABLE).is_some() {
        let answer = match cfg!(windows) {
            true => Command::new("cmd.exe", &command.directory).args(["/c", "echo"]),
            false => Command::new("/bin/echo", &command.directory),
        };
        return Ok(Launch::Replace(answer.arg(program::PROBE_VARIABLE)));
    }
    let caller = Caller {
        engine,
        followed_by: Duration::ZERO,
        has_terminal: std::io::stderr().is_terminal(),
    };
    let (typed, mut command) = (command, locate::with_located_program(engine, command)?);
    let driver = match is_wrapper(engine, &command) {
        true if may_compile(&command) => {
            let mut wrapper = locate::entering(&command);
            // A script's messages name it as it was typed.
            if command.program == command.directory.join(&typed.program)
                && typed.program.components().count() > 1
            {
                wrapper.program.clone_from(&typed.program);
            }
            let compiled = caller.run_wrapper(&wrapper)?;
            return Ok(Launch::Done(Box::new(compiled)));
        }
        true if CompilerKind::of(&command.program).is_some() => {
            command = locate::entering(&command);
            Err(Reason::NotACompile.of("no -c"))
        }
        true => Err(Reason::UnknownCompiler.of(command.program.display())),
        false => choose_driver(engine, &command, caller.has_terminal),
    };
    match driver {
        Err(Stop::PassThrough(pass)) if pass.reason.needs_the_process() => {
            job_of_unread_call(engine, &command).finish_as(pass.into());
            Ok(Launch::Replace(command))
        }
        driver => Ok(Launch::Done(Box::new(caller.run(&command, driver)?.0))),
    }
}

/// The key that a call has now, to compare with its [`Compiled::probed_key`]. It compiles nothing.
pub fn present_key(engine: &Engine, command: &Command) -> Option<ActionKey> {
    let mut command = locate::with_located_program(engine, command).ok()?;
    if is_wrapper(engine, &command) {
        command = wrapper::ask(engine, &locate::entering(&command))?;
    }
    let driver = choose_driver(engine, &command, false).ok()?;
    let job = engine.job(driver.source(), &command.directory, &driver.outputs());
    Some(driver.key(&job).ok()?.digest())
}

fn is_wrapper(engine: &Engine, command: &Command) -> bool {
    !engine.config().disabled && wrapper::is_wrapper(engine, command)
}

/// Reads the call of a program that is no wrapper.
fn choose_driver(
    engine: &Engine,
    command: &Command,
    has_terminal: bool,
) -> Result<Box<dyn Driver>, Stop> {
    let driver: Box<dyn Driver> = match CompilerKind::of(&command.program) {
        _ if engine.config().disabled => return Err(Reason::Disabled.of("GPUMAKE_DISABLE")),
        Some(CompilerKind::Nvcc) => Box::new(NvccDriver::read(engine, command)?),
        Some(CompilerKind::Cl) => Box::new(ClDriver::read(command)?),
        _ => {
            let call = cc::Call::read(command, has_terminal)?;
            match call.arguments.gpu_language() {
                Some(language) => Box::new(ClangDriver::new(call, language)?),
                None => Box::new(CcDriver(call)),
            }
        }
    };
    identity::check_variables(command)?;
    check_files(driver.as_ref(), &command.directory)?;
    Ok(driver)
}

/// Outputs that wait in a scratch folder, and their own paths.
type Held = (Staged, Vec<PathBuf>);

#[derive(Clone, Copy)]
struct Caller<'a> {
    engine: &'a Engine,
    followed_by: Duration,
    /// Whether its messages will be shown on a terminal.
    has_terminal: bool,
}

impl Caller<'_> {
    /// Gives a call's result, and its key unless it passed through.
    fn run(
        self,
        command: &Command,
        driver: Result<Box<dyn Driver>, Stop>,
    ) -> Result<(Compiled, Option<ActionKey>), CompileError> {
        if let Err(Stop::PassThrough(pass)) = &driver
            && matches!(pass.reason, Reason::CompileAndLink | Reason::SeveralSources)
            && CompilerKind::of(&command.program) == Some(CompilerKind::Nvcc)
            && !cfg!(windows)
            && let Some(separation) = Separation::of(command)
        {
            return Ok((self.run_separately(&separation)?, None));
        }
        let job = match &driver {
            Ok(driver) => (self.engine).job(driver.source(), &command.directory, &driver.outputs()),
            Err(_) => job_of_unread_call(self.engine, command),
        };
        let job = job.followed_by(self.followed_by);
        let is_probed = driver.as_ref().is_ok_and(|driver| driver.is_probed());
        let built = driver.and_then(|driver| build(&job, driver.as_ref(), command));
        let (product, key, entry) = match built {
            Ok((product, key)) => (product, Some(key), job.finish()),
            Err(Stop::PassThrough(pass)) => {
                log::info!("passing through: {pass:?}");
                let output = job.execute(&Action::new(stages::WHOLE_CALL, command.clone()))?;
                (output.into(), None, job.finish_as(pass.into()))
            }
            Err(Stop::Error(error)) => {
                job.finish_as(Verdict::Failed);
                return Err(error);
            }
        };
        let is_repeatable = key.is_some() && product.output.status.success();
        let compiled = Compiled {
            output: product.output,
            verdict: entry.verdict,
            inputs: product.observations.ok().filter(|_| is_repeatable),
            probed_key: key.filter(|_| is_probed),
            outputs: entry.outputs,
            stages: entry.stages,
        };
        Ok((compiled, key))
    }

    /// Compiles the sources side by side. Like nvcc, it reports and writes nothing after the first
    /// that fails.
    fn run_separately(self, separation: &Separation) -> Result<Compiled, CompileError> {
        let run = |command: &Command| {
            let (compiled, _) = self.run(command, choose_driver(self.engine, command, false))?;
            Ok::<_, CompileError>(compiled)
        };
        let compiles = separation.compiles.iter().enumerate();
        let early = parallel::map(
            compiles,
            self.engine.parallelism().get(),
            |(index, command)| {
                // No failure comes before the first source, and the objects of a link are temporary.
                match index == 0 || separation.link.is_some() {
                    true => Ok((run(command).map_err(Stop::Error)?, None)),
                    false => self.run_held(command),
                }
            },
        );
        let (mut calls, mut succeeds) = (Vec::new(), true);
        for (command, early) in separation.compiles.iter().zip(early) {
            let (compiled, held) = match early {
                Ok(done) => done,
                Err(Stop::PassThrough(_)) => (run(command)?, None),
                Err(Stop::Error(error)) => return Err(error),
            };
            if let Some((staged, outputs)) = held {
                (staged.deliver(&outputs)).map_err(gpumake_engine::Error::from)?;
            }
            succeeds = compiled.output.status.success();
            calls.push(compiled);
            if !succeeds {
                break;
            }
        }
        let link = separation.link.as_ref().filter(|_| succeeds);
        calls.extend(link.map(run).transpose()?);
        Ok(Compiled {
            verdict: calls
                .last()
                .map_or(Verdict::Built, |last| last.verdict.clone()),
            inputs: None,
            probed_key: None,
            outputs: Vec::new(),
            stages: calls.iter().flat_map(|call| call.stages.clone()).collect(),
            output: Separation::join(calls.into_iter().map(|call| call.output)),
        })
    }

    /// Does a call without writing its outputs. One that passes through would write them, so it is
    /// left undone.
    fn run_held(self, command: &Command) -> Result<(Compiled, Option<Held>), Stop> {
        let driver = choose_driver(self.engine, command, false)?;
        let staging = scratch::staging(command, &driver.outputs())?;
        let job = (self.engine).job(driver.source(), &command.directory, &driver.outputs());
        let job = job.followed_by(self.followed_by).holding_outputs(staging);
        let (product, entry) = match build(&job, driver.as_ref(), command) {
            Ok((product, _)) => (product, job.finish()),
            Err(stop) => {
                if let Stop::Error(_) = stop {
                    job.finish_as(Verdict::Failed);
                }
                return Err(stop);
            }
        };
        let compiled = Compiled {
            output: product.output,
            verdict: entry.verdict,
            inputs: None,
            probed_key: None,
            outputs: Vec::new(),
            stages: entry.stages,
        };
        Ok((compiled, product.staged.map(|it| (it, entry.outputs))))
    }

    /// Runs a wrapper, with the compilers that it starts going through the cache.
    fn run_wrapper(self, command: &Command) -> Result<Compiled, CompileError> {
        let mut refusal = wrapper::ran_no_compiler(command);
        let wrapped = wrapper::run(self.engine, command, |real| {
            match choose_driver(self.engine, real, self.has_terminal) {
                Err(Stop::PassThrough(pass)) if pass.reason.needs_the_process() => {
                    refusal = Stop::PassThrough(pass);
                    None
                }
                driver => Some(match self.run(real, driver) {
                    Ok((compiled, key)) => (compiled.output.clone(), Ok((compiled, key))),
                    Err(error) => (Output::failure(), Err(error)),
                }),
            }
        });
        let wrapped = match wrapped {
            Ok(wrapped) => wrapped,
            Err(error) => {
                return Ok(self
                    .run(command, Err(wrapper::untraceable(command, &error)))?
                    .0);
            }
        };
        let mut calls = wrapped.calls.into_iter().collect::<Result<Vec<_>, _>>()?;
        match (calls.pop(), refusal) {
            (Some((last, key)), _) => Ok(Compiled {
                output: wrapped.output,
                inputs: last.inputs.filter(|_| wrapped.is_transparent),
                probed_key: key,
                ..last
            }),
            (None, Stop::PassThrough(pass)) => Ok(Compiled {
                output: wrapped.output,
                verdict: job_of_unread_call(self.engine, command)
                    .finish_as(pass.into())
                    .verdict,
                inputs: None,
                probed_key: None,
                outputs: Vec::new(),
                stages: Vec::new(),
            }),
            (None, Stop::Error(error)) => Err(error),
        }
    }
}

fn build(
    job: &Job<'_>,
    driver: &dyn Driver,
    command: &Command,
) -> Result<(Product, ActionKey), Stop> {
    let key = driver.key(job)?;
    match job.build(&key, || relocation::reuse::run(job, driver, command)) {
        // If a stage cannot start, the compiler has its own way around that, or its own message.
        Err(Stop::Error(CompileError::Engine(error @ gpumake_engine::Error::Start { .. }))) => {
            Err(Reason::Refused.of(error))
        }
        product => {
            let mut product = product?;
            driver.present(&mut product.output);
            Ok((product, key.digest()))
        }
    }
}

/// Makes sure that the source can be read twice, and that each output can be replaced by a rename.
fn check_files(driver: &dyn Driver, directory: &Path) -> Result<(), Stop> {
    let source = Stamp::at(&directory.join(driver.source())).ok();
    let source = (source.filter(Stamp::is_file))
        .ok_or_else(|| Reason::SpecialInput.of(driver.source().display()))?;
    for output in driver.outputs() {
        // A device, a pipe or a link must be written through, not replaced; and the compiler has
        // its own message for a missing folder.
        let path = directory.join(&output);
        let found = path.symlink_metadata().ok();
        let special = found.as_ref().is_some_and(|found| !found.is_file());
        if special || output == Path::new("-") || !path.parent().is_some_and(Path::is_dir) {
            return Err(Reason::SpecialOutput.of(output.display()));
        }
        if found.is_some() && Stamp::at(&path).is_ok_and(|found| found == source) {
            return Err(Reason::Refused.of(format!("{} is the source", output.display())));
        }
    }
    Ok(())
}

/// Whether a wrapper's arguments may lead to a compile that can be cached. Any other call keeps its
/// terminal, and is not slowed down by tracing.
fn may_compile(command: &Command) -> bool {
    let args = || command.args.iter().filter_map(|arg| arg.to_str());
    let names_source =
        |arg: &str| arg.starts_with("-x") || arg.ends_with(".ptx") || cc::is_source(arg.as_ref());
    args().any(|arg| arg.starts_with('@') || nvcc_options::may_compile_alone(arg))
        || args().any(|arg| cc::gpu_language(arg.as_ref()).is_some() || arg == "--genco")
        || (args()
            .any(|arg| ["-S", "-fsyntax-only", "/c"].contains(&arg) || nvcc_options::is_mode(arg))
            && args().any(names_source))
}

fn is_source(path: &Path) -> bool {
    Language::of_object_source(path).is_some() || cc::gpu_language(path).is_some()
}

/// A job for a call whose files are not known for sure. The guess only names it in reports.
fn job_of_unread_call<'a>(engine: &'a Engine, command: &Command) -> Job<'a> {
    let args = || command.args.iter().map(Path::new);
    let output = args().skip_while(|arg| *arg != Path::new("-o")).nth(1);
    let subject = args().find(|arg| is_source(arg)).or(output);
    let outputs = Vec::from_iter(output.map(Path::to_owned));
    engine.job(
        subject.unwrap_or(&command.program),
        &command.directory,
        &outputs,
    )
}
