//! Runs a compiler's command line through the cache: the launcher, and the heart of every build.
//!
//! A call is first read, without starting anything, into a key. If a stored result has that key
//! and all its observations still hold, the outputs are restored. Otherwise `nvcc` or `cc`
//! builds them. Whatever is not understood runs unchanged, with a `Reason` to say why.
//! A [wrapper] runs on every call, and its own call of a compiler takes that way.

mod bypass;
mod cc;
mod depfile;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod headers;
mod identity;
mod literals;
mod nvcc;
mod options_file;
pub mod response_file;
pub mod settings_files;
mod stages;
mod stored_paths;
mod text;
pub mod wrapper;

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use gpumake_engine::{
    Action, ActionKey, Command, Engine, Job, Key, Observations, Output, Product, Scratch, Stamp,
    Verdict, journal,
};

use bypass::{Reason, Stop};
use gpumake_toolchain::{CompilerKind, program};
pub use identity::{VARIABLES, environment_key};
pub use nvcc::CUTOFF_VARIABLE;

/// Why a call gave no exit status of the compiler's.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// A file could not be read or written, or a program did not start.
    #[error(transparent)]
    Engine(#[from] gpumake_engine::Error),
    /// There is no such compiler, unless it is gpumake itself.
    #[error("cannot find the compiler `{}`\nhint: give its path, or put its folder on PATH", .0.display())]
    NoCompiler(PathBuf),
    /// `nvcc` is not on `PATH`, and no toolkit was found.
    #[error(transparent)]
    NoToolkit(Box<gpumake_toolchain::toolkit::ToolkitError>),
    /// An options file is past a limit.
    #[error("the options file `{}` {problem}", path.display())]
    OptionsFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}

impl CompileError {
    /// Whether the user must change the call or a variable.
    pub fn is_usage(&self) -> bool {
        use gpumake_engine::Error::Variable;
        matches!(
            self,
            Self::OptionsFile { .. } | Self::Engine(Variable { .. })
        )
    }
}

impl From<std::io::Error> for CompileError {
    fn from(error: std::io::Error) -> Self {
        Self::Engine(error.into())
    }
}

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
    /// What ran, as the journal has it.
    pub steps: Vec<journal::Step>,
}

/// What a launcher is left to do.
#[derive(Debug)]
pub enum Launch {
    /// Print the messages and exit.
    Done(Box<Compiled>),
    /// Become this command, which cannot be cached and may want the terminal.
    Replace(Command),
}

/// A call that was understood.
trait Call {
    fn source(&self) -> &Path;

    /// What it writes, the main output first.
    fn outputs(&self) -> Vec<PathBuf>;

    /// All that decides the result and can be known without running it.
    fn key(&self, job: &Job<'_>) -> Result<Key, Stop>;

    /// Whether the key holds what a wrapper or this machine answered, which no file shows.
    fn is_probed(&self) -> bool;

    fn build(&self, job: &Job<'_>) -> Result<Product, Stop>;
}

/// Gives what running `command` gives, reusing all that it can. It may be called from many threads.
pub fn compile(engine: &Engine, command: &Command) -> Result<Compiled, CompileError> {
    let command = identity::with_located_program(engine, command)?;
    if is_wrapper(engine, &command) {
        return run_wrapper(engine, &identity::entering(&command));
    }
    run(engine, &command, understand(engine, &command))
}

/// As [`compile`], for a process that stands in for the compiler.
pub fn launch(engine: &Engine, command: &Command) -> Result<Launch, CompileError> {
    if command.variable(program::PROBE_VARIABLE).is_some() {
        let answer = Command::new("/bin/echo", &command.directory);
        return Ok(Launch::Replace(answer.arg(program::PROBE_VARIABLE)));
    }
    let mut command = identity::with_located_program(engine, command)?;
    let is_compiler = CompilerKind::of(&command.program).is_some();
    let call = match is_wrapper(engine, &command) {
        true if wrapper::may_compile(&command) => {
            let compiled = run_wrapper(engine, &identity::entering(&command))?;
            return Ok(Launch::Done(Box::new(compiled)));
        }
        true if is_compiler => {
            command = identity::entering(&command);
            Err(Reason::NotACompile.of("no -c"))
        }
        true => Err(Reason::UnknownCompiler.of(command.program.display())),
        false => understand(engine, &command),
    };
    match call {
        Err(Stop::Bypass(bypass)) if bypass.reason.wants_the_process() => {
            bypassed_job(engine, &command).finish_as(bypass.into());
            Ok(Launch::Replace(command))
        }
        call => Ok(Launch::Done(Box::new(run(engine, &command, call)?))),
    }
}

/// The key that a call has now, to compare with its [`Compiled::probed_key`]. It compiles nothing.
pub fn present_key(engine: &Engine, command: &Command) -> Option<ActionKey> {
    let mut command = identity::with_located_program(engine, command).ok()?;
    if is_wrapper(engine, &command) {
        command = wrapper::ask(engine, &identity::entering(&command))?;
    }
    let call = understand(engine, &command).ok()?;
    let job = engine.job(call.source(), &command.directory, &call.outputs());
    Some(call.key(&job).ok()?.digest())
}

fn is_wrapper(engine: &Engine, command: &Command) -> bool {
    !engine.config().disabled && wrapper::is_wrapper(engine, command)
}

/// Reads the call of a program that is no wrapper.
fn understand(engine: &Engine, command: &Command) -> Result<Box<dyn Call>, Stop> {
    let call: Box<dyn Call> = match CompilerKind::of(&command.program) {
        _ if engine.config().disabled => return Err(Reason::Disabled.of("GPUMAKE_DISABLE")),
        Some(CompilerKind::Nvcc) => Box::new(nvcc::NvccCall::read(engine, command)?),
        _ => Box::new(cc::CcCall::read(command)?),
    };
    identity::check_variables(command)?;
    check_files(call.as_ref(), &command.directory)?;
    Ok(call)
}

/// Runs a wrapper, with the compilers that it starts going through the cache.
fn run_wrapper(engine: &Engine, command: &Command) -> Result<Compiled, CompileError> {
    let mut refusal = wrapper::ran_no_compiler(command);
    let wrapped = wrapper::run(engine, command, |real| match understand(engine, real) {
        Err(Stop::Bypass(bypass)) if bypass.reason.wants_the_process() => {
            refusal = Stop::Bypass(bypass);
            None
        }
        call => Some(match run_keyed(engine, real, call) {
            Ok((compiled, key)) => (compiled.output.clone(), Ok((compiled, key))),
            Err(error) => (Output::failure(), Err(error)),
        }),
    });
    let wrapped = match wrapped {
        Ok(wrapped) => wrapped,
        Err(error) => return run(engine, command, Err(wrapper::untraceable(command, &error))),
    };
    let mut calls = wrapped.calls.into_iter().collect::<Result<Vec<_>, _>>()?;
    let (verdict, inputs, probed_key, steps) = match (calls.pop(), refusal) {
        (Some((last, key)), _) => (last.verdict, last.inputs, key, last.steps),
        (None, Stop::Bypass(bypass)) => {
            let entry = bypassed_job(engine, command).finish_as(bypass.into());
            (entry.verdict, None, None, Vec::new())
        }
        (None, Stop::Error(error)) => return Err(error),
    };
    Ok(Compiled {
        output: wrapped.output,
        verdict,
        inputs: inputs.filter(|_| wrapped.is_transparent),
        probed_key,
        steps,
    })
}

/// Makes sure that the source can be read twice, and that each output can be replaced by a rename.
fn check_files(call: &dyn Call, directory: &Path) -> Result<(), Stop> {
    let source = directory.join(call.source()).metadata().ok();
    let source = (source.filter(Metadata::is_file))
        .ok_or_else(|| Reason::SpecialInput.of(call.source().display()))?;
    for output in call.outputs() {
        // A device, a pipe or a link must be written through, not replaced; and the compiler has
        // its own words for a missing folder.
        let path = directory.join(&output);
        let found = path.symlink_metadata().ok();
        let special = found.as_ref().is_some_and(|found| !found.is_file());
        if special || output == Path::new("-") || !path.parent().is_some_and(Path::is_dir) {
            return Err(Reason::SpecialOutput.of(output.display()));
        }
        if found.is_some_and(|found| Stamp::of(&found) == Stamp::of(&source)) {
            return Err(Reason::Refused.of(format!("{} is the source", output.display())));
        }
    }
    Ok(())
}

fn run(
    engine: &Engine,
    command: &Command,
    call: Result<Box<dyn Call>, Stop>,
) -> Result<Compiled, CompileError> {
    Ok(run_keyed(engine, command, call)?.0)
}

/// Gives a call's result, and its key unless it passed through.
fn run_keyed(
    engine: &Engine,
    command: &Command,
    call: Result<Box<dyn Call>, Stop>,
) -> Result<(Compiled, Option<ActionKey>), CompileError> {
    let job = match &call {
        Ok(call) => engine.job(call.source(), &command.directory, &call.outputs()),
        Err(_) => bypassed_job(engine, command),
    };
    let is_probed = call.as_ref().is_ok_and(|call| call.is_probed());
    let (product, key, entry) = match call.and_then(|call| build(&job, call.as_ref())) {
        Ok((product, key)) => (product, Some(key), job.finish()),
        Err(Stop::Bypass(bypass)) => {
            log::info!("passing through: {bypass:?}");
            let output = job.execute(&Action::new(stages::WHOLE_CALL, command.clone()))?;
            (output.into(), None, job.finish_as(bypass.into()))
        }
        Err(Stop::Error(error)) => {
            job.finish_as(Verdict::Failed);
            return Err(error);
        }
    };
    let is_lasting = key.is_some() && product.output.status.success();
    let compiled = Compiled {
        output: product.output,
        verdict: entry.verdict,
        inputs: product.observations.ok().filter(|_| is_lasting),
        probed_key: key.filter(|_| is_probed),
        steps: entry.stages,
    };
    Ok((compiled, key))
}

fn build(job: &Job<'_>, call: &dyn Call) -> Result<(Product, ActionKey), Stop> {
    let key = call.key(job)?;
    match job.build(&key, || call.build(job)) {
        Ok(finished) => Ok((finished.product, key.digest())),
        // The compiler has its own ways with a stage that cannot start, or its own words for it.
        Err(Stop::Error(CompileError::Engine(error @ gpumake_engine::Error::Start { .. }))) => {
            Err(Reason::Refused.of(error))
        }
        Err(stop) => Err(stop),
    }
}

/// A job for a call whose files are not known for sure. The guess only names it in reports.
fn bypassed_job<'a>(engine: &'a Engine, command: &Command) -> Job<'a> {
    let args = || command.args.iter().map(Path::new);
    let source = args().find(|arg| cc::Language::of_file(arg).is_some() || nvcc::is_cuda(arg));
    let output = args().skip_while(|arg| *arg != Path::new("-o")).nth(1);
    let outputs = Vec::from_iter(output.map(Path::to_owned));
    let subject = source.or(output).unwrap_or(&command.program);
    engine.job(subject, &command.directory, &outputs)
}

/// A command's arguments as text, which every grammar here needs.
fn words(command: &Command) -> Result<Vec<String>, Stop> {
    let text = |arg: &std::ffi::OsString| match arg.to_str() {
        Some(text) => Ok(text.to_owned()),
        None => Err(Reason::NotText.of(arg.display())),
    };
    command.args.iter().map(text).collect()
}

/// A folder for intermediate files, where `command` would put its own. A compiler has its ways to
/// do without one.
fn scratch(command: &Command) -> Result<Scratch, Stop> {
    let named = command.variable("TMPDIR").filter(|name| !name.is_empty());
    let parent = command
        .directory
        .join(named.unwrap_or_else(|| "/tmp".into()));
    Scratch::within(&parent).map_err(|error| Reason::NoScratch.of(error))
}
